"""Running jobs: keys, the store, workers, Slurm and progress."""
