"""From one depth frame to its support, containers and objects, and what is unseen. See docs/perception.md."""

from typing import TYPE_CHECKING

from grasp_planner import lazy
from grasp_planner.perception.options import HeapOptions

if TYPE_CHECKING:
    from grasp_planner.perception.containers import Container
    from grasp_planner.perception.heap import Heap, SeenObject
    from grasp_planner.perception.masks import RobotFilter, pixels_at, pixels_in
    from grasp_planner.perception.scene_split import perceive
    from grasp_planner.perception.support import leveled
    from grasp_planner.perception.view import Space, View

__all__ = [
    "Container",
    "Heap",
    "HeapOptions",
    "RobotFilter",
    "SeenObject",
    "Space",
    "View",
    "leveled",
    "perceive",
    "pixels_at",
    "pixels_in",
]

__getattr__ = lazy.exports(
    __name__,
    containers=("Container",),
    heap=("Heap", "SeenObject"),
    masks=("RobotFilter", "pixels_at", "pixels_in"),
    scene_split=("perceive",),
    support=("leveled",),
    view=("Space", "View"),
)
