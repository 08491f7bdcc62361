"""What a robot's files say of its arm, and what they leave open."""

import contextlib
import xml.etree.ElementTree as ET
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from grasp_planner import spatial
from grasp_planner.errors import InputError, MissingExtraError, unknown_name
from grasp_planner.geometry import Box, Obstacle
from grasp_planner.robot.arm import Arm
from grasp_planner.robot.checkup import frames
from grasp_planner.robot.checkup.gripper import disagreements, find_mounted, finger_joints
from grasp_planner.robot.checkup.home import middle, propose_home
from grasp_planner.robot.collision import CollisionModel
from grasp_planner.robot.collision.model import ANYTHING
from grasp_planner.robot.collision.robot_shapes import UncheckedLinkError
from grasp_planner.robot.hands import Gripper, Hand, load_gripper
from grasp_planner.robot.limits import LimitOptions, position_range
from grasp_planner.robot.moveit.joint_limits import read_joint_limits
from grasp_planner.robot.moveit.srdf import Srdf
from grasp_planner.robot.presets import Driver, RobotPreset
from grasp_planner.robot.sources import Sources
from grasp_planner.robot.urdf.description import read_robot
from grasp_planner.robot.urdf.tree import Joint, LinkTree
from grasp_planner.spatial import Array
from grasp_planner.world import World


@dataclass(frozen=True)
class Choices:
    """The user's. What is left empty is taken from the SRDF, or guessed."""

    base_frame: str = ""
    flange_frame: str = ""
    group: str = ""
    tool_axis: str = ""
    gripper: str = ""


@dataclass
class Checkup:
    sources: Sources  # as they were given
    choices: Choices
    base_frame: str
    flange_frame: str
    joints: list[Joint]  # the commanded ones
    limits: dict[str, list[float | None]] = field(default_factory=dict)  # None: no file states it
    X_FM: Array | None = None  # the gripper's mount in the flange, if it is known
    gripper_joint: str = ""  # where the description names it otherwise than the gripper's file
    home: Array | None = None
    missing: list[str] = field(default_factory=list)  # what must be put right before the preset is used
    notes: list[str] = field(default_factory=list)


def check_robot(given: Sources, choices: Choices) -> Checkup:
    sources = given.completed()
    model, srdf = sources.model, sources.semantics()
    assert model is not None
    hand = load_gripper(choices.gripper) if choices.gripper else None
    urdf = ET.tostring(read_robot(model), encoding="unicode")
    try:
        tree = LinkTree(urdf)
        checkup = _find_arm(tree, srdf, given, choices)
    except InputError as error:
        raise InputError(f"{model.path}: {error}") from None
    _check_limits(checkup, sources.joint_limits)
    _check_mount(checkup, tree, hand)
    _check_postures(checkup, sources, urdf, hand, srdf)
    return checkup


def _find_arm(tree: LinkTree, srdf: Srdf | None, sources: Sources, choices: Choices) -> Checkup:
    base, flange, notes = choices.base_frame, choices.flange_frame, []
    arms = srdf.arms(tree) if srdf else {}
    if choices.group and choices.group not in arms:
        raise unknown_name("group of an arm", choices.group, arms)
    if arms and (choices.group or not flange):
        group = choices.group or max(arms, key=lambda name: len(tree.joints_above(arms[name][1])))
        base, flange = base or arms[group][0], flange or frames.flange_before(tree, arms[group][1])
        if len(arms) > 1 and not choices.group:
            notes.append(f"the arm is the SRDF's group '{group}'; --group takes any of {', '.join(arms)}")
    if not flange:
        flange = frames.guess_flange(tree)
        notes.append(f"the flange '{flange}' is a guess; give another with --flange-frame")
    chain = tree.chain(base or tree.root, flange)
    joints = [tree.joints[name] for name in dict.fromkeys(joint.leader for joint in chain)]
    if len(joints) < 6:
        notes.append(f"{len(joints)} joints cannot follow every twist; choose the axes with diff_ik's 'axes'")
    if not (arms or choices.flange_frame) and (others := frames.other_arms(tree, chain[0])):
        notes.append(f"this is the arm that starts at {chain[0].name}; others start at {', '.join(others)}")
    if (level := tree.level_frame(base := base or frames.guess_base(tree, chain[0]))) != base:
        notes.append(f"'{base}' is not level, so every pose is in '{level}'")
    return Checkup(sources, choices, level, flange, joints, notes=notes)


def _check_limits(checkup: Checkup, path: Path | None) -> None:
    joints, limits = checkup.joints, checkup.limits
    ranges = [ends if ends[0] < ends[1] else (None, None) for ends in map(position_range, joints)]
    speeds = [joint.limit.get("velocity", 0.0) for joint in joints]
    limits["min_position"], limits["max_position"] = map(list, zip(*ranges, strict=True))
    limits["max_velocity"] = [speed if 0 < speed < float("inf") else None for speed in speeds]
    limits["max_acceleration"] = [None] * len(joints)
    for key, column in (read_joint_limits(path, [joint.name for joint in joints]) if path else {}).items():
        if key in limits:
            limits[key] = [old if new is None else new for old, new in zip(limits[key], column, strict=True)]

    def lacking(key: str) -> str:
        return ", ".join(
            joint.name for joint, limit in zip(joints, limits[key], strict=True) if limit is None
        )

    if names := lacking("max_velocity"):
        checkup.missing.append(f"a velocity limit for {names}; set max_velocity in the preset")
    if names := lacking("min_position") or lacking("max_position"):
        checkup.missing.append(f"a range for {names}; set min_position and max_position in the preset")
    if None in limits["max_acceleration"]:
        which = lacking("max_acceleration") if any(limits["max_acceleration"]) else "any joint"
        checkup.notes.append(
            f"no acceleration limit is stated for {which}; check max_acceleration in the preset"
        )
    if path:
        checkup.notes.append("MoveIt's default scaling factors are not applied; diff_ik has 'speed_scale'")


