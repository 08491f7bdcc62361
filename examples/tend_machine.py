"""A task executive that loads a peg into a machine's nest by touch, from a pose that is 2.5 mm and 2° off.

ros2 launch grasp_planner sim.launch.py scene:=nest
python3 examples/tend_machine.py
"""

import sys

from grasp_planner import spatial
from grasp_planner.client import Client, GoalFailed
from grasp_planner.geometry import Box, Cylinder, Obstacle

TRAY = spatial.pose([0.45, -0.2, 0.035])
NEST = spatial.pose([0.502, 0.1485, 0.055], spatial.rotation_from_rpy([0.035, 0, 0]))  # as it was taught
DOOR = Obstacle("door", Box([0.3, 0.3, 0.01]), spatial.pose([0.5, 0.15, 0.08]))

with Client() as cell:
    try:
        cell.add(Obstacle("peg", Cylinder(0.008, 0.07), TRAY), DOOR)
        print(f"The blank weighs {cell.pick('peg').measured_mass:.3f} kg", flush=True)
        try:
            cell.place(NEST, insert=True, allow_turn=True, plan_only=True)
        except GoalFailed as refusal:
            print(f"Not yet: {refusal.message}", flush=True)
            cell.remove("door")  # once your machine says that its door is open
        cell.place(NEST, insert=True, allow_turn=True)  # it raises unless the peg is seated
        cell.move_to("home")
    except GoalFailed as failure:
        sys.exit(f"Do not start the machine. {failure}")
    print("The peg is seated: start the machine")
