"""Answering a query: exactly where that fits, and otherwise as well as time allows."""
