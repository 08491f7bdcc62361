default_velocity_scaling_factor: 0.1
default_acceleration_scaling_factor: 0.1
joint_limits:
  j1: {has_velocity_limits: true, max_velocity: 1.5, has_acceleration_limits: true, max_acceleration: 3}
  j2: {has_velocity_limits: false, max_velocity: 0, has_acceleration_limits: false, max_acceleration: 0}
  j6: {min_position: !degrees -170, max_position: !degrees 170}
