"""Goal messages from keywords. A keyword takes a Python goal's value, or the field's own message."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from geometry_msgs.msg import Pose, PoseStamped, Vector3Stamped
from sensor_msgs.msg import JointState

from grasp_planner import msg, spatial, values
from grasp_planner.client.thing import Thing
from grasp_planner.errors import InputError, brief, unknown_name
from grasp_planner.geometry import Obstacle
from grasp_planner.pick_place import PalletPattern, Place, Straight
from grasp_planner.ros.convert.shapes import placed_message
from grasp_planner.ros.convert.standard import point_message, stamped_pose_message, vector_message

_RENAMED = {"X_WG": "pose", "X_WO": "place_pose", "X_WO_placed": "place_pose"}


def goal_message(kind: Any, keywords: Mapping[str, Any]) -> Any:
    """Raises `InputError`, which names the keyword. One that is None is left out."""
    types, fields = kind.get_fields_and_field_types(), dict[str, Any]()
    for keyword, value in keywords.items():
        if (name := _RENAMED.get(keyword, keyword)) not in types:
            raise unknown_name("keyword", keyword, types)
        try:
            fields |= {} if value is None else {name: _field(types[name], value)}
        except InputError as error:
            raise InputError(f"{keyword}: {error}") from None
    return kind(**fields)


def shape_message(value: Any) -> msg.PlacedShape:
    if isinstance(value, Thing | Obstacle):
        return placed_message(Obstacle(value.name, value.shape, value.X_WO), "")
    if isinstance(value, str):
        return msg.PlacedShape(name=value)
    raise InputError(f"expected an Obstacle, a Thing or a body's name, got {brief(value)}")


def _field(kind: str, value: Any) -> Any:
    if kind == "sequence<geometry_msgs/Point, 1>":
        return [point_message(spatial.as_array(value, (3,), "a point"))]
    if kind.startswith("sequence<"):
        if not isinstance(value, list | tuple | np.ndarray):
            raise InputError(f"expected a list, got {brief(value)}")
        return [_field(kind.removeprefix("sequence<").removesuffix(">"), each) for each in value]
    if f"{type(value).__module__.partition('.')[0]}/{type(value).__name__}" == kind and _is_message(value):
        return value
    if kind not in _CONVERTERS:
        raise InputError(f"expected a {kind} message, got {brief(value)}")
    return _CONVERTERS[kind](value)


def _is_message(value: Any) -> bool:
    return hasattr(value, "get_fields_and_field_types")


def _pose(value: Any) -> PoseStamped:
    if isinstance(value, Pose):
        return PoseStamped(pose=value)
    X: Any = value.X_WO if isinstance(value, Place) else value
    return stamped_pose_message(spatial.as_pose(X, "the pose"), "")


def _joints(value: Any) -> JointState:
    names, positions = (list(value), list(value.values())) if isinstance(value, Mapping) else ([], value)
    return JointState(name=names, position=spatial.as_array(positions, (-1,), "the positions").tolist())


def _straight(value: Any) -> msg.StraightMove:
    if not isinstance(value, Straight):
        raise InputError(f"expected a Straight, got {brief(value)}")
    direction = vector_message(np.zeros(3) if value.direction is None else value.direction)
    return msg.StraightMove(direction=Vector3Stamped(vector=direction), distance=value.distance or 0.0)


def _pattern(value: Any) -> msg.PalletPattern:
    if not isinstance(value, PalletPattern):
        raise InputError(f"expected a PalletPattern, got {brief(value)}")
    return msg.PalletPattern(**vars(value))


def _count(value: Any) -> int:
    values.check_range(count := values.as_integer(value), low=0, high=2**32 - 1)
    return count


_CONVERTERS: dict[str, Callable[[Any], Any]] = {
    "boolean": values.as_flag,
    "double": values.as_number,
    "string": values.as_text,
    "uint32": _count,
    "geometry_msgs/PoseStamped": _pose,
    "sensor_msgs/JointState": _joints,
    "grasp_planner/PalletPattern": _pattern,
    "grasp_planner/PlacedShape": shape_message,
    "grasp_planner/StraightMove": _straight,
}
