"""Whether a gripper's file agrees with its own model, and with the gripper in an arm's description."""

import xml.etree.ElementTree as ET

import numpy as np

from grasp_planner import spatial
from grasp_planner.errors import InputError, unknown_name
from grasp_planner.robot.checkup.frames import links_below, pose_between
from grasp_planner.robot.collision.bodies import read_surface
from grasp_planner.robot.hands import Gripper
from grasp_planner.robot.urdf.description import GripperModel, read_robot
from grasp_planner.robot.urdf.tree import SINGLE_AXIS, Joint, LinkTree
from grasp_planner.spatial import Array

_TOLERANCE = 0.003  # m


def disagreements(gripper: Gripper) -> list[str]:
    """The planner goes by the file's numbers, and the simulator and the collision checks by the model."""
    if (model := gripper.model) is None:
        return []
    tree, faults = _tree(model), []
    ends = gripper.joint_position(gripper.max_opening), gripper.joint_position(float(gripper.stroke[0, 1]))
    for state, width, q in zip(
        ("open", "closed"), gripper.stroke[[-1, 0], 1], model.travel or ends, strict=True
    ):
        points = _points(tree, model, q, spatial.invert(gripper.X_MG))
        if not all(len(points.get(pad, ())) for pad in model.pads):
            raise InputError(f"the gripper's pads, {' and '.join(model.pads)}, need a <collision> each")
        left, right = sorted((points[pad] for pad in model.pads), key=lambda p: p[:, 1].mean())
        gap = right[:, 1].min() - left[:, 1].max()
        if abs(gap - width) > _TOLERANCE:
            faults.append(f"{state}, its pads are {_mm(gap)} apart along y, and 'stroke' says {_mm(width)}")
        tip, stated = right[:, 2].max(), float(gripper.pad_advance(width)) + gripper.pad_size[1] / 2
        if abs(tip - stated) > _TOLERANCE:
            faults.append(
                f"{state}, its fingers end at z = {_mm(tip)}, and 'grasp_frame' and 'pad' say {_mm(stated)}"
            )
        low, high = gripper.boxes(width).transpose(1, 0, 2)[:, :, None]
        outside = {
            link: np.maximum(low - p, p - high).max(axis=2).min(axis=0).max() for link, p in points.items()
        }
        if outside[worst := max(outside, key=outside.__getitem__)] > _TOLERANCE:
            faults.append(f"{state}, its link '{worst}' is {_mm(outside[worst])} outside its 'boxes'")
    return faults


def finger_joints(tree: LinkTree, flange: str) -> list[Joint]:
    below = (tree.joint_above[link] for link in links_below(tree, flange))
    return [joint for joint in below if joint.kind in SINGLE_AXIS and joint.leader == joint.name]


def find_mounted(gripper: Gripper, tree: LinkTree, flange: str) -> tuple[str, Array] | None:
    """If the description has this very gripper: the name of its joint there, and its pose in the flange."""
    if not (gripper.model and (fingers := finger_joints(tree, flange))):
        return None
    own = _tree(gripper.model)
    driven = own.joints[gripper.model.joint]
    for joint in fingers:
        if np.allclose(np.r_[joint.X_PC.flat, joint.axis], np.r_[driven.X_PC.flat, driven.axis], atol=1e-3):
            X_PM = pose_between(own, driven.parent, gripper.model.root)
            return joint.name, pose_between(tree, flange, joint.parent) @ X_PM
    return None


def _tree(model: GripperModel) -> LinkTree:
    tree = LinkTree(ET.tostring(read_robot(model.urdf), encoding="unicode"))
    if model.joint not in tree.joints:
        raise unknown_name("gripper joint", model.joint, tree.joints)
    if model.root not in tree.links:
        raise unknown_name("gripper link", model.root, tree.links)
    return tree


def _points(tree: LinkTree, model: GripperModel, q: float, X_GM: Array) -> dict[str, Array]:
    """The corners of each link's collision shapes, in the grasp frame."""
    poses, points = tree.poses({model.joint: q}), {}
    for link in (model.root, *links_below(tree, model.root)):
        X_GL, parts = X_GM @ spatial.invert(poses[model.root]) @ poses[link], []
        for element in tree.links[link].findall("collision"):
            shape, X_LS = read_surface(element, ())
            parts.append(spatial.transform_points(X_GL @ X_LS, shape.hull_points()))
        if parts:
            points[link] = np.vstack(parts)
    return points


def _mm(length: float) -> str:
    return f"{1000 * length:.0f} mm"
