"""The page of one goal: as it was planned or refused, or as it ran in the simulator."""

from collections.abc import Mapping, Sequence

import numpy as np

from grasp_planner import spatial
from grasp_planner.geometry import Obstacle, PointCloud, Surface
from grasp_planner.pick_place import Attempt, MoveTo, Pick, PickGoal, PickPlanner, Place
from grasp_planner.pick_place.routes.grip_force import OBJECT
from grasp_planner.plots import sketch
from grasp_planner.viewer import grasps
from grasp_planner.viewer.motion import MAX_FRAMES, Moment, planned_moments, refused_moments
from grasp_planner.viewer.page import Page
from grasp_planner.viewer.robot import draw_robot

_HIDDEN = np.full((4, 4), np.nan)
_AXES = np.stack([np.zeros((3, 3)), 0.05 * np.eye(3)], axis=1)


def draw_attempt(page: Page, planner: PickPlanner, attempt: Attempt) -> None:
    """The plan as it would run, or else why there is none."""
    goal, held = attempt.goal, attempt.state.world.held
    moments = list(
        planned_moments(planner, attempt, attempt.plan) if attempt.plan else refused_moments(planner, attempt)
    )
    shapes = {"": held.shape} if held else {"": goal.shape} if isinstance(goal, Pick) else {}
    obstacles = planner.context(attempt.state, goal).obstacles
    _draw(page, planner, attempt, moments, shapes, obstacles)
    if not attempt.plan and len(moments) > 1:
        page.first_frame = 1
        page.paragraphs.append(
            "The slider shows a posture for each pair that collided, with the pair in red."
        )


def draw_run(
    page: Page,
    planner: PickPlanner,
    attempt: Attempt | None,
    moments: Sequence[Moment],
    objects: Mapping[str, Surface],
    fixtures: Sequence[Obstacle],
) -> None:
    """The true `objects` and `fixtures`, with the clouds and the grasps of the last plan."""
    seen: list[Obstacle] = [*planner.context(attempt.state, attempt.goal).obstacles] if attempt else []
    if attempt and isinstance(attempt.goal, Pick):
        seen.append(Obstacle(OBJECT, attempt.goal.shape, attempt.goal.X_WO))
    clouds = [each for each in seen if isinstance(each.shape, PointCloud)]
    _draw(page, planner, attempt, moments[:: len(moments) // MAX_FRAMES + 1], objects, [*fixtures, *clouds])


def _draw(
    page: Page,
    planner: PickPlanner,
    attempt: Attempt | None,
    moments: Sequence[Moment],
    objects: Mapping[str, Surface],
    obstacles: Sequence[Obstacle],
) -> None:
    arm, marked = planner.arm, [moment.marked for moment in moments]
    postures = [{**m.fingers, **dict(zip(arm.joint_names, m.q, strict=True))} for m in moments]
    places = [draw_robot(page, arm, postures, marked)]
    grasps.draw_obstacles(page, obstacles, marked)
    for name, shape in objects.items():
        poses = np.array([moment.poses.get(name, _HIDDEN) for moment in moments])
        red = [frame for frame, names in enumerate(marked) if attempt and _object_name(attempt) in names]
        page.shape("Object", shape, poses, grasps.OBJECT_COLOR, red)
        places.append(spatial.transform_points(poses[0], shape.bounds))
    places += _draw_goal(page, planner, attempt) if attempt else []
    page.views["Everything"] = grasps.around(np.vstack(places), 0.08)
    if attempt and isinstance(goal := attempt.goal, Pick):
        page.views["The grasps"] = grasps.around(spatial.transform_points(goal.X_WO, goal.shape.bounds), 0.05)
    page.captions = [moment.caption for moment in moments]
    if moments[-1].time > moments[0].time:
        page.times = [moment.time - moments[0].time for moment in moments]
        path = np.array([arm.tool_pose(moment.q)[:3, 3] for moment in moments])
        page.lines("Path of the hand", np.stack([path[:-1], path[1:]], axis=1), sketch.COLORS["path"])
        _chart(page, moments)


def _draw_goal(page: Page, planner: PickPlanner, attempt: Attempt) -> list[np.ndarray]:
    """Returns the places that it concerns."""
    goal, plan, hand = attempt.goal, attempt.plan, planner.gripper
    if isinstance(goal, Pick) and attempt.grasps:
        grasps.draw_grasps(page, attempt.grasps, hand, goal.X_WO)
        if chosen := plan.grasp if plan else next(iter(attempt.grasps.grasps), None):
            grasps.draw_contacts(page, chosen, goal.X_WO)
    X_WT = goal.X_WO if isinstance(goal, Place) else goal.X_WG if isinstance(goal, MoveTo) else None
    if (X_WT := goal.X_WO_placed if isinstance(goal, PickGoal) else X_WT) is None:
        return []
    page.lines("Goal's pose", _AXES, sketch.COLORS["weight"], X_WT)
    return [X_WT[:3, 3]]


def _chart(page: Page, moments: Sequence[Moment]) -> None:
    required, available = np.array([(m.required_force, m.available_force) for m in moments]).T
    if np.isnan(required).all():
        return
    for name, forces in (("Required force", required), ("Available force", available)):
        page.forces[name] = [round(force, 3) if np.isfinite(force) else None for force in forces.tolist()]
    worst = int(np.nanargmax(required - available))
    need = f"{required[worst]:.3g} N" if np.isfinite(required[worst]) else "more than any force"
    page.paragraphs.append(
        f"The grip has least to spare at {page.times[worst]:.2f} s, in {moments[worst].caption}: "
        f"the load requires {need}, and {available[worst]:.3g} N is available."
    )


def _object_name(attempt: Attempt) -> str:
    if held := attempt.state.world.held:
        return held.name
    return (attempt.goal.body if isinstance(attempt.goal, Pick) else "") or OBJECT
