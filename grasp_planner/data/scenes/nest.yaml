# A peg, and a nest with 0.5 mm of clearance. The place that is told is 2.5 mm and 2° off the true one.
version: 1
obstacles:
  - {name: table, box: [1.1, 1.2, 0.05], position: [0.3, 0, -0.025], color: [0.78, 0.68, 0.54]}
nests:                        # the opening's diameter, and the centre of its bottom
  - {name: nest, opening: 0.0165, depth: 0.02, position: [0.5, 0.15, 0.02], color: [0.55, 0.57, 0.6]}
objects:
  - name: peg
    cylinder: {radius: 0.008, length: 0.07}
    mass: 0.1
    position: [0.45, -0.2, 0.035]
    color: [0.85, 0.65, 0.15]
    place: {position: [0.502, 0.1485, 0.055], rpy: [0.035, 0, 0], insert: true}
frictions:                    # oiled metal. The pads keep the peg's own.
  - {between: [peg, nest], friction: 0.3}
