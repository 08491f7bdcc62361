"""Grasps on a surface, for any hand: search, choose, check the arm's reach, and rank by robustness."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import ConvexHull

from grasp_planner import mechanics, spatial
from grasp_planner.geometry import Box, Obstacle, PointCloud, Surface, check_object_size
from grasp_planner.geometry.proximity.probe import Probe
from grasp_planner.grasping.candidates import Fitter
from grasp_planner.grasping.fingers.search import FingerSearch
from grasp_planner.grasping.grasp import Grasp, GraspPlan, Rejection, deciding_rejection
from grasp_planner.grasping.jaw.on_surface import JawFitter
from grasp_planner.grasping.mass import max_mass
from grasp_planner.grasping.options import PlanOptions
from grasp_planner.grasping.quality import finish
from grasp_planner.grasping.rejections import Tally
from grasp_planner.grasping.search import search
from grasp_planner.grasping.selection import Reachable, ReachCheck, select
from grasp_planner.grasping.suction.on_surface import CupFitter
from grasp_planner.grasping.workspace import GraspSpace
from grasp_planner.robot.hands import FingerHand, Hand

FITTERS: dict[str, type[Fitter]] = {"parallel_jaw": JawFitter, "suction_cup": CupFitter}

_NEARLY = 0.9  # of the opening: the pads need a margin
_FEWEST_TRIED = 8  # grasps get their robustness, so that even the only one returned was chosen by it


def plan_grasps(
    surface: Surface,
    gripper: Hand,
    mass: float,
    X_WO: ArrayLike | None = None,
    obstacles: Sequence[Obstacle] = (),
    options: PlanOptions | None = None,
    reachable: Reachable | None = None,
    *,
    center_of_mass: ArrayLike | None = None,
) -> GraspPlan:
    """The world's z is up. `reachable(X_WG)` says whether the arm can put the grasp frame there.

    `center_of_mass` is in the object's frame, and is the surface's own when not given.
    """
    space, warnings = grasp_space(surface, gripper, mass, X_WO, obstacles, options, center_of_mass)
    if not len(space.blocks.points):
        return GraspPlan([], {Rejection.NO_CONTACT.value: 1}, warnings + _size_warnings(space, []), 1)

    if isinstance(gripper, FingerHand):
        fingers = FingerSearch(space, gripper, reachable)
        grasps, rejected, own_warnings = fingers.grasps(), fingers.rejected, []
        tried = rejected.total() + len(grasps)
    else:
        fitter, rejected = FITTERS[gripper.kind](space, gripper), Tally()
        found = search(fitter, rejected)
        tried, count = rejected.total() + len(found.frames), max(space.options.max_grasps, _FEWEST_TRIED)
        grasps = finish(fitter, select(found, count, ReachCheck(reachable, rejected, space.X_WL)))
        grasps = sorted(grasps, key=lambda grasp: -grasp.quality)[: space.options.max_grasps]
        own_warnings = fitter.warnings(grasps)
    examples = rejected.examples(spatial.pose(space.p_OL))
    warnings += _size_warnings(space, grasps) + own_warnings
    miss = "" if grasps else _nearest_miss(space, surface, rejected)
    return GraspPlan(grasps, rejected.counts(), warnings, tried, examples=examples, nearest_miss=miss)


def warm_up(gripper: Hand) -> None:
    """Compile the kernels, or load them from the disk's cache, so that the first real plan is quick."""
    mechanics.warm_up()
    speck = Obstacle("speck", Box([0.001] * 3))
    plan_grasps(Box([0.05] * 3), gripper, 0.1, obstacles=[speck], options=PlanOptions(search_points=12))
    Probe(PointCloud(np.eye(3)), [speck]).distances(np.eye(4))


def grasp_space(
    surface: Surface,
    gripper: Hand,
    mass: float,
    X_WO: ArrayLike | None,
    obstacles: Sequence[Obstacle],
    options: PlanOptions | None,
    center_of_mass: ArrayLike | None,
) -> tuple[GraspSpace, list[str]]:
    """Of the surface without its stray points, and any warning of those."""
    X_WO, warnings = np.eye(4) if X_WO is None else spatial.as_pose(X_WO, "the object's pose"), []
    if isinstance(surface, PointCloud):
        count, surface = len(surface.points), (cloud := surface.without_strays())
        if strays := count - len(cloud.points):
            warnings.append(f"ignored {strays:,} stray points, far from the rest of the cloud")
    check_object_size(surface)
    space = GraspSpace(surface, gripper, mass, X_WO, obstacles, options or PlanOptions(), center_of_mass)
    return space, warnings


def _nearest_miss(space: GraspSpace, surface: Surface, rejected: Tally) -> str:
    last = deciding_rejection(counts) if (counts := rejected.counts()) else None
    if last == Rejection.TOO_HEAVY:
        mass, force, limit = space.load.mass, rejected.least_force, space.options.force_limit(space.hand)
        most = max_mass(mass, force, limit)
        return (
            f"{mass:.3g} kg needs a grip of {force:.3g} N, but the limit of {limit:g} N holds {most:.3g} kg"
        )
    if last == Rejection.TOO_THIN and isinstance(space.hand, FingerHand):
        height, tips = 1000 * space.thickness, 2000 * space.hand.model.tip_radius
        return f"it is {height:.0f} mm high, which is too low for fingertips {tips:.0f} mm across"
    if last == Rejection.TOO_WIDE:
        points = surface.hull_points()[:: len(surface.hull_points()) // 500 + 1]
        normals = ConvexHull(points, qhull_options="QJ").equations[:, :3] if len(points) > 3 else np.eye(3)
        width, opening = 1000 * np.ptp(points @ normals.T, axis=0).min(), 1000 * space.hand.max_opening
        if width > _NEARLY * opening:
            return f"it is {width:.0f} mm wide at its narrowest, and the hand opens to {opening:.0f} mm"
    return ""


def _size_warnings(space: GraspSpace, grasps: list[Grasp]) -> list[str]:
    size, warnings = space.size, []
    if size < 0.002:
        warnings.append(f"the object is only {size * 1000:.2g} mm long; check --units")
    elif size > 0.5 and not grasps:
        hint = "; if it shows a whole table, pass --tabletop" if space.is_cloud else ""
        warnings.append(f"the object is {size:.3g} m long; if its file is not in metres, pass --units{hint}")
    return warnings
