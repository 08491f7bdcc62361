"""Reads the preset of one arm, alone or as part of a cell."""

import contextlib
from dataclasses import replace
from pathlib import Path

import numpy as np

from grasp_planner import values
from grasp_planner.documents import POSE_KEYS, Entry
from grasp_planner.documents.shipped import locate, read_fields, read_name, shipped_names
from grasp_planner.errors import InputError, MissingExtraError
from grasp_planner.robot.cells import read_cell
from grasp_planner.robot.controllers import split_joints
from grasp_planner.robot.hands import Hand, load_gripper
from grasp_planner.robot.hands.kinds import KINDS
from grasp_planner.robot.hands.reading import read_mount
from grasp_planner.robot.limits import LimitOptions
from grasp_planner.robot.presets import Driver, RobotPreset
from grasp_planner.robot.sources import SOURCE_KEYS, Sources
from grasp_planner.robot.urdf.tree import LinkTree
from grasp_planner.spatial import Array

_MAX_JOINTS, _MAX_LINKS = 100, 1000
_MAX_HOME = 4 * np.pi


def load_robot(name_or_path: str | Path) -> RobotPreset:
    """A shipped preset, such as `panda` or `ur5e`, or a YAML file like theirs.

    `ur5e+suction_cup` is a shipped preset with another gripper, by name or file.
    `two_pandas:left` is one arm of a cell, by name or file.
    """
    cell, _, member = str(name_or_path).rpartition(":")
    if cell and member.isidentifier():
        arms = load_cell(cell)
        return arms[values.as_choice(member, arms, "arm")]
    arm, _, hand = str(name_or_path).partition("+")
    if hand and arm.strip() in shipped_names("robot"):
        return load_robot(arm).with_gripper(hand)
    path = locate("robot", name_or_path)
    fields = read_fields(
        path,
        ("joints", "base_frame", "flange_frame", "home", "driver"),
        ("gripper", "unchecked_links", *SOURCE_KEYS),
    )
    joints = tuple(read_name(joint) for joint in fields["joints"].items(_MAX_JOINTS))
    if not joints or len(set(joints)) < len(joints):
        raise fields["joints"].error("expected one or more joints, each named once")
    driver = fields["driver"].options(Driver)
    # The form of command is never assumed: a position controller would take velocities for angles.
    own = fields["driver"].mapping(["output"], vars(driver))
    for name, value in vars(driver).items():
        is_per_joint = name in (*vars(LimitOptions()), "joint_stiffness") and isinstance(value, tuple)
        if is_per_joint and len(value) not in (0, 1, len(joints)):
            raise fields["driver"].error(
                f"'{name}' must be one number, or one for each of {len(joints)} joints"
            )
    home = fields["home"].vector(len(joints))
    if np.abs(home).max() > _MAX_HOME:
        raise fields["home"].error("expected radians or metres; is it in degrees?")
    gripper, X_FM = _read_gripper(fields["gripper"]) if "gripper" in fields else (None, np.eye(4))
    sources = Sources.read(fields).completed()
    with fields["driver"].blamed():
        limits: dict = sources.limits(joints, {name: getattr(driver, name) for name in own})
        driver = replace(driver, **limits)
        split_joints(joints, driver.axes)
    srdf = sources.semantics()
    links = LinkTree(sources.model.text).links if srdf and sources.model else ()
    unchecked = fields["unchecked_links"].items(_MAX_LINKS) if "unchecked_links" in fields else []
    base = read_name(fields["base_frame"])
    if sources.model:
        with contextlib.suppress(InputError, MissingExtraError):  # whatever needs the model will say so
            base = LinkTree(sources.model.text).level_frame(base)
    return RobotPreset(
        name=path.stem,
        joints=joints,
        base_frame=base,
        flange_frame=read_name(fields["flange_frame"]),
        home=home,
        driver=driver,
        X_FM=X_FM,
        mounted_gripper=gripper,
        model=sources.model,
        postures=srdf.postures(joints) if srdf else {},
        allowed_pairs=(
            *(srdf.allowed_pairs(links) if srdf else ()),
            *((read_name(link), "*") for link in unchecked),
        ),
    )


def load_cell(name_or_path: str | Path) -> dict[str, RobotPreset]:
    """The arms of a shipped cell, such as `two_pandas`, or of a YAML file like it, by name."""
    arms = read_cell(locate("cell", name_or_path), load_robot)
    return {
        name: replace(robot, neighbours=tuple(other for other in arms.values() if other is not robot))
        for name, robot in arms.items()
    }


def _read_gripper(entry: Entry) -> tuple[Hand, Array]:
    """A gripper's name or file alone, or with its mount and the names that this robot's driver gives it."""
    fields = {"name": entry}
    if isinstance(entry.raw, dict):
        keys = {key: None for kind in KINDS.values() for key in kind.driver_keys}
        fields = entry.mapping(("name",), (*keys, *POSE_KEYS))
    with fields["name"].blamed():
        gripper = load_gripper(locate("gripper", read_name(fields["name"]), entry.file.parent))
    if isinstance(entry.raw, dict):
        entry.mapping(("name",), (*gripper.driver_keys, *POSE_KEYS))  # refuses those of another kind
    return gripper.with_driver(fields), read_mount(fields)
