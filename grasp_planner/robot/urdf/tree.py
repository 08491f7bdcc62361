"""A URDF's links and joints, checked, so that a fault gets a message before Pinocchio sees it."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from xml.etree.ElementTree import Element

import numpy as np

from grasp_planner import spatial, values
from grasp_planner.errors import InputError, unknown_name
from grasp_planner.robot.urdf.text import parse_urdf
from grasp_planner.spatial import Array

MAX_LINKS = 1000
MAX_MOVING_JOINTS, MAX_CHAIN = 300, 100
_LEVEL = 0.9998  # the cosine of about 1°
SINGLE_AXIS = ("revolute", "continuous", "prismatic")
_LIMIT_KEYS = {
    "limit": ("lower", "upper", "velocity", "effort"),
    "position_based_velocity_limits": ("deceleration_limit", "velocity_offset"),  # Franka's
}


@dataclass(frozen=True)
class Joint:
    """Its position is `multiplier` × its leader's + `offset`. Unless it mimics another, it leads itself."""

    name: str
    kind: str
    parent: str
    child: str
    X_PC: Array
    axis: Array
    limit: dict[str, float]
    leader: str
    multiplier: float = 1.0
    offset: float = 0.0


class LinkTree:
    def __init__(self, urdf: str) -> None:
        robot = parse_urdf(urdf)
        self.links = _by_name(robot, "link")
        joints = {name: self._read_joint(name, element) for name, element in _by_name(robot, "joint").items()}
        if sum(joint.kind in SINGLE_AXIS for joint in joints.values()) > MAX_MOVING_JOINTS:
            raise InputError(f"the URDF has more than the limit of {MAX_MOVING_JOINTS} moving joints")
        self.joints = {name: _follow_mimics(joint, joints) for name, joint in joints.items()}
        self.joint_above = {joint.child: joint for joint in self.joints.values()}
        roots = [link for link in self.links if link not in self.joint_above]
        if len(roots) != 1:
            raise InputError(f"a URDF needs one root link, and this has {', '.join(roots[:10]) or 'none'}")
        self.root = roots[0]
        if len(self.joint_above) < len(self.joints) or len(list(self.walk())) < len(self.joints):
            raise InputError("the URDF's joints form a loop; each link needs one path to the root")

    @property
    def tips(self) -> list[str]:
        parents = {joint.parent for joint in self.joints.values()}
        return [link for link in self.links if link not in parents]

    def walk(self) -> Iterator[Joint]:
        """Every joint, depth first from the root."""
        below: dict[str, list[Joint]] = {}
        for joint in self.joints.values():
            below.setdefault(joint.parent, []).append(joint)
        pending = below.get(self.root, [])
        while pending:
            joint = pending.pop()
            yield joint
            pending += below.get(joint.child, [])

    def poses(self, positions: Mapping[str, float]) -> dict[str, Array]:
        """Of every link in the root. A joint is at zero unless it, or the one that it mimics, is given."""
        X_RL = {self.root: np.eye(4)}
        for joint in self.walk():
            X_RL[joint.child] = X_RL[joint.parent] @ joint.X_PC
            if joint.leader in positions:
                step = joint.axis * (joint.multiplier * positions[joint.leader] + joint.offset)
                turn = None if joint.kind == "prismatic" else spatial.rotation_from_rotvec(step)
                X_RL[joint.child] @= spatial.pose(step) if turn is None else spatial.pose(rotation=turn)
        return X_RL

    def level_frame(self, link: str) -> str:
        """That link if its z is up, as the root's is. Else the nearest above it whose z is."""
        poses, parents = self.poses({}), {joint.child: joint.parent for joint in self.joints.values()}
        while link in parents and poses[link][2, 2] < _LEVEL:
            link = parents[link]
        return link

    def joints_above(self, link: str) -> list[str]:
        """The joints that are not fixed, from the root down to `link`."""
        if link not in self.links:
            raise unknown_name("link", link, self.links)
        names = []
        while joint := self.joint_above.get(link):
            if joint.kind != "fixed":
                names.append(joint.name)
            link = joint.parent
        return names[::-1]

    def chain(self, base: str, tool: str) -> list[Joint]:
        """The moving joints from `base` to `tool`."""
        above_base, above_tool = self.joints_above(base), self.joints_above(tool)
        if above_tool[: len(above_base)] != above_base:
            raise InputError(
                f"'{base}' moves with '{above_base[-1]}', which does not carry '{tool}'; "
                "set base_frame to a link that the arm stands on"
            )
        chain = [self.joints[name] for name in above_tool[len(above_base) :]]
        if not chain:
            raise InputError(f"no joint moves between '{base}' and '{tool}'; set base_frame and tool_frame")
        if len(chain) > MAX_CHAIN:
            raise InputError(f"{len(chain)} joints from base to tool are past the limit of {MAX_CHAIN}")
        for joint in chain:
            if joint.kind not in SINGLE_AXIS:
                raise InputError(f"joint '{joint.name}' is {joint.kind}; set base_frame to '{joint.child}'")
        return chain

    def _read_joint(self, name: str, element: Element) -> Joint:
        with place(f"joint '{name}'"):
            kinds = (*SINGLE_AXIS, "fixed", "floating", "planar")
            kind = values.as_choice(element.get("type", ""), kinds, "type")
            parent, child = (attributes(element, tag).get("link", "") for tag in ("parent", "child"))
            for link in (parent, child):
                if link not in self.links:
                    raise unknown_name("link", link, self.links)
            if kind not in SINGLE_AXIS:
                return Joint(name, kind, parent, child, read_origin(element), np.zeros(3), {}, name)
            axis = spatial.as_unit(read_numbers(attributes(element, "axis").get("xyz", "1 0 0")), 3, "axis")
            limit = {
                key: values.as_number(text, allow_infinite=True)
                for tag, keys in _LIMIT_KEYS.items()
                for key, text in attributes(element, tag).items()
                if key in keys
            }
            soft = attributes(element, "safety_controller")
            lower, upper = (
                values.as_number(soft.get(f"soft_{key}_limit", unbounded), allow_infinite=True)
                for key, unbounded in (("lower", -math.inf), ("upper", math.inf))
            )
            if soft and kind != "continuous" and lower < upper:  # exporters write two zeros for "not set"
                limit["lower"] = max(limit.get("lower", 0.0), lower)
                limit["upper"] = min(limit.get("upper", 0.0), upper)
            mimic = attributes(element, "mimic")
            multiplier = values.as_number(mimic.get("multiplier", 1.0))
            offset = values.as_number(mimic.get("offset", 0.0))
            leader = mimic.get("joint", name)
            return Joint(
                name, kind, parent, child, read_origin(element), axis, limit, leader, multiplier, offset
            )


