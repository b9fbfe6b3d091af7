"""A file a stage, named after it, with its settings and its output."""
