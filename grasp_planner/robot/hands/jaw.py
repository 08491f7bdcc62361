"""A parallel-jaw gripper as a planner needs it: stroke, force, pads and bulk.

Everything is in the grasp frame G, which sits between the centres of the fully open pads:
+z approaches and y closes. G is fixed to the palm, so pads on a linkage advance along z as they close.
"""

import xml.etree.ElementTree as ET
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from grasp_planner.documents import POSE_KEYS, Entry
from grasp_planner.documents.shipped import read_fields, read_name
from grasp_planner.robot.hands.hand import Hand, HandControl, HandOptions, HandPort
from grasp_planner.robot.hands.jaw_control import JawControl
from grasp_planner.robot.hands.reading import MAX_SIZE, read_mount, read_ros_name
from grasp_planner.robot.urdf.description import (
    GripperModel,
    cut_at_flange,
    mount_gripper,
    read_gripper_model,
)
from grasp_planner.spatial import Array
from grasp_planner.world.finger_grip import Posture

ACTION_TYPES = ("gripper_command", "parallel_gripper_command")
_NAMING_KEYS = ("joint", "joint_states_topic", "action", "action_type", "effort_range")
PAD_COMPLIANCE = 0.0005
"""m: the depth of the cap of a curved object that bears most of a pad's force."""
PRESSURE_DECAY = 0.4
"""Of a pad's compliance: the depth over which its pressure grows by a factor of e."""
_MAX_ROWS = 1000


@dataclass(frozen=True, eq=False, kw_only=True)
class Gripper(Hand):
    kind: ClassVar[str] = "parallel_jaw"
    driver_keys: ClassVar[tuple[str, ...]] = (*_NAMING_KEYS, "joint_range", "fixed_force")

    name: str
    min_force: float  # N on each pad
    max_force: float
    speed: float  # m/s of width
    pad_size: tuple[float, float]  # along x and along z
    pad_friction: float
    X_MG: Array  # M is the frame by which the gripper is mounted
    joint: str  # the one that the driver commands and reports
    joint_states_topic: str = "joint_states"
    action: str
    action_type: str = ACTION_TYPES[0]
    effort_range: tuple[float, float] | None = None  # the driver's numbers for min_force and max_force
    stroke: Array  # rows of joint position, width and pad advance, from closed to open
    open_boxes: Array  # (n, 2, 3): least and greatest corners when fully open, both fingers
    box_motion: Array  # (n,): the share of a pad's motion that each box follows, signed by its side
    model: GripperModel | None = None

    @property
    def max_opening(self) -> float:
        return float(self.stroke[-1, 1])

    @property
    def friction(self) -> float:
        return self.pad_friction

    @classmethod
    def read(cls, path: Path) -> "Gripper":
        return _read(path)

    def with_driver(self, fields: dict[str, Entry]) -> "Gripper":
        return _with_driver(self, fields)

    def mount(self, robot: ET.Element, flange: str, X_FM: Array) -> None:
        """With no `model`, the URDF keeps the tool that it has."""
        if self.model:
            travel = (self.joint_position(self.max_opening), self.joint_position(0.0))
            cut_at_flange(robot, flange)
            mount_gripper(robot, flange, X_FM, self.model, self.joint, travel)

    def outline(self, width: Posture) -> Array:
        """Two fingers and a stem."""
        tip = float(self.pad_advance(width)) + self.pad_size[1] / 2
        y, palm = float(width) / 2, tip - 0.04
        fork = [[[-y, tip], [-y, palm]], [[y, tip], [y, palm]], [[-y, palm], [y, palm]]]
        return np.insert([*fork, [[0, palm], [0, palm - 0.02]]], 0, 0.0, axis=-1)

    def posture(self, width: Posture) -> dict[str, float]:
        return {self.joint: self.joint_position(float(width))}

    def control(self, port: HandPort, options: HandOptions) -> HandControl:
        return JawControl(port, self.max_opening, self.speed, options)

    def joint_position(self, width: float) -> float:
        return float(np.interp(width, self.stroke[:, 1], self.stroke[:, 0]))

    def width(self, joint_position: float) -> float:
        rows = self.stroke if self.stroke[0, 0] < self.stroke[-1, 0] else self.stroke[::-1]
        return float(np.interp(joint_position, rows[:, 0], rows[:, 1]))

    def effort(self, force: float) -> float:
        """What to ask the driver for, to get the nearest force that the gripper has."""
        forces = self.min_force, self.max_force
        return float(np.interp(force, forces, self.effort_range or forces))

    def force(self, effort: float) -> float:
        forces = self.min_force, self.max_force
        return float(np.interp(effort, self.effort_range or forces, forces))

    def pad_advance(self, width: float | Array) -> Array:
        """The z of the pads' centres at each width. It is zero when fully open."""
        return np.asarray(np.interp(width, self.stroke[:, 1], self.stroke[:, 2]))

    def boxes(self, opening: float | Array) -> Array:
        """Axis-aligned boxes that enclose the palm and the fingers.

        The shape is (n, 2, 3): each box's least and greatest corner. Many openings add their axes in front.
        """
        width = np.clip(opening, 0.0, self.max_opening)[..., None]
        y = (width - self.max_opening) / 2 * self.box_motion
        z = self.pad_advance(width) * np.abs(self.box_motion)
        return self.open_boxes + np.stack([np.zeros_like(y), y, z], axis=-1)[..., None, :]


