"""MoveIt's `joint_limits.yaml`."""

from collections.abc import Sequence
from pathlib import Path

from grasp_planner.documents import Entry, read_document
from grasp_planner.values import plain_name

# Each limit, by its name both there and in `LimitOptions`, with the flag that switches it on.
_FLAGS = {
    "min_position": "has_position_limits",
    "max_position": "has_position_limits",
    "max_velocity": "has_velocity_limits",
    "max_acceleration": "has_acceleration_limits",
    "max_jerk": "has_jerk_limits",
}
_OTHERS = (
    *("has_effort_limits", "max_effort", "has_deceleration_limits", "max_deceleration", "angle_wraparound"),
    *("has_soft_limits", "k_position", "k_velocity", "soft_lower_limit", "soft_upper_limit"),
)
_WRAPPERS = ("ros__parameters", "robot_description_planning")


def read_joint_limits(path: Path, joints: Sequence[str]) -> dict[str, list[float | None]]:
    """For each limit that some joint states, its value or None for each of `joints`."""
    table = _table(read_document(path, allow_repeated_keys=True))
    stated = table.named()
    if not stated.keys() & set(joints):
        raise table.error(f"names none of the arm's joints: {', '.join(joints)}")
    rows = [_limits(stated[joint]) if joint in stated else {} for joint in joints]
    return {key: [row.get(key) for row in rows] for key in _FLAGS if any(key in row for row in rows)}


def _table(entry: Entry) -> Entry:
    """It may be wrapped as a node's parameters."""
    fields = {plain_name(key): value for key, value in entry.named().items()}
    if "joint_limits" in fields:
        return fields["joint_limits"]
    inner = [value for key, value in fields.items() if key in _WRAPPERS or len(fields) == 1]
    if not inner or not isinstance(inner[0].raw, dict):
        raise entry.error("'joint_limits' is missing")
    return _table(inner[0])


def _limits(entry: Entry) -> dict[str, float]:
    fields = entry.mapping(optional=(*_FLAGS, *_FLAGS.values(), *_OTHERS))
    return {
        key: fields[key].number(above=None if key.endswith("position") else 0)
        for key, flag in _FLAGS.items()
        if key in fields and (fields[flag].flag() if flag in fields else key.endswith("position"))
    }
