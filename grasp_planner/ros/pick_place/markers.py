"""A plan as RViz markers."""

import numpy as np
from std_msgs.msg import Header
from visualization_msgs.msg import Marker, MarkerArray

from grasp_planner.pick_place import Plan
from grasp_planner.plots import sketch
from grasp_planner.robot import Arm, RobotPreset
from grasp_planner.ros.convert.markers import Drawing

_PATH_WIDTH = 0.0025  # m


def motion_markers(plan: Plan | None, arm: Arm, robot: RobotPreset) -> MarkerArray:
    """The tool's path, the object with its grasp, and the object where it will be put."""
    drawing = Drawing(Header(frame_id=robot.base_frame), np.eye(4))
    if plan is None or not plan.motions:
        return drawing.array
    path = [
        arm.tool_pose(q)[:3, 3]
        for step in plan.motions
        for q in step.trajectory.positions(step.trajectory.times)
    ]
    drawing.add("path", Marker.LINE_STRIP, _PATH_WIDTH, np.array(path))
    for grip in plan.grips[:1]:
        drawing.move_to(grip.held.holding.X_WO_picked)
        drawing.shape("object", grip.held.shape)
        drawing.contacts(grip.grasp.contacts, grip.grasp.contact_wrenches)
        drawing.lines("gripper", sketch.gripper_lines(robot.gripper, grip.grasp.X_OG, grip.posture))
    held = plan.grips[-1].held if plan.grips else plan.start.world.held
    if held and plan.X_WO_placed is not None:
        drawing.move_to(plan.X_WO_placed)
        drawing.shape("place", held.shape)
    return drawing.array
