# A 7-joint Kinova Gen3 with a Robotiq 2F-85, for ros2_kortex. Not tried on hardware.
version: 1
joints: [joint_1, joint_2, joint_3, joint_4, joint_5, joint_6, joint_7]
base_frame: base_link
flange_frame: end_effector_link
home: [0, 0.2, 3.1416, -1.5, 0, -1.4416, 1.5708]
gripper:
  name: robotiq_2f85
  effort_range: [0, 100]  # this driver takes a percentage
  joint_range: [0, 0.81]
  fixed_force: 235        # it ignores a goal's force, and grips with its gripper_max_force, by default 100%
driver:
  output: trajectory
  command_topic: joint_trajectory_controller/joint_trajectory
  rate: 100
  max_acceleration: 4
  rated_payload: 4  # at mid-range; 2 at full reach
  wrench_source: joint_torques
