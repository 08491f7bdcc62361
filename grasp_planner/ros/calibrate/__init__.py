"""The calibrate node."""
