"""The stages of a job, one a file. Each has a `VERSION`, raised when its output changes, and a `make`."""
