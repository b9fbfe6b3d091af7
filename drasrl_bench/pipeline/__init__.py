"""What a job is made of: its method, which names stages, and the stages."""
