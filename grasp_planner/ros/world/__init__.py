"""The world node."""
