"""Parallel-jaw grasps on a surface: search, check the forces, choose, and check the arm's reach."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from grasp_planner import mechanics, spatial
from grasp_planner.geometry import Box, Obstacle, PointCloud, Surface, check_object_size
from grasp_planner.geometry.proximity.probe import Probe
from grasp_planner.grasping.grasp import HALF_TURN, Grasp, GraspPlan, Rejection
from grasp_planner.grasping.jaw.candidates import Candidates
from grasp_planner.grasping.jaw.forces import Weighing
from grasp_planner.grasping.jaw.ranking import DiverseOrder, force_costs
from grasp_planner.grasping.jaw.search import Search
from grasp_planner.grasping.jaw.workspace import Workspace
from grasp_planner.grasping.options import PlanOptions
from grasp_planner.robot.hands.jaw import Gripper
from grasp_planner.spatial import Array

Reachable = Callable[[Array], bool]

_MAX_UNREACHABLE = 150  # grasps: failing IK is slow, and by then the object is out of reach


def plan_grasps(
    surface: Surface,
    gripper: Gripper,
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
    surface, space, warnings = prepare(surface, gripper, X_WO, obstacles, options or PlanOptions())
    weighing = Weighing(space, surface, mass, center_of_mass)
    if not len(space.blocks.points):
        return GraspPlan([], {Rejection.NO_CONTACT.value: 1}, warnings + _warnings(surface, space, []), 1)

    search = Search(space, weighing.load.center_of_mass, weighing.friction)
    found, costs = search.run()
    costs = costs + _force_costs(weighing.required_forces(found), weighing.max_force, search.rejected)
    rows, turned = _choose(space, found, costs, reachable, search.rejected)
    grasps = weighing.grasps(found.take(np.array(rows, np.intp)), costs[rows])
    grasps = [grasp.twin() if turn else grasp for grasp, turn in zip(grasps, turned, strict=True)]
    grasps.sort(key=lambda grasp: -grasp.quality)
    rejected = {reason.value: search.rejected[reason] for reason in Rejection if search.rejected[reason]}
    return GraspPlan(grasps, rejected, warnings + _warnings(surface, space, grasps), search.tried)


def warm_up(gripper: Gripper) -> None:
    """Compile the kernels, or load them from the disk's cache, so that the first real plan is quick."""
    mechanics.warm_up()
    speck = Obstacle("speck", Box([0.001] * 3))
    plan_grasps(Box([0.01] * 3), gripper, 0.1, obstacles=[speck], options=PlanOptions(search_points=12))
    Probe(PointCloud(np.eye(3)), [speck]).distances(np.eye(4))


def prepare(
    surface: Surface,
    gripper: Gripper,
    X_WO: ArrayLike | None,
    obstacles: Sequence[Obstacle],
    options: PlanOptions,
) -> tuple[Surface, Workspace, list[str]]:
    """The surface without stray points, its workspace, and any warning of those points."""
    X_WO, warnings = np.eye(4) if X_WO is None else spatial.as_pose(X_WO, "the object's pose"), []
    if isinstance(surface, PointCloud):
        count, surface = len(surface.points), (cloud := surface.without_strays())
        if strays := count - len(cloud.points):
            warnings.append(f"ignored {strays:,} stray points, far from the rest of the cloud")
    check_object_size(surface)
    return surface, Workspace(surface, gripper, X_WO, obstacles, options), warnings


def _force_costs(forces: Array, max_force: float, rejected: Counter[str]) -> Array:
    """The cost of each candidate's required force, which is infinite if it cannot hold."""
    rejected[Rejection.SLIPS] += int(np.isinf(forces).sum())
    rejected[Rejection.SOLVER_FAILED] += int(np.isnan(forces).sum())
    rejected[Rejection.TOO_HEAVY] += int((np.isfinite(forces) & (forces > max_force)).sum())
    return np.where(forces <= max_force, force_costs(forces, max_force), np.inf)


def _choose(
    space: Workspace, found: Candidates, costs: Array, reachable: Reachable | None, rejected: Counter[str]
) -> tuple[list[int], list[bool]]:
    """The rows to return, and for each whether only its half-turn twin is within reach."""
    order, turned = DiverseOrder(found.frames, costs), set()
    rows: list[int] = []
    while len(rows) < space.options.max_grasps and rejected[Rejection.UNREACHABLE] < _MAX_UNREACHABLE:
        if (row := order.pop()) is None:
            break
        X_WG = space.X_WL @ found.frames[row]
        if reachable is not None and not reachable(X_WG):
            if not reachable(X_WG @ HALF_TURN):
                rejected[Rejection.UNREACHABLE] += 1
                order.drop_alike(row)
                continue
            turned.add(row)
        order.accept(row)
        rows.append(row)
    return rows, [row in turned for row in rows]


def _warnings(surface: Surface, space: Workspace, grasps: list[Grasp]) -> list[str]:
    size, warnings = surface.extents.max(), []
    if size < 0.002:
        warnings.append(f"the object is only {size * 1000:.2g} mm long; check --units")
    elif size > 0.5 and not grasps:
        hint = "; if it shows a whole table, pass --tabletop" if space.is_cloud else ""
        warnings.append(f"the object is {size:.3g} m long; if its file is not in metres, pass --units{hint}")
    if space.is_cloud and grasps and grasps[0].width < 2 * space.spacing:
        warnings.append("the best grasp pinches a single layer of points, and assumes that it is a thin wall")
    if space.spacing > min(space.gripper.pad_size) / 3:
        warnings.append(
            f"the surface is known only every {space.spacing * 1000:.0f} mm, so the grasps are rough"
        )
    return warnings
