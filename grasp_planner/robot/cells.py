"""Several arms in one URDF: a cell's file names each one's preset."""

import xml.etree.ElementTree as ET
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from grasp_planner import spatial
from grasp_planner.documents import POSE_KEYS, Entry, read_pose
from grasp_planner.documents.shipped import locate, read_fields, read_name
from grasp_planner.errors import InputError
from grasp_planner.robot.hands import Gripper
from grasp_planner.robot.presets import RobotPreset
from grasp_planner.robot.urdf import description
from grasp_planner.robot.urdf.tree import LinkTree
from grasp_planner.spatial import Array

ROOT = "world"  # of a URDF that is put together from the arms' own
_MOST_ARMS = 4


def read_cell(path: Path, load: Callable[[Path | str], RobotPreset]) -> dict[str, RobotPreset]:
    """Arms that have poses are put into one URDF. Others must be in one already. Raises `InputError`."""
    listed = read_fields(path, ("arms",), ())["arms"]
    entries = {name: entry.mapping(("robot",), POSE_KEYS) for name, entry in listed.named().items()}
    if not 2 <= len(entries) <= _MOST_ARMS or not all(
        name.isidentifier() and name.isascii() for name in entries
    ):
        raise listed.error(f"expected 2 to {_MOST_ARMS} arms, with names of letters, digits and '_'")
    arms = {name: _member(name, _preset(fields["robot"], load)) for name, fields in entries.items()}
    poses = {name: read_pose(fields) for name, fields in entries.items() if fields.keys() & POSE_KEYS}
    with listed.blamed():
        if poses and len(poses) < len(arms):
            raise InputError("give every arm a position, or none")
        arms = _side_by_side(arms, poses) if poses else arms
        _check_apart(list(arms.values()))
    return arms


def _preset(entry: Entry, load: Callable[[Path | str], RobotPreset]) -> RobotPreset:
    with entry.blamed():
        if ":" in (name := read_name(entry)):
            raise InputError("expected an arm's own preset, and not an arm of a cell")
        return load(name if "+" in name else locate("robot", name, entry.file.parent))


def _member(name: str, robot: RobotPreset) -> RobotPreset:
    """Two grippers of one make need different names for their links in the simulator."""
    if isinstance(hand := robot.mounted_gripper, Gripper) and hand.model:
        model = replace(
            hand.model, prefix=f"{name}_{hand.model.prefix}", frame=f"{name}_{description.GRASP_FRAME}"
        )
        robot = replace(robot, mounted_gripper=replace(hand, model=model))
    return replace(robot, arm=name)


def _side_by_side(arms: dict[str, RobotPreset], poses: dict[str, Array]) -> dict[str, RobotPreset]:
    """Each arm's links and joints get its name as a prefix."""
    urdf = ET.Element("robot", name="cell")
    ET.SubElement(urdf, "link", name=ROOT)
    for name, robot in arms.items():
        if robot.model is None or not isinstance(robot.mounted_gripper, Gripper | None):
            raise InputError(f"to be given a position, '{name}' needs a model, and a jaw as its gripper")
        own = description.read_robot(robot.model)
        description.cut_at_flange(own, robot.flange_frame)
        tree = LinkTree(ET.tostring(own, encoding="unicode"))
        parts = [part for part in own if part.tag != "material"]
        description.rename(parts, lambda old, name=name: f"{name}_{old}")  # type: ignore[misc]
        urdf.extend(parts)
        X_WR = poses[name] @ spatial.invert(tree.poses({})[robot.base_frame])
        description.add_joint(urdf, f"{name}_mount", "fixed", ROOT, f"{name}_{tree.root}", X_WR)
    model = description.UrdfFile(Path("cell.urdf"), content=ET.tostring(urdf, encoding="unicode"))
    return {name: replace(_prefixed(robot, f"{name}_"), model=model) for name, robot in arms.items()}


def _prefixed(robot: RobotPreset, prefix: str) -> RobotPreset:
    hand = robot.mounted_gripper
    axes = (" ".join([each.topic, *(prefix + joint for joint in each.joints)]) for each in robot.driver.axes)
    return replace(
        robot,
        joints=tuple(prefix + joint for joint in robot.joints),
        base_frame=ROOT,
        flange_frame=prefix + robot.flange_frame,
        driver=replace(robot.driver, axis_controllers=tuple(axes)),
        mounted_gripper=replace(hand, joint=prefix + hand.joint) if isinstance(hand, Gripper) else hand,
        allowed_pairs=tuple((prefix + a, b if b == "*" else prefix + b) for a, b in robot.allowed_pairs),
    )


def _check_apart(arms: list[RobotPreset]) -> None:
    if len({robot.base_frame for robot in arms}) > 1:
        raise InputError("the arms' presets must have one base_frame, such as the URDF's root")
    joints = [name for robot in arms for name in robot.all_joints]
    if shared := sorted({name for name in joints if joints.count(name) > 1}):
        raise InputError(f"{shared[0]} belongs to two arms; each needs joints of its own")
