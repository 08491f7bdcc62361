"""The pick_place node."""
