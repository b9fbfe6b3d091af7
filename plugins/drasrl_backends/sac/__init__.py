"""Our own SAC."""
