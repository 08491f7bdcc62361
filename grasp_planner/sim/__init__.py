"""Physics in MuJoCo. It never imports the planner, so that it can judge it.

Scenes also describe real cells, so MuJoCo loads only on first use of a name that needs it.
"""

from typing import TYPE_CHECKING

import lazy_loader

from grasp_planner.errors import needs_extra
from grasp_planner.world.camera import Camera, Sensor, look_at
from grasp_planner.world.scene import Bin, Scene, SceneObject, load_scene

if TYPE_CHECKING:
    from grasp_planner.sim.display import Recorder, Viewer
    from grasp_planner.sim.force_sensor import ForceSensor
    from grasp_planner.sim.simulator import Simulator

__all__ = [
    "Bin",
    "Camera",
    "ForceSensor",
    "Recorder",
    "Scene",
    "SceneObject",
    "Sensor",
    "Simulator",
    "Viewer",
    "load_scene",
    "look_at",
]

_load, _, _ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "display": ["Recorder", "Viewer"],
        "force_sensor": ["ForceSensor"],
        "simulator": ["Simulator"],
    },
)
__getattr__ = needs_extra("sim")(_load)
