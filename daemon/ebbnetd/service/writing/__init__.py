"""The one thread that changes a model: it follows the journal, and hands out views."""
