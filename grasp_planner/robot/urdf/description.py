"""One URDF for an arm and its gripper, joined from the models that other packages ship."""

import functools
import importlib.metadata
import warnings
import xml.etree.ElementTree as ET
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from grasp_planner import spatial
from grasp_planner.documents import Entry
from grasp_planner.documents.shipped import read_name
from grasp_planner.errors import InputError, needs_extra, unknown_name
from grasp_planner.robot.urdf.macros import read_xml
from grasp_planner.robot.urdf.text import parse_urdf, resolve_mesh
from grasp_planner.spatial import Array

GRASP_FRAME = "grasp_frame"


@dataclass(frozen=True)
class UrdfFile:
    path: Path
    distribution: str = ""  # a Python distribution that `path` lies within
    arguments: tuple[tuple[str, str], ...] = ()  # for xacro
    package_dirs: tuple[Path, ...] = ()
    content: str = ""  # of one that was made here, in place of the file

    @functools.cached_property
    def text(self) -> str:
        return self.content or read_xml(self.locate(), dict(self.arguments), self.package_dirs)

    def locate(self) -> Path:
        if not self.distribution:
            return self.path
        with needs_extra("sim"):
            return Path(str(importlib.metadata.distribution(self.distribution).locate_file(self.path)))


@dataclass(frozen=True)
class GripperModel:
    urdf: UrdfFile
    root: str
    joint: str
    pads: tuple[str, ...]
    prefix: str = ""  # keeps its names apart from the arm's
    travel: tuple[float, ...] = ()  # `joint` when open and closed, where that differs from the driver's joint
    frame: str = GRASP_FRAME  # the link that is at the grasp frame


def read_urdf_file(fields: dict[str, Entry]) -> UrdfFile:
    if "distribution" in fields:
        return UrdfFile(Path(read_name(fields["urdf"])), read_name(fields["distribution"]))
    return UrdfFile(fields["urdf"].path())


def read_gripper_model(entry: Entry) -> GripperModel:
    fields = entry.mapping(("urdf", "root", "joint", "pads"), ("distribution", "prefix", "travel"))
    pads = tuple(read_name(pad) for pad in fields["pads"].items())
    if len(pads) != 2:
        raise fields["pads"].error("expected the two links that carry the pads")
    return GripperModel(
        read_urdf_file(fields),
        read_name(fields["root"]),
        read_name(fields["joint"]),
        pads,
        read_name(fields["prefix"]) if "prefix" in fields else "",
        tuple(fields["travel"].vector(2).tolist()) if "travel" in fields else (),
    )


def read_robot(urdf: UrdfFile) -> ET.Element:
    """The links, joints and materials, with every mesh that can be found named by its full path."""
    path = urdf.locate().expanduser().absolute()
    text = urdf.text
    try:
        robot = parse_urdf(text)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    robot[:] = [element for element in robot if element.tag in ("link", "joint", "material")]
    for mesh in robot.iter("mesh"):
        if found := resolve_mesh(mesh.get("filename", ""), [*urdf.package_dirs, *path.parents]):
            mesh.set("filename", found.resolve().as_uri())
    return robot


def cut_at_flange(robot: ET.Element, flange: str) -> None:
    """Drop whatever tool the arm's model came with."""
    tool = subtree(robot, flange)[1:]
    robot[:] = [element for element in robot if element not in tool]


def mount_gripper(
    robot: ET.Element, flange: str, X_FM: Array, model: GripperModel, joint: str, travel: tuple[float, float]
) -> None:
    """Add the gripper, driven by `joint`, whose positions when open and when closed are `travel`."""
    parts = subtree(read_robot(model.urdf), model.root)
    rename(parts, lambda name: joint if name == model.joint and not model.travel else model.prefix + name)
    robot.extend(parts)
    root = model.prefix + model.root
    add_joint(robot, f"{root}_mount", "fixed", flange, root, X_FM)
    if model.travel:
        _add_driver_joint(robot, model, joint, travel)


def rename(parts: Sequence[ET.Element], new_name: Callable[[str], str]) -> None:
    """Of links and joints, wherever they are named."""
    for part in parts:
        for element in part.iter():
            for key in ("name",) if element is part else ("link", "joint"):
                if name := element.get(key):
                    element.set(key, new_name(name))


def add_frame(robot: ET.Element, name: str, parent: str, X_PN: Array) -> None:
    ET.SubElement(robot, "link", name=name)
    add_joint(robot, f"{name}_joint", "fixed", parent, name, X_PN)


def _add_driver_joint(robot: ET.Element, model: GripperModel, name: str, travel: tuple[float, float]) -> None:
    """Give the model a joint in the driver's units, which the whole linkage then mimics."""
    scale = (model.travel[1] - model.travel[0]) / (travel[1] - travel[0])
    shift = model.travel[0] - scale * travel[0]
    leader = model.prefix + model.joint
    joints = {joint.get("name", ""): joint for joint in robot.findall("joint")}
    if leader not in joints:
        raise unknown_name("gripper joint", leader, joints)
    ET.SubElement(joints[leader], "mimic", joint=leader)
    for joint in joints.values():
        mimic, limit = joint.find("mimic"), joint.find("limit")
        if mimic is None or mimic.get("joint") != leader:
            continue
        multiplier, offset = float(mimic.get("multiplier", 1)), float(mimic.get("offset", 0))
        mimic.attrib.update(
            joint=name, multiplier=repr(multiplier * scale), offset=repr(multiplier * shift + offset)
        )
        if limit is not None:
            lower, upper = sorted(multiplier * end + offset for end in model.travel)
            limit.attrib.update(lower=repr(lower), upper=repr(upper))
    ET.SubElement(robot, "link", name=f"{name}_link")
    kind = joints[leader].get("type", "revolute")
    driver = add_joint(robot, name, kind, model.prefix + model.root, f"{name}_link", spatial.pose())
    ET.SubElement(driver, "axis", xyz="1 0 0")
    ET.SubElement(
        driver, "limit", lower=repr(min(travel)), upper=repr(max(travel)), effort="50", velocity="2"
    )


def add_joint(robot: ET.Element, name: str, kind: str, parent: str, child: str, X_PC: Array) -> ET.Element:
    with warnings.catch_warnings(action="ignore"):  # at gimbal lock, any of the equal angles will do
        rpy = spatial.rpy_from_rotation(X_PC[:3, :3])
    joint = ET.SubElement(robot, "joint", name=name, type=kind)
    ET.SubElement(joint, "parent", link=parent)
    ET.SubElement(joint, "child", link=child)
    ET.SubElement(joint, "origin", xyz=" ".join(map(str, X_PC[:3, 3])), rpy=" ".join(map(str, rpy)))
    return joint


def subtree(robot: ET.Element, root: str) -> list[ET.Element]:
    """The link `root`, and then every joint and link below it."""
    links = {link.get("name", ""): link for link in robot.findall("link")}
    if root not in links:
        raise unknown_name("link", root, links)
    found = [links.pop(root)]
    for link in (element for element in found if element.tag == "link"):
        for joint in robot.findall("joint"):
            parent, child = joint.find("parent"), joint.find("child")
            is_below = parent is not None and parent.get("link") == link.get("name")
            if is_below and child is not None and child.get("link") in links:
                found += [joint, links.pop(child.attrib["link"])]
    return found
