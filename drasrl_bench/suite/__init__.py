"""Suite files: reading, layering of settings, and expansion into jobs."""
