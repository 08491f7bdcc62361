# A Franka FR3 with its hand, for franka_ros2. Not tried on hardware.
# Held velocity commands would trip the arm's reflexes, so trajectories go to its trajectory controller.
version: 1
joints: [fr3_joint1, fr3_joint2, fr3_joint3, fr3_joint4, fr3_joint5, fr3_joint6, fr3_joint7]
base_frame: fr3_link0
flange_frame: fr3_link8
home: [0, -0.7854, 0, -2.3562, 0, 1.5708, 0.7854]
gripper:
  name: panda
  rpy: [0, 0, -0.785398163397]
  joint: fr3_finger_joint1
  joint_states_topic: franka_gripper/joint_states
driver:
  output: trajectory
  command_topic: fr3_arm_controller/joint_trajectory
  joint_states_topic: franka/joint_states  # joint_states is only a 30 Hz merge
  rate: 100
  max_acceleration: 5                      # half of the arm's limit
  rated_payload: 3
  deceleration_limit: [6, 2.585, 3.5, 4, 17, 5.5, 17]
  velocity_offset: [0.3, 0.2, 0.2, 0.3, 0.35, 0.35, 0.35]
  wrench_source: estimate
  wrench_topic: franka_robot_state_broadcaster/external_wrench_in_stiffness_frame
  wrench_sign: -1                          # it reports what the arm applies
  joint_stiffness: [600, 600, 600, 600, 250, 150, 50]  # its load cannot be set while a controller is active
