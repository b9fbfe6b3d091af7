"""What can be done with a trained job: `export`, `play` and `inspect`."""
