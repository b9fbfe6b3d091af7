"""Finding, checking and scaffolding plugins."""
