"""Reading and joining URDFs."""
