# A box that is to end upside down, which takes a regrasp.
version: 1
obstacles:
  - {name: table, box: [1.1, 1.2, 0.05], position: [0.3, 0, -0.025], color: [0.78, 0.68, 0.54]}
objects:
  - name: box
    box: [0.05, 0.06, 0.09]
    mass: 0.15
    position: [0.48, -0.2, 0.045]
    place: {position: [0.48, 0.2, 0.045], rpy: [3.14159265, 0, 0]}
