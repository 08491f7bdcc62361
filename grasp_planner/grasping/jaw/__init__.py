"""The search for parallel-jaw grasps, and the check of a given one."""
