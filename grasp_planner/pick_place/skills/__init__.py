"""What the arm can do. Each skill plans from a state of the cell, and its plans end in one."""
