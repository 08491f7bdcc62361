"""The page of one goal: as it was planned or refused, or as it ran in the simulator."""

from collections.abc import Mapping, Sequence

import numpy as np

from grasp_planner import spatial
from grasp_planner.geometry import Obstacle, PointCloud, Surface
from grasp_planner.pick_place import Attempt, MoveTo, Pick, PickGoal, PickPlanner, Place
from grasp_planner.pick_place.placement.release import landing_of
from grasp_planner.pick_place.routes.grip_force import OBJECT
from grasp_planner.pick_place.routes.keyframes import UP
from grasp_planner.plots import sketch
from grasp_planner.viewer import grasps
from grasp_planner.viewer.motion import MAX_FRAMES, Moment, planned_moments, refused_moments
from grasp_planner.viewer.page import Page
from grasp_planner.viewer.robot import draw_robot

_HIDDEN = np.full((4, 4), np.nan)
_AXES = np.stack([np.zeros((3, 3)), 0.05 * np.eye(3)], axis=1)
_GHOST = "The refused place"
_LEAST_FORCE, _METRES_PER_NEWTON = 1.0, 0.005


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
        places += [spatial.transform_points(X, shape.bounds) for X in poses[:1] if np.isfinite(X).all()]
    places += _draw_goal(page, planner, attempt) if attempt else []
    page.views["Everything"] = grasps.around(np.vstack(places), 0.08)
    if attempt and isinstance(goal := attempt.goal, Pick):
        page.views["The grasps"] = grasps.around(spatial.transform_points(goal.X_WO, goal.shape.bounds), 0.05)
    page.captions = [moment.caption for moment in moments]
    if moments[-1].time > moments[0].time:
        page.times = [moment.time - moments[0].time for moment in moments]
        X_WG = np.array([arm.tool_pose(moment.q) for moment in moments])
        path = X_WG[:, :3, 3]
        page.lines("Path of the hand", np.stack([path[:-1], path[1:]], axis=1), sketch.COLORS["path"])
        _draw_loads(page, moments, X_WG)
        _chart(page, moments)


def _draw_goal(page: Page, planner: PickPlanner, attempt: Attempt) -> list[np.ndarray]:
    """Returns the places that it concerns."""
    goal, plan, held = attempt.goal, attempt.plan, attempt.state.world.held
    if isinstance(goal, Pick) and (found := attempt.grasps or goal.proposal):
        used = plan.grips[0].grasp if plan and plan.grips else None
        grasps.draw_grasps(page, found, planner.gripper, goal.X_WO, used)
    if isinstance(goal, MoveTo) and goal.X_WG is not None:
        page.lines("Goal's pose", _AXES, sketch.COLORS["weight"], goal.X_WG)
        return [goal.X_WG[:3, 3]]
    asked = goal.X_WO if isinstance(goal, Place) else goal.X_WO_placed if isinstance(goal, PickGoal) else None
    shape = goal.shape if isinstance(goal, Pick) else held.shape if held else None
    if shape is None or (X_WO := plan.X_WO_placed if plan else asked) is None:
        return []
    X_WM = X_WO @ spatial.pose(shape.bounds.mean(axis=0))  # a cloud's own frame may be far from it
    page.lines("Goal's pose", _AXES, sketch.COLORS["weight"], X_WM)
    if not plan:
        page.shape(_GHOST, shape, X_WO, sketch.COLORS["place"], opacity=0.4)
        if below := landing_of(planner.context(attempt.state, goal), shape, X_WO):
            foot = np.r_[X_WM[:2, 3], spatial.transform_points(X_WO, shape.hull_points())[:, 2].min()]
            page.lines(_GHOST, sketch.arrow_lines(foot, -below.height * UP), sketch.COLORS["contacts"])
            page.paragraphs.append(
                f"The refused place is {1000 * below.height:.0f} mm above {below.obstacle.name}."
            )
    return [X_WM[:3, 3]]


def _draw_loads(page: Page, moments: Sequence[Moment], X_WG: np.ndarray) -> None:
    """The contacts while they hold, and the force that the arm feels. Both move with the hand."""
    for grip in {id(moment.grip): moment.grip for moment in moments if moment.grip}.values():
        is_held = np.array([moment.grip is grip for moment in moments])[:, None, None]
        grasps.draw_contacts(page, grip.grasp, np.where(is_held, X_WG @ grip.held.X_WO, _HIDDEN))
    arrows = np.full_like(X_WG, np.nan)
    for row, moment in enumerate(moments):
        if moment.wrench is not None and (force := np.linalg.norm(moment.wrench[:3])) > _LEAST_FORCE:
            axes = np.linalg.qr(moment.wrench[:3, None], "complete")[0]
            axes[:, 0] = moment.wrench[:3] / force
            arrows[row] = spatial.pose(X_WG[row, :3, 3], _METRES_PER_NEWTON * force * axes)
    if any(moment.wrench is not None for moment in moments):
        page.lines(
            "Contact force, at 5 mm a newton",
            sketch.arrow_lines(np.zeros(3), np.eye(3)[0]),
            "#7a3db8",
            arrows,
        )


def _chart(page: Page, moments: Sequence[Moment]) -> None:
    required, available = np.array([(m.required_force, m.available_force) for m in moments]).T
    felt = np.array([np.nan if m.wrench is None else np.linalg.norm(m.wrench[:3]) for m in moments])
    curves = {"Required force": required, "Available force": available, "Contact force": felt}
    if not np.isnan(required).all():
        worst = page.worst_frame = int(np.nanargmax(required - available))
        need = f"{required[worst]:.3g} N" if np.isfinite(required[worst]) else "more than any force"
        page.paragraphs.append(
            f"The grip has least to spare at {page.times[worst]:.2f} s, in {moments[worst].caption}: "
            f"the load requires {need}, and {available[worst]:.3g} N is available."
        )
    elif np.isnan(felt).all():
        return
    for name, forces in curves.items():
        if np.isfinite(forces).any():
            page.forces[name] = [round(force, 3) if np.isfinite(force) else None for force in forces.tolist()]


def _object_name(attempt: Attempt) -> str:
    if held := attempt.state.world.held:
        return held.name
    return (attempt.goal.body if isinstance(attempt.goal, Pick) else "") or OBJECT
