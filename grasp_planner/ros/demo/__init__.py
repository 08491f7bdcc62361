"""The demo node."""
