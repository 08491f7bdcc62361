"""Check grasps from elsewhere as the planner checks its own: contact, collision, force and reach."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from grasp_planner import spatial
from grasp_planner.errors import InputError
from grasp_planner.geometry import Obstacle, Surface
from grasp_planner.grasping.candidates import Fitter
from grasp_planner.grasping.fingers.search import FingerSearch
from grasp_planner.grasping.grasp import HALF_TURN, Grasp, GraspCheck, HandPose, Rejection
from grasp_planner.grasping.options import PlanOptions
from grasp_planner.grasping.planner import FITTERS, Reachable, grasp_space
from grasp_planner.grasping.quality import ForceCheck, finish, with_forces
from grasp_planner.grasping.selection import with_shared_costs
from grasp_planner.mechanics import Candidate
from grasp_planner.robot.hands import FingerHand, Hand
from grasp_planner.spatial import Array

MAX_GRASPS = 2000
_FARTHEST = 100.0  # m from the object

GivenGrasp = Grasp | HandPose | Candidate


class _Try(NamedTuple):
    given: int
    X_OG: Array
    opening: float


def evaluate_grasps(
    surface: Surface,
    gripper: Hand,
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

    A jaw is centred between the two faces that its pads meet, and a cup is moved along its approach until it
    is pressed on. Fingers close from the palm's pose. Each is otherwise left as it was given.
    For a `Candidate`, a jaw or a cup is set on its contacts.
    Raises `InputError` for a pose that is not rigid, or for more than `MAX_GRASPS`.
    """
    if len(grasps) > MAX_GRASPS:
        raise InputError(f"{len(grasps):,} grasps are past the limit of {MAX_GRASPS:,}")
    space, _ = grasp_space(surface, gripper, mass, X_WO, obstacles, options, center_of_mass)
    if isinstance(gripper, FingerHand):
        search = FingerSearch(space, gripper, reachable)
        return [_check_fingers(search, index, grasp) for index, grasp in enumerate(grasps)]
    fitter = FITTERS[gripper.kind](space, gripper)
    tries = [one for index, grasp in enumerate(grasps) for one in _tries(index, grasp, fitter)]
    checks = [GraspCheck(None, Rejection.NOT_A_PAIR)] * len(grasps)
    if not tries:
        return checks
    frames = spatial.pose(-space.p_OL) @ np.array([one.X_OG for one in tries])
    found, rejections = fitter.check(frames, np.array([one.opening for one in tries]))

    closed = np.flatnonzero([rejection is None for rejection in rejections])
    weighed, check = with_forces(fitter, found.take(closed)), ForceCheck.of(fitter)
    found.forces[:] = np.inf
    found.forces[closed], found.wrenches[closed] = weighed.forces, weighed.wrenches
    best: dict[int, int] = {}  # of each grasp's tries: the first that holds, else the first that got farthest
    for row in range(len(tries)):
        rejections[row] = rejections[row] or check.rejection(found.forces[row])
        if _stage(rejections[row]) > _stage(rejections[best.setdefault(tries[row].given, row)]):
            best[tries[row].given] = row

    held = np.array([row for row in best.values() if np.isfinite(found.forces[row])], np.intp)
    finished = dict(zip(held, finish(fitter, with_shared_costs(space, found.take(held))), strict=True))
    for given, row in best.items():
        grasp, rejection, X_WG = finished.get(row), rejections[row], space.X_WL @ found.frames[row]
        if grasp and not rejection and reachable and not reachable(X_WG):
            grasp, rejection = (
                (grasp.twin(), None) if reachable(X_WG @ HALF_TURN) else (grasp, Rejection.UNREACHABLE)
            )
        checks[given] = GraspCheck(grasp, rejection)
    return checks


def _stage(rejection: Rejection | None) -> int:
    return [*Rejection, None].index(rejection)


def _tries(index: int, grasp: GivenGrasp, fitter: Fitter) -> list[_Try]:
    if not isinstance(grasp, Candidate):
        return [_Try(index, _pose_of(index, grasp), grasp.opening)]
    return [_Try(index, pose.X_OG, pose.opening) for pose in fitter.poses_on(grasp.contacts)]


def _check_fingers(search: FingerSearch, index: int, grasp: GivenGrasp) -> GraspCheck:
    if isinstance(grasp, Candidate):
        return GraspCheck(None, Rejection.NOT_A_PAIR)
    posture = grasp.closed_posture if isinstance(grasp, Grasp) else grasp.posture
    return search.check(spatial.pose(-search.space.p_OL) @ _pose_of(index, grasp), posture)


def _pose_of(index: int, grasp: Grasp | HandPose) -> Array:
    X_OG = spatial.as_pose(grasp.X_OG, f"the pose of grasp {index}")
    if np.abs(X_OG[:3, 3]).max() > _FARTHEST or not 0 <= grasp.opening < np.inf:
        raise InputError(f"grasp {index} needs a pose within {_FARTHEST:g} m, and an opening of 0 or more")
    return X_OG
