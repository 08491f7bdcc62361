# One step of a plan.
string phase
trajectory_msgs/JointTrajectory trajectory  # empty for a step of the gripper
