"""A py_trees behaviour tree that moves a brick, with a fallback for a bin that is closed.

ros2 launch grasp_planner sim.launch.py
python3 examples/behavior_tree.py
"""

import sys
import time

from py_trees.behaviour import Behaviour
from py_trees.common import Status
from py_trees.composites import Selector, Sequence

from grasp_planner import spatial
from grasp_planner.client import Client, GoalFailed
from grasp_planner.geometry import Box, Obstacle

LID = Obstacle("lid", Box([0.42, 0.42, 0.01]), spatial.pose([0.45, 0.225, 0.09]))


class Goal(Behaviour):
    """`start()` sends a goal with `wait=False`. A tick never blocks, and preempting it stops the arm."""

    def __init__(self, name, start):
        super().__init__(name)
        self.start, self.task = start, None

    def initialise(self):
        self.task = self.start()

    def update(self):
        if not self.task.done():
            return Status.RUNNING
        try:
            print(f"{self.name}: {self.task.result().message}", flush=True)
        except GoalFailed as failure:
            print(f"{self.name}: {failure}", flush=True)
            return Status.FAILURE
        return Status.SUCCESS

    def terminate(self, new_status):
        if self.task:
            self.task.cancel()


with Client() as cell:
    brick = cell.look()[0]
    cell.add(LID)
    places = [
        Goal("Deliver", lambda: cell.place(surface="target", wait=False)),
        Goal("Put back", lambda: cell.place(surface="source", wait=False)),
    ]
    steps = [
        Goal("Pick", lambda: cell.pick(brick, wait=False)),
        Selector("Put down", memory=True, children=places),
        Goal("Go home", lambda: cell.move_to("home", wait=False)),
    ]
    tree = Sequence("Move the brick", memory=True, children=steps)
    while tree.status not in (Status.SUCCESS, Status.FAILURE):
        tree.tick_once()
        time.sleep(0.1)
    cell.remove("lid")
    sys.exit(tree.status is Status.FAILURE)
