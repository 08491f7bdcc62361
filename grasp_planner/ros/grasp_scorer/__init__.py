"""The grasp_scorer node."""
