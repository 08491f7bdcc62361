"""The teleop_keyboard node."""
