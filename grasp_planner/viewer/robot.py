"""A robot on a page, in its collision shapes: what the planner saw of it."""

import contextlib
import itertools
from collections.abc import Mapping, Sequence

import numpy as np

from grasp_planner import spatial
from grasp_planner.errors import InputError
from grasp_planner.robot import Arm
from grasp_planner.robot.collision.bodies import read_surface
from grasp_planner.spatial import Array
from grasp_planner.viewer.page import Page

_COLOR, _SKELETON_COLOR = "#9db7d1", "#33506e"


def draw_robot(
    page: Page, arm: Arm, postures: Sequence[Mapping[str, float]], marked: Sequence[Sequence[str]] = ()
) -> Array:
    """For each frame: the joints' positions, and the names of what is red. Returns where its links go."""
    tree, frames = arm.tree, [arm.tree.poses(posture) for posture in postures]
    X_BR = spatial.invert(tree.poses({})[arm.base_frame])
    X_BL = {link: X_BR @ np.array([poses[link] for poses in frames]) for link in tree.links}
    drawn = set()
    for name in tree.links:
        red = [frame for frame, names in enumerate(marked) if name in names]
        for element in tree.links[name].findall("collision"):
            with contextlib.suppress(InputError):  # the planner has warned of it
                shape, X_LS = read_surface(element, ())
                page.shape("Robot", shape, X_BL[name] @ X_LS, _COLOR, red)
                drawn.add(name)
    chain = [joint.child for joint in tree.chain(arm.base_frame, arm.tool_frame)]
    for link, following in itertools.pairwise([arm.base_frame, *chain, arm.tool_frame]):
        if link in chain and not any(tree.joints_above(each) == tree.joints_above(link) for each in drawn):
            p_LF = (spatial.invert(X_BL[link][0]) @ X_BL[following][0])[:3, 3]
            page.lines(
                "Robot's links that have no shape",
                np.array([[np.zeros(3), p_LF]]),
                _SKELETON_COLOR,
                X_BL[link],
            )
    return np.vstack([X_BL[link][:, :3, 3] for link in (arm.base_frame, *chain, arm.tool_frame)])
