"""A first look at a URDF: its arm, what that lacks, and a preset to start from."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from grasp_planner.documents import read_text
from grasp_planner.documents.shipped import shipped_names
from grasp_planner.errors import InputError
from grasp_planner.robot.arm import Arm
from grasp_planner.robot.collision import CollisionModel
from grasp_planner.robot.hands import load_gripper
from grasp_planner.robot.limits import LimitOptions
from grasp_planner.robot.presets import Driver
from grasp_planner.robot.urdf.description import MAX_URDF_BYTES
from grasp_planner.robot.urdf.tree import Joint, LinkTree

_FLANGE_ENDINGS = ("tool0", "link8", "end_effector_link", "link_ee", "end_effector")
_LEAST_ARM, _MOST_FINGER = 4, 2  # moving joints
_FILL_IN = "FILL_IN"


@dataclass(frozen=True)
class Checkup:
    urdf: Path
    base_frame: str
    flange_frame: str
    joints: list[Joint]  # the commanded ones
    missing: list[str]  # what stops the servo from running
    notes: list[str]


def check_urdf(path: Path, base_frame: str = "", flange_frame: str = "") -> Checkup:
    """Frames that are not given are guessed."""
    text = read_text(path, MAX_URDF_BYTES)
    try:
        tree = LinkTree(text)
        flange = flange_frame or _guess_flange(tree)
        chain = tree.chain(base_frame or tree.root, flange)
        base = base_frame or _guess_base(tree, chain[0])
        joints = [tree.joints[name] for name in dict.fromkeys(joint.leader for joint in chain)]
        # Stand-in limits let the rest be checked, even when the URDF's own are missing.
        arm = Arm(
            text, base, flange, limits=LimitOptions(min_position=(-9,), max_position=(9,), max_velocity=(1,))
        )
        notes = [*arm.warnings, *CollisionModel(arm, package_dirs=path.absolute().parents).warnings]
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    missing = []
    if names := [joint.name for joint in joints if _speed(joint) is None]:
        missing.append(f"a velocity limit for {', '.join(names)}; set max_velocity in the preset")
    if names := [joint.name for joint in joints if _range(joint) is None]:
        missing.append(f"a range for {', '.join(names)}; set min_position and max_position in the preset")
    if len(joints) < 6:
        notes.append(f"{len(joints)} joints cannot follow every twist; choose the axes with diff_ik's 'axes'")
    if not flange_frame:
        notes.append(f"the flange '{flange}' is a guess; give another with --flange-frame")
    notes.append("a URDF states no acceleration limits; check max_acceleration in the preset")
    return Checkup(path, base, flange, joints, missing, notes)


def starting_preset(checkup: Checkup, gripper: str | None = None) -> str:
    """YAML for `load_robot`, which refuses it until each missing limit is filled in."""
    joints = checkup.joints
    ranges, speeds = [_range(joint) for joint in joints], [_speed(joint) for joint in joints]
    driver: dict[str, Any] = {"output": Driver.output, "max_acceleration": Driver.max_acceleration[0]}
    if None in speeds:
        driver["max_velocity"] = [speed or _FILL_IN for speed in speeds]
    if None in ranges:
        for end, key in enumerate(("min_position", "max_position")):
            driver[key] = [ends[end] if ends else _FILL_IN for ends in ranges]
    preset: dict[str, Any] = {
        "version": 1,
        "joints": [joint.name for joint in joints],
        "base_frame": checkup.base_frame,
        "flange_frame": checkup.flange_frame,
        "home": [
            round(sum(ends) / 2, 4) if ends and math.isfinite(ends[0] + ends[1]) else 0.0 for ends in ranges
        ],
        "driver": driver,
        "model": {"urdf": str(checkup.urdf.absolute())},
    }
    if gripper:
        name = load_gripper(gripper).name
        preset["gripper"] = name if gripper in shipped_names("gripper") else str(Path(gripper).absolute())
    advice = (
        "# Check the joints' order and the driver's settings against your controller's.\n"
        "# 'home' is only the middle of each range: set a pose over the work, with the tool pointing down.\n"
    )
    return advice + yaml.safe_dump(preset, sort_keys=False, default_flow_style=None, width=100)


def _speed(joint: Joint) -> float | None:
    speed = joint.limit.get("velocity", 0.0)
    return speed if 0 < speed < math.inf else None


def _range(joint: Joint) -> tuple[float, float] | None:
    if joint.kind == "continuous":
        return -math.inf, math.inf
    lower, upper = joint.limit.get("lower", 0.0), joint.limit.get("upper", 0.0)
    return (lower, upper) if lower < upper else None


def _guess_flange(tree: LinkTree) -> str:
    """Follow the longest chain until it forks into fingers, and prefer a flange's usual name there."""
    above = {link: tuple(tree.joints_above(link)) for link in tree.links}
    driven = {
        link: joints for link, joints in above.items() if all(tree.joints[j].leader == j for j in joints[-1:])
    }
    longest = max(driven.values(), key=len)
    for depth in range(_LEAST_ARM, len(longest)):
        branches = {
            joints[depth] for joints in above.values() if joints[:depth] == longest[:depth] and joints[depth:]
        }
        if len(branches) > 1 and len(longest) - depth <= _MOST_FINGER:
            longest = longest[:depth]
            break
    links = [link for link in tree.links if above[link] == longest]
    usual = (link for ending in _FLANGE_ENDINGS for link in links if link.lower().endswith(ending))
    return next(usual, tree.joints[longest[-1]].child if longest else tree.root)


def _guess_base(tree: LinkTree, first: Joint) -> str:
    return "base_link" if "base_link" in tree.links and not tree.joints_above("base_link") else first.parent
