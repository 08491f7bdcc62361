"""A task executive that moves what the camera sees from one bin to another, and gets past a failure.

ros2 launch grasp_planner sim.launch.py scene:=three_objects
python3 examples/clear_bin.py
"""

import sys

from grasp_planner import spatial
from grasp_planner.client import Client, GoalFailed
from grasp_planner.geometry import Box, Obstacle

SOURCE = Obstacle("source", Box([0.4, 0.4, 0.3]), spatial.pose([0.45, -0.225, 0.15]))
MOST_ROUNDS = 3

with Client() as cell:
    for _ in range(MOST_ROUNDS):  # a neighbour may have been in the way, or the arm in the camera's
        if not (things := cell.look(SOURCE)):
            print("The bin is clear")
            sys.exit()
        for thing in things:
            try:
                cell.pick(thing)
                print(f"{thing.name}: {cell.place(surface='target').message}", flush=True)
            except GoalFailed as failure:
                print(f"{thing.name}: {failure}", flush=True)
                if failure.holding:
                    sys.exit("Stopped with the object in the hand: this needs a person")
    sys.exit("Something is left in the bin")
