# The right Allegro Hand V4, for its maker's ros2_control driver. Not tried on hardware.
version: 1
kind: fingers
joints: [ah_joint00, ah_joint01, ah_joint02, ah_joint03,   # thumb; in the order of the controller's commands
         ah_joint10, ah_joint11, ah_joint12, ah_joint13,
         ah_joint20, ah_joint21, ah_joint22, ah_joint23,
         ah_joint30, ah_joint31, ah_joint32, ah_joint33]
fingertips: [link_15.0_tip, link_3.0_tip, link_7.0_tip, link_11.0_tip]  # the thumb first
open: [1.25, 0.2, 0, 0.2, 0, 0.3, 0.5, 0.4, 0, 0.3, 0.5, 0.4, 0, 0.3, 0.5, 0.4]
closed: [1.25, 0.2, 0.6, 0.5, 0, 1.1, 0.6, 0.4, 0, 1.1, 0.6, 0.4, 0, 1.1, 0.6, 0.4]

max_torque: 0.7               # N·m. These three must match the driver's torque limits and gains.
stiffness: 3.6                # N·m/rad
damping: 0.124                # N·m·s/rad
min_force: 4                  # N at each contact
max_force: 15
friction: 0.8

command_topic: allegro_hand_position_controller/commands
mount: {position: [-0.03, 0, 0.045], rpy: [0, -1.570796327, 3.141592654]}  # a bracket on the back of the palm

model:
  distribution: example-robot-data
  urdf: cmeel.prefix/share/example-robot-data/robots/allegro_hand_description/urdf/allegro_right_hand.urdf
  root: palm_link
  prefix: ah_
  joints: [joint_12.0, joint_13.0, joint_14.0, joint_15.0, joint_0.0, joint_1.0, joint_2.0, joint_3.0,
           joint_4.0, joint_5.0, joint_6.0, joint_7.0, joint_8.0, joint_9.0, joint_10.0, joint_11.0]
