# The right LEAP Hand V1, for its maker's leaphand_node. Give its URDF as `urdf`, in the robot's preset.
# Not tried on hardware.
version: 1
kind: fingers
joints: ["0", "1", "2", "3", "4", "5", "6", "7", "8", "9", "10", "11", "12", "13", "14", "15"]  # by motor
fingertips: [thumb_fingertip, fingertip, fingertip_2, fingertip_3]  # the thumb first
open: [0, 0.3, 0.4, 0.3, 0, 0.3, 0.4, 0.3, 0, 0.3, 0.4, 0.3, 1.57, 0.4, -0.6, 0.3]
closed: [0, 1.1, 0.6, 0.3, 0, 1.1, 0.6, 0.3, 0, 1.1, 0.6, 0.3, 1.57, 0.4, 0.3, 0.4]

# Estimated from the motor's stall figures, for the driver's curr_lim of 350 and kP of 800.
max_torque: 0.18              # N·m
stiffness: 2.1                # N·m/rad
damping: 0.1                  # N·m·s/rad
min_force: 3                  # N at each contact
max_force: 5
friction: 0.8

command_topic: cmd_leap
command_type: joint_state
position_service: leap_position
position_offset: 3.14159      # the driver's straight finger
mount: {position: [0.03, -0.02, 0.03], rpy: [3.141592654, 0, 0]}  # a bracket on the back of the palm

model: {root: palm_lower}
