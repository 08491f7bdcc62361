"""Each skill plans one kind of goal, from a state of the cell to the next."""
