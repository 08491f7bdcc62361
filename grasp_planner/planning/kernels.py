"""Has numba compile the planner's kernels, or load them from its cache, before anything waits on them."""

import functools

import numpy as np

from grasp_planner.motion.kinematics.ik import solve_ik
from grasp_planner.motion.kinematics.line import straight_path
from grasp_planner.planning.curves import rounded
from grasp_planner.planning.rrt import find_path
from grasp_planner.planning.smoothing import are_free, smoothed
from grasp_planner.planning.toppra import Pace, quickest
from grasp_planner.robot import Arm, CollisionModel

_ONE_JOINT = """<robot name="one"><link name="a"/><link name="b"/><joint name="j" type="continuous">
<parent link="a"/><child link="b"/><limit velocity="1"/></joint></robot>"""


@functools.cache
def load_kernels() -> None:
    collision, ends, rng = CollisionModel(Arm(_ONE_JOINT)), np.array([[0.0], [1.0]]), np.random.default_rng(0)
    checker = collision.checker(0.01, 0.01, list(ends))
    find_path(checker, ends[0], ends[1:], ends, 0, rng, lambda: False)
    quickest(collision.arm, rounded(*smoothed(checker, ends, np.ones(1), rng)), Pace())
    are_free(checker, ends, ends[:1])
    solve_ik(collision.arm, np.eye(4), rng)
    straight_path(collision.arm, ends[0], np.eye(4))
    collision.tool_collision(np.eye(4))
