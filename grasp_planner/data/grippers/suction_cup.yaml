# One 25 mm bellows cup on a stem. The grasp frame is on its lip, and +z approaches.
version: 1
kind: suction_cup
diameter: 0.025               # m, of the lip
vacuum: 60000                 # Pa below the air's pressure
friction: 0.5
stroke: 0.008                 # m that the lip can be pushed in; full vacuum takes half of it
response_time: 0.15           # s to draw the vacuum, or to vent it
length: 0.16                  # m from the mount to the lip
body:                         # cylinders from the mount down; a stem as wide as the cup fills the rest
  - {diameter: 0.063, length: 0.015}
  - {diameter: 0.03, length: 0.045}

valve: {type: set_bool, name: suction_cup/set_vacuum}
part_present: {type: bool, name: suction_cup/part_present}