def _read(path: Path) -> Gripper:
    fields = read_fields(
        path,
        required=("max_force", "speed", "pad", "grasp_frame", "joint", "action", "stroke", "boxes"),
        optional=("kind", "min_force", "joint_states_topic", "action_type", "effort_range", "model"),
    )
    max_force = fields["max_force"].number(above=0, high=1e5)
    pad = fields["pad"].mapping(("size", "friction"))
    pad_x, pad_z = pad["size"].vector(2, above=0)
    open_boxes, box_motion = _read_boxes(fields["boxes"])
    return Gripper(
        name=path.stem,
        min_force=fields["min_force"].number(0, max_force) if "min_force" in fields else 0.0,
        max_force=max_force,
        speed=fields["speed"].number(above=0, high=1),
        pad_size=(float(pad_x), float(pad_z)),
        pad_friction=pad["friction"].number(0, 10),
        X_MG=read_mount(fields["grasp_frame"].mapping(optional=POSE_KEYS)),
        stroke=_read_stroke(fields["stroke"]),
        open_boxes=open_boxes,
        box_motion=box_motion,
        model=read_gripper_model(fields["model"]) if "model" in fields else None,
        **_read_naming_keys(fields),
    )


def _with_driver(gripper: Gripper, fields: dict[str, Entry]) -> Gripper:
    gripper = replace(gripper, **_read_naming_keys(fields))
    if "joint_range" in fields:
        wide, shut = fields["joint_range"].vector(2).tolist()
        if wide == shut:
            raise fields["joint_range"].error("expected the joint's positions when open and when closed")
        stroke, old = gripper.stroke.copy(), gripper.stroke[:, 0]
        stroke[:, 0] = shut + (old - old[0]) * (wide - shut) / (old[-1] - old[0])
        gripper = replace(gripper, stroke=stroke)
    if "fixed_force" in fields:
        force = fields["fixed_force"].number(gripper.min_force, gripper.max_force)
        effort = gripper.effort(force)
        gripper = replace(gripper, min_force=force, max_force=force, effort_range=(effort, effort))
    return gripper


def _read_naming_keys(fields: dict[str, Entry]) -> dict[str, Any]:
    readers = {
        "joint": read_name,
        "joint_states_topic": read_ros_name,
        "action": read_ros_name,
        "action_type": lambda entry: entry.choice(ACTION_TYPES),
        "effort_range": _read_effort_range,
    }
    return {key: readers[key](fields[key]) for key in _NAMING_KEYS if key in fields}


def _read_effort_range(entry: Entry) -> tuple[float, float]:
    least, greatest = entry.vector(2).tolist()
    if not 0 <= least < greatest:
        raise entry.error("expected the driver's effort for min_force, and a greater one for max_force")
    return least, greatest


def _read_stroke(entry: Entry) -> Array:
    rows = np.array([row.vector(3) for row in entry.items(_MAX_ROWS)]).reshape(-1, 3)
    rows = rows[np.argsort(rows[:, 1])]
    joint_steps, width_steps = np.diff(rows[:, :2], axis=0).T
    if len(rows) < 2 or (width_steps <= 0).any() or abs(np.sign(joint_steps).sum()) != len(joint_steps):
        raise entry.error("expected two or more rows, in which the width rises or falls with the joint")
    if rows[0, 1] < 0 or rows[-1, 1] > MAX_SIZE:
        raise entry.error(f"widths must be from 0 to {MAX_SIZE:g} m")
    return rows


def _read_boxes(entry: Entry) -> tuple[Array, Array]:
    """A box that follows the pad belongs to the finger on +y, and is mirrored for the other."""
    boxes, motion = [], []
    for item in entry.items(_MAX_ROWS):
        fields = item.mapping(("min", "max"), ("follows",))
        corners = np.array([fields["min"].vector(3), fields["max"].vector(3)])
        if (corners[0] >= corners[1]).any():
            raise item.error("'min' must be below 'max' on every axis")
        follows = fields["follows"].number(0, 1) if "follows" in fields else 0.0
        boxes.append(corners)
        motion.append(follows)
        if follows:
            boxes.append(np.sort(corners * [1, -1, 1], axis=0))
            motion.append(-follows)
    if not boxes:
        raise entry.error("expected at least one box")
    return np.array(boxes), np.array(motion)
