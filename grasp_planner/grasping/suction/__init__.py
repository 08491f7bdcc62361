"""Grasps for a suction cup."""
