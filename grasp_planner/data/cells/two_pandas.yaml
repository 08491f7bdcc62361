# Two Pandas that face each other across a table. Each is at its pose in the frame `world`.
version: 1
arms:
  left: {robot: panda, position: [0, 0.58, 0], rpy: [0, 0, -1.570796327]}
  right: {robot: panda, position: [0, -0.58, 0], rpy: [0, 0, 1.570796327]}
