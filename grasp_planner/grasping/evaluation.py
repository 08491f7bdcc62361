"""Check grasps from elsewhere as the planner checks its own: contact, collision, force and reach."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from grasp_planner import spatial
from grasp_planner.errors import InputError
from grasp_planner.geometry import Obstacle, Surface
from grasp_planner.grasping.grasp import HALF_TURN, Grasp, GraspCheck, HandPose, Rejection
from grasp_planner.grasping.jaw.candidates import FITS, Candidates, close_at
from grasp_planner.grasping.jaw.forces import Weighing
from grasp_planner.grasping.jaw.ranking import force_costs, geometric_costs
from grasp_planner.grasping.jaw.workspace import Workspace
from grasp_planner.grasping.options import PlanOptions
from grasp_planner.grasping.planner import Reachable, prepare
from grasp_planner.mechanics import Candidate
from grasp_planner.robot.hands.jaw import Gripper
from grasp_planner.spatial import Array

MAX_GRASPS = 2000
_FARTHEST = 100.0  # m from the object
_TURNS = np.radians([0, 30, -30, 60, -60, 90, -90, 135, -135, 180])  # of the hand about a pair of contacts
_BACK_OFFS = (0.0, 0.4)  # of a pad's length: its middle on the contacts, or nearly its tip

GivenGrasp = Grasp | HandPose | Candidate


class _Try(NamedTuple):
    given: int
    X_OG: Array
    opening: float


def evaluate_grasps(
    surface: Surface,
    gripper: Gripper,
    mass: float,
    grasps: Sequence[GivenGrasp],
    X_WO: ArrayLike | None = None,
    obstacles: Sequence[Obstacle] = (),
    options: PlanOptions | None = None,
    reachable: Reachable | None = None,
    *,
    center_of_mass: ArrayLike | None = None,
) -> list[GraspCheck]:
    """A verdict on each of `grasps`, which are in the object's frame. The rest is as for `plan_grasps`.

    The hand is centred between the two faces that its pads meet, and is otherwise left as it was given.
    For a `Candidate` of two contacts, it is turned about them from the approach axis until it fits.
    Raises `InputError` for a pose that is not rigid, or for more than `MAX_GRASPS`.
    """
    if len(grasps) > MAX_GRASPS:
        raise InputError(f"{len(grasps):,} grasps are past the limit of {MAX_GRASPS:,}")
    surface, space, _ = prepare(surface, gripper, X_WO, obstacles, options or PlanOptions())
    weighing = Weighing(space, surface, mass, center_of_mass)
    tries = [
        one for index, grasp in enumerate(grasps) for one in _tries(index, grasp, gripper, space.cone_axis)
    ]
    checks = [GraspCheck(None, Rejection.NOT_A_PAIR)] * len(grasps)
    if not tries:
        return checks
    frames = spatial.pose(-space.p_OL) @ np.array([one.X_OG for one in tries])
    found, rejections = close_at(space, frames, np.array([one.opening for one in tries]), weighing.friction)

    closed = np.flatnonzero([rejection is None for rejection in rejections])
    forces = np.full(len(tries), np.inf)
    forces[closed] = weighing.required_forces(found.take(closed))
    best: dict[int, int] = {}  # of each grasp's tries: the first that holds, else the first that got farthest
    for row in range(len(tries)):
        if rejections[row] is None and not forces[row] <= weighing.max_force:
            rejections[row] = _force_rejection(forces[row])
        if _stage(rejections[row]) > _stage(rejections[best.setdefault(tries[row].given, row)]):
            best[tries[row].given] = row

    weighed = np.array([row for row in best.values() if np.isfinite(forces[row])], np.intp)
    finished = dict(zip(weighed, _finish(space, weighing, found.take(weighed), forces[weighed]), strict=True))
    for given, row in best.items():
        grasp, rejection, X_WG = finished.get(row), rejections[row], space.X_WL @ found.frames[row]
        if grasp and not rejection and reachable and not reachable(X_WG):
            grasp, rejection = (
                (grasp.twin(), None) if reachable(X_WG @ HALF_TURN) else (grasp, Rejection.UNREACHABLE)
            )
        checks[given] = GraspCheck(grasp, rejection)
    return checks


def _finish(space: Workspace, weighing: Weighing, found: Candidates, forces: Array) -> list[Grasp]:
    if not len(forces):
        return []
    costs = geometric_costs(space, found, weighing.load.center_of_mass, weighing.friction)
    return weighing.grasps(found, costs + force_costs(forces, weighing.max_force))


def _force_rejection(force: float) -> Rejection:
    if np.isnan(force):
        return Rejection.SOLVER_FAILED
    return Rejection.SLIPS if np.isinf(force) else Rejection.TOO_HEAVY


def _stage(rejection: Rejection | None) -> int:
    return [*Rejection, None].index(rejection)


def _tries(index: int, grasp: GivenGrasp, gripper: Gripper, approach: Array) -> list[_Try]:
    if not isinstance(grasp, Candidate):
        X_OG = spatial.as_pose(grasp.X_OG, f"the pose of grasp {index}")
        if np.abs(X_OG[:3, 3]).max() > _FARTHEST or not 0 <= grasp.opening < np.inf:
            raise InputError(
                f"grasp {index} needs a pose within {_FARTHEST:g} m, and an opening of 0 or more"
            )
        return [_Try(index, X_OG, grasp.opening)]
    ends = np.array([contact.position for contact in grasp.contacts])
    if len(ends) != 2 or (width := float(np.linalg.norm(ends[1] - ends[0]))) < 1e-6:
        return []
    y = (ends[1] - ends[0]) / width
    z = approach - y * (y @ approach)
    z = z / np.linalg.norm(z) if np.linalg.norm(z) > 1e-6 else np.linalg.svd(y[None])[2][1]
    X_OC = spatial.pose(ends.mean(axis=0), np.column_stack([np.cross(y, z), y, z]))
    depths = [float(gripper.pad_advance(width)) + share * gripper.pad_size[1] for share in _BACK_OFFS]
    turned = [X_OC @ spatial.pose(rotation=spatial.rotation_from_rotvec([0, turn, 0])) for turn in _TURNS]
    opening = width + 2 * FITS[0][0]
    return [_Try(index, X @ spatial.pose([0, 0, -depth]), opening) for X in turned for depth in depths]
