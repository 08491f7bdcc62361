"""Joint positions for a pose, and for a straight line of poses."""
