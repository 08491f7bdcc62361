# Ten things heaped in a bin, one depth camera over it, and a second bin to put them in.
version: 1
obstacles:
  - {name: table, box: [1.1, 1.2, 0.05], position: [0.3, 0, -0.025], color: [0.78, 0.68, 0.54]}
bins:                         # the inside: length, width and wall height, and the centre of the floor
  - {name: source, size: [0.4, 0.3, 0.12], position: [0.47, -0.22, 0.01], heaped: true, color: [0.33, 0.45, 0.6]}
  - {name: target, size: [0.4, 0.3, 0.12], position: [0.47, 0.22, 0.01], color: [0.38, 0.56, 0.45]}
cameras:
  - {position: [0.62, -0.25, 0.78], look_at: [0.47, -0.22, 0.01], width: 640, height: 480, field_of_view: 0.836}
objects:
  - {name: brick, box: [0.075, 0.05, 0.05], mass: 0.2, color: [0.8, 0.12, 0.1]}
  - {name: cube, box: [0.04, 0.04, 0.04], mass: 0.05, color: [0.92, 0.92, 0.88]}
  - {name: bar, box: [0.13, 0.03, 0.025], mass: 0.09, color: [0.2, 0.5, 0.8]}
  - {name: carton, box: [0.1, 0.06, 0.035], mass: 0.08, color: [0.85, 0.55, 0.2]}
  - {name: soap, box: [0.085, 0.055, 0.028], mass: 0.12, color: [0.6, 0.8, 0.65]}
  - {name: block, box: [0.06, 0.045, 0.03], mass: 0.06, color: [0.55, 0.35, 0.7]}
  - {name: puck, cylinder: {radius: 0.025, length: 0.04}, mass: 0.07, color: [0.95, 0.72, 0.1]}
  - {name: can, cylinder: {radius: 0.026, length: 0.09}, mass: 0.18, color: [0.75, 0.78, 0.8]}
  - {name: tube, cylinder: {radius: 0.017, length: 0.11}, mass: 0.06, color: [0.15, 0.6, 0.35]}
  - {name: jar, cylinder: {radius: 0.022, length: 0.065}, mass: 0.09, color: [0.9, 0.45, 0.55]}
