"""The files of a MoveIt configuration. As in MoveIt, the last value of a repeated key counts."""
