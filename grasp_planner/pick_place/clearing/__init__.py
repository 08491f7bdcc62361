"""Emptying a bin, one view and one pick at a time."""