def _check_mount(checkup: Checkup, tree: LinkTree, hand: Hand | None) -> None:
    flange, axis = checkup.flange_frame, checkup.choices.tool_axis
    mounted = None
    if isinstance(hand, Gripper):
        try:
            mounted = find_mounted(hand, tree, flange)
            checkup.missing += [
                f"agreement between the gripper '{hand.name}' and its model: {fault}"
                for fault in disagreements(hand)
            ]
        except MissingExtraError as error:
            checkup.notes.append(f"the gripper was not compared with its model: {error}")
        if mounted and mounted[0] != hand.joint:
            checkup.gripper_joint = mounted[0]
    if mounted and not axis:
        checkup.X_FM = mounted[1]
        checkup.notes.append("the gripper is mounted as the description has it")
        return
    if hand and not mounted and (fingers := finger_joints(tree, flange)):
        checkup.notes.append(
            f"the description's gripper ({', '.join(joint.name for joint in fingers)}) is not the model of "
            f"'{hand.name}', which replaces it in the simulator; check the gripper's mount and 'joint'"
        )
    if axis := axis or frames.guess_tool_axis(tree, tree.chain(checkup.base_frame, flange), flange) or "":
        checkup.X_FM = spatial.pose(rotation=spatial.rotation_from_rpy(frames.TOOL_AXES[axis]))
        checkup.notes.append(f"the tool points along {axis} of '{flange}'; give another with --tool-axis")
    else:
        question = f"the axis of '{flange}' along which the tool points; give it with --tool-axis"
        (checkup.missing if hand else checkup.notes).append(question)


def _check_postures(
    checkup: Checkup, sources: Sources, urdf: str, hand: Hand | None, srdf: Srdf | None
) -> None:
    names, X_FM = tuple(joint.name for joint in checkup.joints), checkup.X_FM
    # Stand-in limits let the rest be checked, even when the description's own are missing.
    lower, upper = (
        tuple(stand_in if end is None else end for end in checkup.limits[key])
        for key, stand_in in (("min_position", -9.0), ("max_position", 9.0))
    )
    limits = LimitOptions(min_position=lower, max_position=upper, max_velocity=(1,))
    robot = RobotPreset(
        name="arm",
        joints=names,
        base_frame=checkup.base_frame,
        flange_frame=checkup.flange_frame,
        home=np.zeros(len(names)),
        driver=Driver(),
        X_FM=spatial.pose() if X_FM is None else X_FM,
        mounted_gripper=hand,
        model=sources.model,
    )
    with contextlib.suppress(MissingExtraError):  # the gripper's model
        urdf = robot.description() if hand else urdf
    arm = Arm(urdf, robot.base_frame, robot.flange_frame, names, robot.X_FG if hand else robot.X_FM, limits)
    postures = srdf.postures(names) if srdf else {}
    collision = _collision_model(checkup, arm, list(srdf.allowed_pairs(arm.tree.links) if srdf else ()))
    checkup.notes += [*arm.warnings, *collision.warnings]
    if plain := [name for name in postures if "/" not in name]:
        full = next((name for name in postures if name.endswith("/home")), "")
        known = [full if name == "home" else name for name in plain]
        checkup.notes.append(f"besides the preset's 'home', move_to knows the SRDF's {', '.join(known)}")
    checkup.home = None if X_FM is None else propose_home(collision, postures.values())
    if checkup.home is None:
        checkup.home = middle(arm).round(4)
        checkup.notes.append("'home' is only the middle of each range: set a clear pose with the tool down")
    X_BA = arm.frame_pose(checkup.joints[0].parent, checkup.home)
    mount = Obstacle("mount", Box([2.0, 2.0, 0.01]), X_BA @ spatial.pose([0, 0, -0.006]))
    standing = collision.in_world(World([mount]))
    if (hit := standing.nearest(checkup.home, 0.0)) and hit.second == mount.name:
        checkup.notes.append(
            f"'{hit.first}' overlaps the surface that the arm stands on, so no path will be free of a table "
            "there; name it in the preset's unchecked_links, or end the table short of it"
        )


def _collision_model(checkup: Checkup, arm: Arm, allowed: list[tuple[str, str]]) -> CollisionModel:
    """Without the links whose shapes cannot be read, so that the rest can be checked."""
    given = len(allowed)
    while True:
        try:
            return CollisionModel(arm, allowed_pairs=allowed)
        except UncheckedLinkError as error:
            if len(allowed) == given:
                checkup.missing.append(f"a collision shape: {error}")
            allowed.append((error.link, ANYTHING))
