# A Franka Panda with its hand, as sim_arm simulates it.
version: 1
joints: [panda_joint1, panda_joint2, panda_joint3, panda_joint4, panda_joint5, panda_joint6, panda_joint7]
base_frame: panda_link0
flange_frame: panda_link8
home: [0, -0.7854, 0, -2.3562, 0, 1.5708, 0.7854]
gripper: {name: panda, rpy: [0, 0, -0.785398163397]}
driver:
  output: velocity
  command_topic: forward_velocity_controller/commands
  max_acceleration: [15, 7.5, 10, 12.5, 15, 20, 20]
  rated_payload: 3
model:
  distribution: example-robot-data
  urdf: cmeel.prefix/share/example-robot-data/robots/panda_description/urdf/panda.urdf
