"""The diff_ik node."""
