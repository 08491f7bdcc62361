"""Where an arm starts and ends, and which way its tool points, where its description does not say."""

import re

import numpy as np

from grasp_planner import spatial
from grasp_planner.robot.urdf.tree import Joint, LinkTree
from grasp_planner.spatial import Array

# The roll, pitch and yaw that turn a mount's z onto each axis of the flange.
TOOL_AXES = {
    "z": (0, 0, 0),
    "-z": (np.pi, 0, 0),
    "x": (0, np.pi / 2, 0),
    "-x": (0, -np.pi / 2, 0),
    "y": (-np.pi / 2, 0, 0),
    "-y": (np.pi / 2, 0, 0),
}
_Z_OUTWARD = ("tool0", "link8", "end_effector_link", "link_ee", "link_eef")  # by their makers' convention
_FLANGE_ENDINGS = (*_Z_OUTWARD, "end_effector", "flange")
_LEAST_ARM, _MOST_FINGER = 4, 2  # moving joints
_APART = 0.005  # m
_ALIGNED = np.cos(np.radians(25))
_BESIDE = 0.03  # m: a tool frame lies this near the wrist's axis, and at least this far past a jaw's pivot


def guess_flange(tree: LinkTree) -> str:
    """Follow the longest chain up to its fingers, and prefer a flange's usual name there."""
    above = {link: tuple(tree.joints_above(link)) for link in tree.links}
    driven = [joints for joints in above.values() if all(tree.joints[j].leader == j for j in joints[-1:])]
    longest = max(driven, key=len)
    for depth in range(_LEAST_ARM, len(longest)):
        branches = {
            joints[depth] for joints in above.values() if joints[:depth] == longest[:depth] and joints[depth:]
        }
        if len(branches) > 1 and len(longest) - depth <= _MOST_FINGER:
            longest = longest[:depth]
            break
    return flange_before(tree, tree.joints[longest[-1]].child) if longest else tree.root


def flange_before(tree: LinkTree, tip: str) -> str:
    """The flange of the arm that ends at `tip`, which may be a jaw or a point between fingers."""
    joints = [tree.joints[name] for name in tree.joints_above(tip)]
    if len(joints) > _LEAST_ARM and _is_jaw(tree, *joints[-2:]):
        joints.pop()
    last = joints[-1]
    carried = [last.child, *links_below(tree, last.child)]
    links = [link for link in carried if tree.joints_above(link)[-1] == last.name]
    usual = (link for ending in _FLANGE_ENDINGS for link in links if link.lower().endswith(ending))
    return next(usual, tip if links == carried else last.child)


def other_arms(tree: LinkTree, first: Joint) -> list[str]:
    """The first joint of each other chain that is long enough to be an arm."""
    chains = (tree.joints_above(link) for link in tree.links)
    return list(
        {joints[0]: None for joints in chains if len(joints) >= _LEAST_ARM and joints[0] != first.name}
    )


def guess_base(tree: LinkTree, first: Joint) -> str:
    return "base_link" if "base_link" in tree.links and not tree.joints_above("base_link") else first.parent


def guess_tool_axis(tree: LinkTree, chain: list[Joint], flange: str) -> str | None:
    """The key of `TOOL_AXES` that points away from the wrist, or None if the description does not tell."""
    if flange.lower().endswith("tool0"):
        return "z"
    last = chain[-1]
    X_FL = pose_between(tree, flange, last.child)
    axis, p_FL = X_FL[:3, :3] @ last.axis, X_FL[:3, 3]
    beyond = [pose_between(tree, flange, link)[:3, 3] for link in links_below(tree, flange)]
    wrist = [pose_between(tree, flange, joint.child)[:3, 3] for joint in chain[-2:-4:-1]]
    # From the last joint to the flange, or on to what that carries; or else to that joint, along its axis.
    for lead in (
        -p_FL,
        np.mean(beyond or [p_FL], axis=0) - p_FL,
        *(axis * (axis @ (p_FL - p)) for p in wrist),
    ):
        if (length := np.linalg.norm(lead)) > _APART:
            for name, rpy in TOOL_AXES.items():
                if spatial.rotation_from_rpy(rpy)[:, 2] @ lead > _ALIGNED * length:
                    return name
    return "z" if flange.lower().endswith(_Z_OUTWARD) else None


def pose_between(tree: LinkTree, frame: str, link: str) -> Array:
    """Of `link` in `frame`, with every joint at zero."""
    poses = tree.poses({})
    return spatial.invert(poses[frame]) @ poses[link]


def links_below(tree: LinkTree, link: str) -> list[str]:
    found = [link]
    for joint in tree.walk():
        if joint.parent in found:
            found.append(joint.child)
    return found[1:]


def _is_jaw(tree: LinkTree, wrist: Joint, last: Joint) -> bool:
    """It is named as one; or the tool's frame does not move with it, and lies beyond it on the wrist."""
    if any(link.lower().endswith(_FLANGE_ENDINGS) for link in (last.child, *links_below(tree, last.child))):
        return False
    if re.search("roll|pitch|yaw|rot|wrist|flex", last.name, re.IGNORECASE):
        return False
    if re.search("grip|jaw|finger|claw", last.name, re.IGNORECASE) or re.search("(?i)jaw|finger", last.child):
        return True
    pivot = pose_between(tree, wrist.child, last.child)[:3, 3] @ wrist.axis
    for link in links_below(tree, wrist.child):
        p = pose_between(tree, wrist.child, link)[:3, 3]
        is_past = np.sign(pivot) * (p @ wrist.axis - pivot) > _BESIDE
        is_on_wrist = tree.joints_above(link)[-1] == wrist.name
        if is_on_wrist and is_past and np.linalg.norm(np.cross(p, wrist.axis)) < _BESIDE:
            return True
    return False
