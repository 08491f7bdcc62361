"""A Pinocchio model of a link tree, with one coordinate for each joint.

Pinocchio's own URDF reader refuses joints that lack limits and some mimic joints, and gives a continuous
joint two coordinates. So the model is built here, and mimic joints are a linear map in front of it.
"""

from collections.abc import Collection, Sequence
from xml.etree.ElementTree import Element

import numpy as np
import pinocchio as pin

from grasp_planner import values
from grasp_planner.robot.urdf.tree import LinkTree, attributes, place, read_origin
from grasp_planner.spatial import Array, invert


class TreeModel:
    """Joints not in `moving` stay at zero. The model's world is `base`, with the joints above it at zero."""

    def __init__(self, tree: LinkTree, moving: Collection[str], base: str) -> None:
        self.model = model = pin.Model()
        X_BR = invert(tree.poses({})[base])
        model.gravity.linear = X_BR[:3, :3] @ model.gravity.linear
        # For each link: the index of the joint that carries it, and its pose in that joint's frame.
        self.mounts: dict[str, tuple[int, Array]] = {tree.root: (0, X_BR)}
        self.joints = []
        for joint in tree.walk():
            index, X_JP = self.mounts[joint.parent]
            X_JC = X_JP @ joint.X_PC
            if joint.name in moving:
                slides = joint.kind == "prismatic"
                motion = pin.JointModelPrismaticUnaligned if slides else pin.JointModelRevoluteUnaligned
                index, X_JC = model.addJoint(index, motion(*joint.axis), pin.SE3(X_JC), joint.name), np.eye(4)
                self.joints.append(joint)
            self.mounts[joint.child] = index, X_JC
            with place(f"link '{joint.child}'"):
                model.appendBodyToJoint(index, read_inertia(tree.links[joint.child]), pin.SE3(X_JC))
        self.offsets = np.array([joint.offset for joint in self.joints])

    def coupling(self, leaders: Sequence[str]) -> Array:
        """The model's coordinates are `coupling @ positions of the leaders + offsets`."""
        rows = [[joint.multiplier * (joint.leader == name) for name in leaders] for joint in self.joints]
        return np.array(rows, dtype=float)


def read_inertia(link: Element) -> pin.Inertia:
    inertial = link.find("inertial")
    if inertial is None:
        return pin.Inertia.Zero()
    mass = values.as_number(attributes(inertial, "mass").get("value", 0.0))
    moments = attributes(inertial, "inertia")
    tensor = np.array(
        [[values.as_number(moments.get(f"i{min(a, b)}{max(a, b)}", 0.0)) for a in "xyz"] for b in "xyz"]
    )
    X_LI = read_origin(inertial)
    return pin.Inertia(mass, X_LI[:3, 3].copy(), X_LI[:3, :3] @ tensor @ X_LI[:3, :3].T)
