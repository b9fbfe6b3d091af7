"""Finding plugins, rebuilding their models, and writing a new one."""
