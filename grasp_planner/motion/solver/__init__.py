"""One step of differential IK."""
