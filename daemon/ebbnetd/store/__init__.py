"""A model's state folder: one SQLite database with its journal, checkpoints and versions."""
