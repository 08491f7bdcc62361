"""What the world node offers to the parts of it that follow other people's topics."""

from collections.abc import Callable
from typing import NamedTuple

from grasp_planner.ros.runtime.frames import Frames
from grasp_planner.world import World
from grasp_planner.world.edit import Edit


class Inlet(NamedTuple):
    frames: Frames
    frame: Callable[[], str]  # of every pose. Empty until it is known.
    world: Callable[[], World]
    apply: Callable[[Edit], None]  # raises `InputError`, and then changes nothing
