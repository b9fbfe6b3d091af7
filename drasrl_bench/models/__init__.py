"""Saved reward models and policies: their files, and using them outside the harness."""
