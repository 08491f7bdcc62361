# A UR5e with a Robotiq 2F-85, for ur_robot_driver and for sim_arm. Not tried on hardware.
version: 1
joints: [shoulder_pan_joint, shoulder_lift_joint, elbow_joint, wrist_1_joint, wrist_2_joint, wrist_3_joint]
base_frame: base_link
flange_frame: tool0
home: [-0.3, -1.7, 1.5, -1.3708, -1.5708, -0.3]
gripper: {name: robotiq_2f85, position: [0, 0, 0.011]}  # on Robotiq's coupling
driver:
  output: velocity
  command_topic: forward_velocity_controller/commands
  trajectory_controllers: [scaled_joint_trajectory_controller, joint_trajectory_controller]  # the driver's default
  max_acceleration: 5
  rated_payload: 5
  wrench_source: compensated_sensor
  payload_service: io_and_status_controller/set_payload
model:
  distribution: airo-models
  urdf: airo_models/arms/ur5e/ur5e.urdf
