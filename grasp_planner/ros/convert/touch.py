"""Compliant commands and weights, to and from messages. What comes in is checked."""

import numpy as np
from geometry_msgs.msg import Pose

from grasp_planner import msg, spatial
from grasp_planner.motion import Compliance, Weight
from grasp_planner.ros.convert import standard
from grasp_planner.spatial import Array

_NO_AXES = ["none"]


def compliance_message(compliance: Compliance) -> msg.CompliantCommand:
    """In the base's frame."""
    return msg.CompliantCommand(
        rotation=standard.pose_message(spatial.pose(rotation=np.asarray(compliance.R_BF))).orientation,
        axes=compliance.axes or _NO_AXES,
        wrench=standard.wrench_message(np.asarray(compliance.wrench)),
        twist=standard.twist_message(np.asarray(compliance.twist)),
        point=standard.point_message(np.asarray(compliance.p_TP)),
        stiffness=standard.flat_array(compliance.stiffness),
        max_force=compliance.max_force,
        may_touch=sorted(compliance.may_touch),
    )


def compliance_from_message(message: msg.CompliantCommand, R_BH: Array) -> Compliance:
    """H is the frame that its header names."""
    return Compliance(
        R_BF=R_BH @ standard.pose_from_message(Pose(orientation=message.rotation), "the rotation")[:3, :3],
        axes=() if message.axes == _NO_AXES else tuple(message.axes or Compliance.axes),
        wrench=standard.wrench_from_message(message.wrench),
        twist=standard.twist_from_message(message.twist),
        p_TP=standard.vector_from_message(message.point, "the point"),
        stiffness=list(message.stiffness),
        max_force=message.max_force or Compliance.max_force,
        may_touch=frozenset(message.may_touch),
    )


def weight_message(weight: Weight) -> msg.Weight:
    errors = {"mass_error": weight.mass_error, "center_error": weight.center_error}
    return msg.Weight(mass=weight.mass, center_of_mass=standard.point_message(weight.p_TC), **errors)


def weight_from_message(message: msg.Weight) -> Weight:
    p_TC = standard.vector_from_message(message.center_of_mass)
    return Weight(message.mass, message.mass_error, p_TC, message.center_error)
