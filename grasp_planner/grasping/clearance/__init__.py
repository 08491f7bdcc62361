"""The hand against its surroundings."""
