"""What a gripper is to the layers above, and each kind of it."""
