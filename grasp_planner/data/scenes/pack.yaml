# Six cartons that lie at any angle, and a tote that takes them in one layer, with room for fingers.
version: 1
obstacles:
  - {name: table, box: [1.1, 1.2, 0.05], position: [0.3, 0, -0.025], color: [0.78, 0.68, 0.54]}
bins:
  - {name: source, size: [0.45, 0.4, 0.02], position: [0.47, -0.25, 0.01], color: [0.33, 0.45, 0.6]}
  - {name: target, size: [0.3, 0.24, 0.05], position: [0.47, 0.22, 0.01], color: [0.38, 0.56, 0.45]}
cameras:
  - {position: [0.62, -0.25, 0.78], look_at: [0.47, -0.25, 0.01], width: 640, height: 480, field_of_view: 0.836}
objects:
  - {name: carton_1, box: [0.09, 0.05, 0.06], mass: 0.1, color: [0.85, 0.6, 0.3]}
  - {name: carton_2, box: [0.09, 0.05, 0.06], mass: 0.1, color: [0.85, 0.6, 0.3]}
  - {name: carton_3, box: [0.09, 0.05, 0.06], mass: 0.1, color: [0.85, 0.6, 0.3]}
  - {name: carton_4, box: [0.09, 0.05, 0.06], mass: 0.1, color: [0.85, 0.6, 0.3]}
  - {name: carton_5, box: [0.09, 0.05, 0.06], mass: 0.1, color: [0.85, 0.6, 0.3]}
  - {name: carton_6, box: [0.09, 0.05, 0.06], mass: 0.1, color: [0.85, 0.6, 0.3]}
