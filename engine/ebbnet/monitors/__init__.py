"""Watching a model: how far its tables have moved, and how well it predicts."""
