# A can stands in a shelf with a top and sides, and goes to a tray. Only a grasp from the side can take it.
version: 1
obstacles:
  - {name: table, box: [1.5, 1.6, 0.05], position: [0.3, 0, -0.025], color: [0.78, 0.68, 0.54]}
  - {name: cabinet, box: [0.46, 0.28, 0.25], position: [0.1, 0.7, 0.125]}
  - {name: roof, box: [0.46, 0.28, 0.02], position: [0.1, 0.7, 0.53]}
  - {name: back, box: [0.46, 0.02, 0.27], position: [0.1, 0.85, 0.385]}
  - {name: left, box: [0.02, 0.28, 0.27], position: [-0.14, 0.7, 0.385]}
  - {name: right, box: [0.02, 0.28, 0.27], position: [0.34, 0.7, 0.385]}
  - {name: bench, box: [0.22, 0.22, 0.2], position: [0.62, -0.3, 0.1]}
bins:
  - {name: shelf, size: [0.2, 0.2, 0.012], position: [0.1, 0.69, 0.26], color: [0.33, 0.45, 0.6]}
  - {name: tray, size: [0.24, 0.24, 0.012], position: [0.62, -0.3, 0.21], color: [0.38, 0.56, 0.45]}
objects:
  - {name: can, cylinder: {radius: 0.027, length: 0.14}, mass: 0.3, position: [0.1, 0.68, 0.3301]}
