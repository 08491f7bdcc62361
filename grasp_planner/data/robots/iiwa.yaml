# A KUKA LBR iiwa with a Robotiq 2F-85, for lbr_fri_ros2_stack. Not tried on hardware.
# Launch with namespace:=lbr, as the driver does.
version: 1
joints: [lbr_A1, lbr_A2, lbr_A3, lbr_A4, lbr_A5, lbr_A6, lbr_A7]
base_frame: lbr_link_0
flange_frame: lbr_link_ee
home: [0, 0.3, 0, -1.5, 0, 1.3416, 0]
gripper: {name: robotiq_2f85, position: [0, 0, 0.011]}  # on a coupling as thick as the UR's; measure yours
driver:
  output: position
  command_topic: forward_position_controller/commands
  trajectory_controllers: [joint_trajectory_controller]  # the driver's default
  rate: 100
  max_acceleration: 5
  rated_payload: 7  # the iiwa 7's; 14 for an iiwa 14
  wrench_source: estimate
  wrench_topic: force_torque_broadcaster/wrench
  wrench_dead_band: 2
