"""Episodes: their types, their collection and their file formats."""
