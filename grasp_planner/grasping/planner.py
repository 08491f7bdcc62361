"""Parallel-jaw grasps on a surface: search, check the forces, choose, and check the arm's reach."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from grasp_planner import mechanics, spatial
from grasp_planner.geometry import Box, Obstacle, PointCloud, Surface, check_object_size
from grasp_planner.grasping.grasp import HALF_TURN, Grasp, GraspPlan, Rejection
from grasp_planner.grasping.jaw.candidates import Candidates
from grasp_planner.grasping.jaw.ranking import DiverseOrder, force_costs, robustness_costs
from grasp_planner.grasping.jaw.search import Search
from grasp_planner.grasping.jaw.workspace import Workspace
from grasp_planner.grasping.options import PlanOptions
from grasp_planner.robot.hands.jaw import Gripper
from grasp_planner.spatial import Array

Reachable = Callable[[Array], bool]

_NOISY_TRIALS = 24
_CLOUD_CENTER_NOISE = 0.008  # m; a hull's centroid is a rough guess at the centre of mass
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
    options = options or PlanOptions()
    X_WO = np.eye(4) if X_WO is None else spatial.as_pose(X_WO, "the object's pose")
    surface, warnings = _cleaned(surface)
    check_object_size(surface)
    center = surface.center_of_mass if center_of_mass is None else center_of_mass
    p_OM = spatial.as_array(center, (3,), "center_of_mass")
    load = mechanics.Load(mass, np.round(p_OM - surface.bounds.mean(axis=0), 7), X_WO[:3, :3])
    friction = gripper.pad_friction if options.friction is None else options.friction
    max_force = min(gripper.max_force, options.max_force or np.inf)
    space = Workspace(surface, gripper, X_WO, obstacles, options)
    if not len(space.blocks.points):
        return GraspPlan([], {Rejection.NO_CONTACT.value: 1}, warnings + _warnings(surface, space, []), 1)

    search = Search(space, load.center_of_mass, friction)
    found, costs = search.run()
    costs = costs + _check_forces(found, load, friction, max_force, search.rejected)
    rows, turned = _choose(space, found, costs, reachable, search.rejected)
    grasps = (
        _finish(space, found.take(np.array(rows)), costs[rows], load, friction, max_force) if rows else []
    )
    grasps = [grasp.twin() if turn else grasp for grasp, turn in zip(grasps, turned, strict=True)]
    grasps.sort(key=lambda grasp: -grasp.quality)
    rejected = {reason.value: search.rejected[reason] for reason in Rejection if search.rejected[reason]}
    return GraspPlan(grasps, rejected, warnings + _warnings(surface, space, grasps), search.tried)


def warm_up(gripper: Gripper) -> None:
    """Compile the kernels, or load them from the disk's cache, so that the first real plan is quick."""
    mechanics.warm_up()
    speck = Obstacle("speck", Box([0.001] * 3))
    plan_grasps(Box([0.01] * 3), gripper, 0.1, obstacles=[speck], options=PlanOptions(search_points=12))


def _cleaned(surface: Surface) -> tuple[Surface, list[str]]:
    if not isinstance(surface, PointCloud):
        return surface, []
    cloud = surface.without_strays()
    strays = len(surface.points) - len(cloud.points)
    return cloud, [f"ignored {strays:,} stray points, far from the rest of the cloud"] if strays else []


def _pad_contacts(found: Candidates, friction: float) -> mechanics.GraspBatch:
    R_GL, origins = found.frames[:, :3, :3].transpose(0, 2, 1), found.frames[:, None, :3, 3]
    vertices = found.patches.vertices().reshape(-1, 8, 3) @ R_GL + origins
    return mechanics.GraspBatch(
        vertices, found.patches.normals() @ R_GL, 2, "planar", friction, vertex_counts=4
    )


def _check_forces(
    found: Candidates, load: mechanics.Load, friction: float, max_force: float, rejected: Counter[str]
) -> Array:
    """The cost of each candidate's required force, which is infinite if it cannot hold."""
    if not len(found.frames):
        return np.empty(0)
    batch = _pad_contacts(found, friction)
    forces = mechanics.solve_equilibria(batch, load.cases(), load.center_of_mass).required_force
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


def _finish(
    space: Workspace,
    chosen: Candidates,
    costs: Array,
    load: mechanics.Load,
    friction: float,
    max_force: float,
) -> list[Grasp]:
    batch = _pad_contacts(chosen, friction)
    held = mechanics.solve_equilibria(batch, load.cases(), load.center_of_mass)
    guessed = {"center_of_mass_noise": _CLOUD_CENTER_NOISE} if space.is_cloud else {}
    noise = mechanics.Uncertainty(samples=_NOISY_TRIALS, seed=space.options.seed, **guessed)
    limit = mechanics.ScoreOptions(max_normal_force=max_force)
    robustness = mechanics.estimate_robustness(batch, load, limit, noise, with_epsilon=False).hold_probability
    robustness = np.nan_to_num(robustness)
    costs = np.round(costs + robustness_costs(robustness), 6)
    in_object = batch.changed(points=batch.points + space.p_OL)
    return [
        Grasp(
            X_OG=spatial.pose(space.p_OL) @ chosen.frames[i],
            width=float(chosen.patches.width[i]),
            opening=float(chosen.openings[i]),
            contacts=in_object.contacts(i),
            contact_wrenches=held.contact_wrenches[2 * i : 2 * i + 2],
            required_force=float(held.required_force[i]),
            robustness=float(robustness[i]),
            quality=float(np.exp(-costs[i] / 2)),
        )
        for i in range(len(costs))
    ]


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
