"""The file of a hand with fingers, and the part of a URDF that it names."""

import xml.etree.ElementTree as ET
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from grasp_planner.documents import POSE_KEYS, Entry
from grasp_planner.documents.shipped import read_fields, read_name
from grasp_planner.errors import InputError, unknown_name
from grasp_planner.robot.hands.reading import read_mount, read_ros_name
from grasp_planner.robot.urdf.description import UrdfFile, read_robot, read_urdf_file, rename, subtree
from grasp_planner.robot.urdf.text import parse_urdf
from grasp_planner.robot.urdf.tree import attributes, read_numbers, read_origin
from grasp_planner.spatial import Array

COMMAND_TYPES = ("float64_multi_array", "joint_state")
_PER_JOINT = {"max_torque": 1000.0, "stiffness": 1e5, "damping": 1e4}  # and the most of each
DRIVER_KEYS = (
    *("joints", "urdf", "mount", "command_topic", "command_type", "joint_states_topic"),
    *("position_service", "position_offset", *_PER_JOINT),
)
_MAX_JOINTS, _MAX_FINGERS = 40, 6


@dataclass(frozen=True)
class FingerDriver:
    command_topic: str
    command_type: str = COMMAND_TYPES[0]
    position_service: str = ""  # of a driver that publishes no joint states
    position_offset: float = 0.0  # rad that the driver adds to the URDF's positions, in commands and service


@dataclass(frozen=True, eq=False)
class FingerUrdf:
    X_MR: Array  # the root link in the frame by which the hand is mounted
    file: UrdfFile | None = None
    root: str = ""
    joints: tuple[str, ...] = ()  # the file's own names for the motors
    prefix: str = ""  # keeps its names apart from the arm's
    stored: str = ""  # a record's copy of the parts, in place of the file

    def parts(self, motors: Sequence[str], tips: Sequence[str], max_torque: Array) -> list[ET.Element]:
        """The links and joints from the root down, with the driver's names for its motors."""
        if self.stored:
            return list(parse_urdf(self.stored))
        if self.file is None:
            raise InputError(
                "its URDF is not shipped; give its path as the gripper's 'urdf' in the robot's preset"
            )
        parts = subtree(read_robot(self.file), self.root)
        joints = {part.get("name", ""): part for part in parts if part.tag == "joint"}
        for name, torque in zip(self.joints, max_torque.tolist(), strict=True):
            if name not in joints:
                raise unknown_name("joint", name, joints)
            for limit in joints[name].findall("limit"):
                limit.set("effort", repr(torque))
        for tip in tips:
            _trim_behind(tip, parts)
        names = dict(zip(self.joints, motors, strict=True))
        rename(parts, lambda name: names.get(name, self.prefix + name))
        return parts


def read(path: Path) -> dict[str, Any]:
    """The fields of a `FingerHand`."""
    required = ("joints", "fingertips", "open", "closed", "max_force", "command_topic", "model", *_PER_JOINT)
    optional = (key for key in DRIVER_KEYS if key not in (*required, "urdf"))
    fields = read_fields(path, required, ("kind", "min_force", "friction", *optional))
    motors = _read_names(fields["joints"], _MAX_JOINTS)
    model = fields["model"].mapping(("root",), ("urdf", "distribution", "joints", "prefix"))
    urdf = FingerUrdf(
        np.eye(4),
        read_urdf_file(model) if "urdf" in model else None,
        read_name(model["root"]),
        _read_names(model["joints"], _MAX_JOINTS, len(motors)) if "joints" in model else motors,
        read_name(model["prefix"]) if "prefix" in model else "",
    )
    max_force = fields["max_force"].number(above=0, high=1e5)
    return {
        "name": path.stem,
        "fingertips": _read_names(fields["fingertips"], _MAX_FINGERS),
        "open": fields["open"].vector(len(motors)),
        "closed": fields["closed"].vector(len(motors)),
        "min_force": fields["min_force"].number(above=0, high=max_force)
        if "min_force" in fields
        else 0.4 * max_force,
        "max_force": max_force,
        "tip_friction": fields["friction"].number(0, 10) if "friction" in fields else 0.8,
        **changes(fields, motors, urdf, FingerDriver("")),
    }


def changes(
    fields: dict[str, Entry], motors: Sequence[str], urdf: FingerUrdf, driver: FingerDriver
) -> dict[str, Any]:
    """The fields of a `FingerHand` that those of `DRIVER_KEYS` give."""
    readers = {
        "command_topic": read_ros_name,
        "command_type": lambda entry: entry.choice(COMMAND_TYPES),
        "position_service": read_ros_name,
        "position_offset": lambda entry: entry.number(-2 * np.pi, 2 * np.pi),
    }
    named: dict[str, Any] = {key: reader(fields[key]) for key, reader in readers.items() if key in fields}
    if "urdf" in fields:
        urdf = replace(urdf, file=UrdfFile(fields["urdf"].path()))
    if "mount" in fields:
        urdf = replace(urdf, X_MR=read_mount(fields["mount"].mapping(optional=POSE_KEYS)))
    found: dict[str, Any] = {"urdf": urdf, "driver": replace(driver, **named)}
    if "joints" in fields:
        found["motors"] = _read_names(fields["joints"], _MAX_JOINTS, len(motors))
    if "joint_states_topic" in fields:
        found["joint_states_topic"] = read_ros_name(fields["joint_states_topic"])
    for key in _PER_JOINT.keys() & fields:
        entries = fields[key].items(_MAX_JOINTS) if isinstance(fields[key].raw, list) else [fields[key]]
        if len(entries) not in (1, len(motors)):
            raise fields[key].error(f"expected one number, or one for each of the {len(motors)} joints")
        found[key] = np.resize(
            [entry.number(above=0, high=_PER_JOINT[key]) for entry in entries], len(motors)
        )
    return found


def _read_names(entry: Entry, at_most: int, count: int | None = None) -> tuple[str, ...]:
    names = tuple(map(read_name, entry.items(at_most)))
    if len(set(names)) != len(names) or len(names) < 2 or len(names) != (count or len(names)):
        raise entry.error(f"expected {count or 'two or more'} names, each given once")
    return names


def _trim_behind(tip: str, parts: Sequence[ET.Element]) -> None:
    """Models often run the last link's box up to the middle of a ball at its tip. Its corners would bear the
    load, though the real finger is round there. So such a box is cut back to where the ball begins."""
    links = {part.get("name"): part for part in parts if part.tag == "link"}
    joint = next(
        (p for p in parts if p.get("type") == "fixed" and attributes(p, "child").get("link") == tip), None
    )
    if joint is None or (ball := links[tip].find("collision/geometry/sphere/../..")) is None:
        return
    radius = sum(read_numbers(attributes(ball, "geometry/sphere").get("radius", "0")))
    for collision in links[attributes(joint, "parent")["link"]].findall("collision/geometry/box/../.."):
        X_LS, box = read_origin(collision), attributes(collision, "geometry/box")
        size = np.array(read_numbers(box.get("size", "")))
        center = ((read_origin(joint) @ read_origin(ball))[:3, 3] - X_LS[:3, 3]) @ X_LS[:3, :3]
        axis, origin = int(np.abs(center).argmax()), collision.find("origin")
        if (
            origin is not None
            and len(size) == 3
            and 0 < (cut := size[axis] / 2 + radius - abs(center[axis])) < size[axis]
        ):
            size[axis] -= cut
            box["size"] = " ".join(map(str, size))
            origin.set(
                "xyz", " ".join(map(str, X_LS[:3, 3] - np.sign(center[axis]) * cut / 2 * X_LS[:3, axis]))
            )
