version: 1
obstacles:
  - {name: table, box: [1.1, 1.2, 0.05], position: [0.3, 0, -0.025]}
bins:
  - {name: source, size: [0.4, 0.3, 0.08], position: [0.47, -0.22, 0.01]}
  - {name: target, size: [0.4, 0.3, 0.08], position: [0.47, 0.22, 0.01]}
cameras:
  - {position: [0.62, -0.25, 0.78], look_at: [0.47, -0.22, 0.01], width: 480, height: 360, field_of_view: 0.836}
objects:                      # the bar lies across the brick
  - {name: brick, box: [0.05, 0.09, 0.04], mass: 0.15, position: [0.47, -0.22, 0.0301]}
  - {name: bar, box: [0.12, 0.035, 0.03], mass: 0.08, position: [0.47, -0.22, 0.0652]}
