"""The files of a MoveIt configuration. MoveIt itself is not needed."""
