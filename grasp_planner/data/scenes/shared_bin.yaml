# For the cell two_pandas: a bin that both arms reach, and a bin beside each.
version: 1
obstacles:
  - {name: table, box: [1.5, 1.6, 0.05], position: [0, 0, -0.025], color: [0.78, 0.68, 0.54]}
bins:
  - {name: source, size: [0.4, 0.3, 0.04], position: [0, 0, 0.01], color: [0.33, 0.45, 0.6]}
  - {name: left_bin, size: [0.32, 0.32, 0.04], position: [0.47, 0.48, 0.01], color: [0.38, 0.56, 0.45]}
  - {name: right_bin, size: [0.32, 0.32, 0.04], position: [-0.47, -0.48, 0.01], color: [0.38, 0.56, 0.45]}
objects:
  - {name: brick, box: [0.075, 0.05, 0.05], mass: 0.2, friction: 0.6, color: [0.8, 0.12, 0.1]}
  - {name: puck, cylinder: {radius: 0.025, length: 0.04}, mass: 0.15, friction: 0.6, color: [0.95, 0.72, 0.1]}
  - {name: cube, box: [0.04, 0.04, 0.04], mass: 0.05, friction: 0.6, color: [0.92, 0.92, 0.88]}
  - {name: bar, box: [0.09, 0.035, 0.035], mass: 0.1, friction: 0.6, color: [0.2, 0.45, 0.8]}