@contextmanager
def place(where: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"URDF {where}: {error}") from None


def attributes(element: Element, tag: str) -> dict[str, str]:
    child = element.find(tag)
    return {} if child is None else child.attrib


def read_numbers(text: str) -> list[float]:
    return [values.as_number(word) for word in text.split()]


def read_origin(element: Element) -> Array:
    origin = attributes(element, "origin")
    position = spatial.as_array(read_numbers(origin.get("xyz", "0 0 0")), (3,), "origin xyz")
    return spatial.pose(position, spatial.rotation_from_rpy(read_numbers(origin.get("rpy", "0 0 0"))))


def _by_name(robot: Element, tag: str) -> dict[str, Element]:
    found: dict[str, Element] = {}
    for element in robot.findall(tag):
        name = element.get("name", "")
        if not name or name in found:
            raise InputError(f"each <{tag}> of a URDF needs a name of its own, got '{name}'")
        found[name] = element
    if len(found) > MAX_LINKS:
        raise InputError(f"the URDF has more than the limit of {MAX_LINKS} {tag}s")
    return found


def _follow_mimics(joint: Joint, joints: dict[str, Joint]) -> Joint:
    """Restate a mimic of a mimic in terms of the joint that is really driven."""
    for _ in joints:
        leader = joints.get(joint.leader)
        if leader is None or (leader is not joint and leader.kind not in SINGLE_AXIS):
            raise InputError(f"URDF joint '{joint.name}' mimics '{joint.leader}', which is no moving joint")
        if leader.leader == leader.name:
            return joint
        joint = replace(
            joint,
            leader=leader.leader,
            multiplier=joint.multiplier * leader.multiplier,
            offset=joint.multiplier * leader.offset + joint.offset,
        )
    raise InputError(f"URDF joint '{joint.name}' is in a loop of mimic joints")
