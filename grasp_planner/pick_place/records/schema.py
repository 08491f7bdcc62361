"""Goals, worlds and robots as JSON, with their arrays beside it. Reading builds only the types named here."""

import dataclasses
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from grasp_planner.errors import InputError, unknown_name
from grasp_planner.geometry import Box, Cylinder, Mesh, Obstacle, PointCloud, Sphere
from grasp_planner.grasping import Grasp, GraspPlan, HandPose
from grasp_planner.mechanics import Candidate, Contact
from grasp_planner.pick_place.goal import MoveTo, Pick, PickGoal, Place, Straight
from grasp_planner.pick_place.options import PickOptions
from grasp_planner.robot.hands import Gripper, SuctionCup
from grasp_planner.robot.hands.cup import Section, Signal
from grasp_planner.robot.presets import Driver, RobotPreset
from grasp_planner.world import Body, BodyState, Hold, World

# The names of these types and of their fields are the format. A new field needs a default.
_TYPES: dict[str, Any] = {
    kind.__name__: kind
    for kind in (
        *(Box, Sphere, Cylinder, Mesh, PointCloud, Obstacle, Body, BodyState, Hold, World),
        *(Contact, Candidate, HandPose, Grasp, GraspPlan, Straight, MoveTo, Pick, PickGoal, Place),
        *(PickOptions, RobotPreset, Driver, Gripper, SuctionCup, Section, Signal),
    )
}
# The constructor's arguments, where those are not a dataclass's fields.
_ARGUMENTS: dict[type, Callable[[Any], dict[str, Any]]] = {
    Box: lambda box: {"size": box.extents},
    Mesh: lambda mesh: dict(zip(("vertices", "faces"), mesh.as_given, strict=True)),
    PointCloud: lambda cloud: {name: getattr(cloud, name) for name in ("points", "normals", "viewpoint")},
    BodyState: lambda state: {"value": state.value},
    World: lambda world: {"obstacles": world.bodies, "version": world.version},
}
_LEFT_OUT = {(RobotPreset, "model"), (Gripper, "model"), (GraspPlan, "examples")}  # planning reads none
_MOST_INLINE = 64  # numbers of an array that stay in the JSON


def encode(value: Any, arrays: list[np.ndarray]) -> Any:
    """Large arrays are added to `arrays`."""
    if kind := next((k for k in type(value).__mro__ if _TYPES.get(k.__name__) is k), None):
        if kind in _ARGUMENTS:
            fields = _ARGUMENTS[kind](value)
        else:
            names = getattr(kind, "_fields", None) or [f.name for f in dataclasses.fields(kind) if f.init]
            fields = {name: getattr(value, name) for name in names if (kind, name) not in _LEFT_OUT}
        return {
            "type": kind.__name__,
            "fields": {name: encode(each, arrays) for name, each in fields.items()},
        }
    if isinstance(value, np.ndarray) and not 0 < value.size <= _MOST_INLINE:
        arrays.append(value)
        return {"array": len(arrays) - 1}
    if isinstance(value, np.ndarray):
        return {"numbers": encode(value.tolist(), arrays)}
    if isinstance(value, Mapping):
        return {"mapping": {key: encode(each, arrays) for key, each in value.items()}}
    if isinstance(value, list | tuple):
        return [encode(each, arrays) for each in value]
    if isinstance(value, float) and not math.isfinite(value):
        return {"number": str(value)}
    return value.item() if isinstance(value, np.generic) else value


def decode(value: Any, array: Callable[[int], np.ndarray]) -> Any:
    match value:
        case list():
            return tuple(decode(each, array) for each in value)
        case {"type": str(name), "fields": dict(fields)}:
            if name not in _TYPES:
                raise unknown_name("type", name, _TYPES)
            return _TYPES[name](**{key: decode(each, array) for key, each in fields.items()})
        case {"array": int(index)}:
            return array(index)
        case {"numbers": numbers}:
            return np.array(decode(numbers, array))
        case {"mapping": dict(mapping)}:
            return {key: decode(each, array) for key, each in mapping.items()}
        case {"number": text}:
            return float(text)
        case dict():
            raise InputError(f"a value has the unknown keys {', '.join(value):.80}")
    return value
