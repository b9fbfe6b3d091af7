"""The user's code and ours: hashing it, importing it, and noting what it reads."""
