"""Brings a record of an earlier version up to date, as plain JSON. It imports no class, so none is pinned."""

from collections.abc import Callable
from typing import Any

import numpy as np

from grasp_planner.errors import unknown_name

_TAGS = {
    "Box": "box", "Sphere": "sphere", "Cylinder": "cylinder", "Mesh": "mesh", "PointCloud": "cloud",
    "Obstacle": "obstacle", "Body": "body", "Hold": "hold", "World": "world", "Contact": "contact",
    "Candidate": "contact_set", "HandPose": "hand_pose", "Grasp": "grasp", "GraspPlan": "grasp_plan",
    "Straight": "straight", "MoveTo": "move_to", "Pick": "pick", "PickGoal": "pick_place", "Place": "place",
    "RobotPreset": "robot", "Gripper": "parallel_jaw", "SuctionCup": "suction_cup", "Section": "section",
    "Signal": "signal",
}  # fmt: skip
_BODY_STATES = ("fixed", "free", "held")


def from_version_1(head: dict[str, Any], array: Callable[[int], np.ndarray]) -> dict[str, Any]:
    """`array` reads one that is stored beside the JSON. Raises `InputError`, or what a bad lookup raises."""
    record = {key: _value(each) for key, each in head.items()}
    record.update(version=2, least_force="inf")
    q, width, robot = record.pop("q"), record.pop("width"), record["robot"]
    record["positions"] = dict(zip(robot["joints"], q, strict=True))
    if (hand := robot["mounted_gripper"]) and hand["kind"] == "parallel_jaw":
        stroke = (
            array(hand["stroke"]["array"]) if isinstance(hand["stroke"], dict) else np.array(hand["stroke"])
        )
        record["positions"][hand["joint"]] = float(np.interp(width, stroke[:, 1], stroke[:, 0]))
    if record["goal"]["kind"] == "pick_place":  # that release let it drop without being asked
        record["goal"]["allow_drop"] = True
    return record


def _value(value: Any) -> Any:
    match value:
        case list():
            return list(map(_value, value))
        case {"type": "BodyState", "fields": {"value": state}}:
            return _BODY_STATES[state]
        case {"type": "PickOptions" | "Driver", "fields": dict(fields)} | {"mapping": dict(fields)}:
            return {key: _value(each) for key, each in fields.items()}
        case {"type": str(name), "fields": dict(fields)}:
            if name not in _TAGS:
                raise unknown_name("type", name, _TAGS)
            return {"kind": _TAGS[name]} | {key: _value(each) for key, each in fields.items()}
        case {"numbers": inner} | {"number": inner}:
            return _value(inner)
    return value
