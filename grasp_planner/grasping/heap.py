"""Ranks grasps over a whole heap. What lies on top and is free to lift comes first."""

import copy
import dataclasses
import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from grasp_planner import spatial
from grasp_planner.geometry import Obstacle
from grasp_planner.grasping.candidates import Candidates
from grasp_planner.grasping.clearance.unseen import LIKELY, collision_risks
from grasp_planner.grasping.grasp import Grasp, GraspCheck, GraspPlan, Rejection
from grasp_planner.grasping.heap_task import HeapTask
from grasp_planner.grasping.jaw.on_view import JawSearch
from grasp_planner.grasping.mass import DensityOptions
from grasp_planner.grasping.options import PlanOptions
from grasp_planner.grasping.planner import FITTERS, grasp_space, plan_grasps
from grasp_planner.grasping.quality import ForceCheck, with_robustness
from grasp_planner.grasping.rejections import Tally
from grasp_planner.grasping.search import search
from grasp_planner.grasping.selection import Reachable, ReachCheck, select
from grasp_planner.grasping.suction.on_view import CupSearch
from grasp_planner.mechanics.torque_limits import MODEL as FINGER_MODEL
from grasp_planner.motion.move import pose_distance
from grasp_planner.perception import Heap, View, perceive
from grasp_planner.robot.hands import FingerHand, Hand
from grasp_planner.spatial import Array

VIEW_OPTIONS = PlanOptions(approach_angle=1.0, clearance=0.002)
"""The defaults for a view, whose camera has not seen what a flatter approach would pass through."""

_GOOD_ENOUGH = 0.95  # a robustness at which the search ends
_FAIR, _POOR = 0.88, 0.75  # one at which it ends after two batches; and one below which it goes on finely
# And one below which a grasp is refused. A cup's miss costs only time.
_DOUBTFUL, _DOUBTFUL_SEAL = 0.6, 0.2
_NEAR_FAILURE, _DISTRUST = 0.06, 0.8  # m from a grasp that failed, and the factor for each so near
_WELCOME = 0.03  # of its quality, that a grasp on the least welcome object loses
_COST = 0.005  # of its robustness, that each unit of a surface's ranking takes, to break ties
_SAME_SPOT, _SAME_TURN = 0.02, 0.6  # m and rad, within which two grasps would fail alike
_SOFT_FINGERS = 0.3  # of the risk in unseen space: a finger gives way to what it meets, and keeps a wider gap
_NO_RISK, _AS_GOOD = 0.01, 0.04  # of a collision, and of quality


@dataclass(frozen=True, eq=False)
class HeapPlan(GraspPlan):
    """Its grasps are in the view's world."""

    object_indices: list[int]
    """Which of the heap's objects each grasp is on."""
    masses: list[float]
    """kg that each grasp was planned for."""
    by_object: dict[int, GraspPlan]

    def moved(self, X_FW: Array) -> GraspPlan:
        """With its grasps in another frame, F."""
        return GraspPlan(
            [_moved(g, X_FW) for g in self.grasps],
            self.rejected,
            self.warnings,
            self.candidates,
            examples={reason: X_FW @ frames for reason, frames in self.examples.items()},
        )


class HeapSearch(Protocol):
    def batches(self, is_fine: bool) -> Iterator[Candidates]:
        """Weighed candidates, the likeliest first. The fine ones are asked for when none of those is fair."""


def plan_heap(
    heap: Heap,
    hand: Hand,
    mass: float | None = None,
    options: PlanOptions = VIEW_OPTIONS,
    reachable: Reachable | None = None,
    *,
    obstacles: Sequence[Obstacle] = (),
    among: Iterable[int] | None = None,
    density: DensityOptions | None = None,
    failed: Sequence[Array] = (),
    should_stop: Callable[[], bool] = lambda: False,
) -> HeapPlan:
    """Grasps on the objects whose indices are `among`, by default on any. The rest is as for `plan_grasps`.

    With no `mass`, in kg, each object is taken to be as heavy as `density` allows. All that the view shows
    is an obstacle, beside `obstacles`. No grasp is like one of the poses that have `failed`.
    The search ends as soon as it has a robust grasp.
    """
    task = heap_task(heap, hand, mass, options, obstacles, among, density or DensityOptions())
    if isinstance(hand, FingerHand):
        return _plan_with_fingers(task, hand, reachable, failed, should_stop)
    rejected = task.rejected
    reach = ReachCheck(reachable, rejected, np.eye(4))
    if (found := _search(task, hand, reach, failed, should_stop)) is None:
        return HeapPlan([], {}, [] if heap.objects else [heap.why_empty], 0, [], [], {})
    tried = {on: rejected.total(on) + int((found.objects == on).sum()) for on in task.among}
    found = _without_needless_risks(task, found, reach)
    chosen = select(found._replace(costs=np.log(1.01 - _qualities(task, found))), options.max_grasps, reach)
    chosen = chosen.take(np.argsort(chosen.costs, kind="stable"))
    grasps, indices = task.forces.grasps(chosen, _qualities(task, chosen)), chosen.objects.tolist()
    by_object = {
        on: GraspPlan(
            list(itertools.compress(grasps, chosen.objects == on)), rejected.counts(on), [], tried[on]
        )
        for on in task.among
    }
    return HeapPlan(
        grasps=grasps,
        rejected=rejected.counts(),
        warnings=[],
        candidates=sum(tried.values()),
        object_indices=indices,
        masses=chosen.masses.tolist(),
        by_object=by_object,
        examples=rejected.examples(np.eye(4)),
    )


def heap_task(
    heap: Heap,
    hand: Hand,
    mass: float | None,
    options: PlanOptions,
    obstacles: Sequence[Obstacle],
    among: Iterable[int] | None,
    density: DensityOptions,
) -> HeapTask:
    masses = [[known] * 2 if (known := mass or o.mass) else density.masses(o.volume) for o in heap.objects]
    model = FINGER_MODEL if isinstance(hand, FingerHand) else FITTERS[hand.kind].model
    forces = ForceCheck(model, options.friction_of(hand), options.force_limit(hand))
    chosen = list(range(len(heap.objects)) if among is None else among)
    return HeapTask(heap, chosen, np.reshape(masses, (-1, 2)), obstacles, options, forces)


def heap_search(task: HeapTask, hand: Any) -> HeapSearch:
    if hand.kind == "parallel_jaw":
        return JawSearch(task, hand)
    return (
        CupSearch(task, hand) if hand.kind == "suction_cup" and task.heap.view else _SurfaceSearch(task, hand)
    )


def warm_up(hand: Hand) -> None:
    """Compile the kernels, or load them from the disk's cache, so that the first real look is quick."""
    depth = np.full((80, 80), 0.5)
    depth[35:45, 35:45] = 0.46
    X_WC = spatial.pose([0, 0, 0.5], np.diag([1.0, -1.0, -1.0]))
    plan_heap(perceive(View.from_depth(depth, [[150, 0, 40], [0, 150, 40], [0, 0, 1]], X_WC)), hand)


@dataclass(frozen=True)
class _SurfaceSearch:
    """For any hand: its search of a surface, on one object after another."""

    task: HeapTask
    hand: Hand

    def batches(self, is_fine: bool) -> Iterator[Candidates]:
        return map(self._on, () if is_fine else self.task.in_order)

    def _on(self, index: int) -> Candidates:
        task, heap, rejected = self.task, self.task.heap, Tally()
        thing, around = heap.objects[index], [*heap.obstacles(but=index), *task.obstacles]
        mass = task.masses[index, 1]
        space = grasp_space(thing.shape, self.hand, mass, None, around, task.options, thing.center_of_mass)[0]
        fitter = FITTERS[self.hand.kind](space, self.hand)
        found = select(
            search(fitter, rejected), task.options.max_grasps, ReachCheck(None, rejected, np.eye(4))
        )
        found = with_robustness(fitter, found).shifted(fitter.space.p_OL)
        found.objects[:] = index
        examples = rejected.examples(spatial.pose(fitter.space.p_OL))
        for reason, count in rejected.counts().items():
            task.rejected.add(reason, examples.get(reason, found.frames[:0]), count, index)
        if heap.view and len(found.frames):
            found.risks[:] = collision_risks(
                heap.view, found.frames, self.hand.rigid_boxes(found.openings), heap.ceiling
            )
        found.robustness[:] *= (1 - found.risks) * (1 - _COST * found.costs)
        return task.keep(found, found.risks < LIKELY, Rejection.HITS_UNSEEN)


def _plan_with_fingers(
    task: HeapTask,
    hand: FingerHand,
    reachable: Reachable | None,
    failed: Sequence[Array],
    should_stop: Callable[[], bool],
) -> HeapPlan:
    """One object after another, until one has a fair grasp. Each is taken as heavy as the hand can hold."""
    heap, found, by_object = task.heap, list[tuple[Grasp, int, float]](), dict[int, GraspPlan]()
    for index in task.in_order:
        thing, around = heap.objects[index], [*heap.obstacles(but=index), *task.obstacles]
        low, high = task.masses[index]
        for mass in dict.fromkeys([high, float(np.sqrt(low * high)), low]):
            given = thing.shape, hand, mass, None, around, task.options, reachable
            plan = plan_grasps(*given, center_of_mass=thing.center_of_mass)
            if Rejection.TOO_HEAVY not in plan.rejected or any(
                grasp.robustness > _POOR for grasp in plan.grasps
            ):
                break
        checks = [_trusted_fingers(task, hand, grasp, failed) for grasp in plan.grasps]
        kept = GraspPlan.of_checks(checks)
        by_object[index] = dataclasses.replace(
            plan, grasps=kept.grasps, rejected=plan.rejected | kept.rejected
        )
        found += [(grasp, index, mass) for grasp in kept.grasps]
        if should_stop() or any(grasp.robustness > _FAIR for grasp in kept.grasps):
            break
    found = sorted(found, key=lambda each: -each[0].quality)[: task.options.max_grasps]
    counts = sum((Counter(plan.rejected) for plan in by_object.values()), Counter[str]())
    return HeapPlan(
        grasps=[grasp for grasp, _, _ in found],
        rejected={reason.value: counts[reason] for reason in Rejection if counts[reason]},
        warnings=[] if heap.objects else [heap.why_empty],
        candidates=sum(plan.candidates for plan in by_object.values()),
        object_indices=[index for _, index, _ in found],
        masses=[float(mass) for _, _, mass in found],
        by_object=by_object,
    )


def _trusted_fingers(task: HeapTask, hand: FingerHand, grasp: Grasp, failed: Sequence[Array]) -> GraspCheck:
    heap, boxes = task.heap, hand.boxes(grasp.open_posture)[None]
    risk = float(collision_risks(heap.view, grasp.X_OG[None], boxes, heap.ceiling)[0]) if heap.view else 0.0
    trust = 1 - _SOFT_FINGERS * risk
    grasp = dataclasses.replace(grasp, robustness=trust * grasp.robustness, quality=trust * grasp.quality)
    if any(pose_distance(X_WG, grasp.X_OG) < _SAME_SPOT for X_WG in failed):
        return GraspCheck(grasp, Rejection.FAILED_BEFORE)
    return GraspCheck(grasp, Rejection.DOUBTFUL if grasp.robustness < _DOUBTFUL else None)


def _search(
    task: HeapTask, hand: Hand, reach: ReachCheck, failed: Sequence[Array], should_stop: Callable[[], bool]
) -> Candidates | None:
    """Batches, until one has a robust grasp that is within reach. None with no object to search."""
    if not task.among:
        return None
    searcher, best, found = heap_search(task, hand), 0.0, None
    for is_fine in (False, True):
        for count, batch in enumerate(searcher.batches(is_fine) if best < _POOR else ()):
            best = batch.robustness.max(initial=best)
            trusted = _trusted(task, batch, np.reshape(failed, (-1, 4, 4)))
            found = trusted if found is None else found.joined(trusted)
            enough = _POOR if is_fine else _FAIR if count else _GOOD_ENOUGH
            if should_stop() or _can_reach(reach, found, found.robustness > enough):
                return found
    return found


def _trusted(task: HeapTask, found: Candidates, failed: Array) -> Candidates:
    """Less those that are doubtful, or would fail as an earlier one did. Those near one are trusted less."""
    least = _DOUBTFUL_SEAL if task.forces.model == "suction" and task.heap.view else _DOUBTFUL
    found = task.keep(found, found.robustness >= least, Rejection.DOUBTFUL)
    distances = np.linalg.norm(found.frames[:, None, :3, 3] - failed[:, :3, 3], axis=2)
    is_parallel = np.abs(found.frames[:, :3, 1] @ failed[:, :3, 1].T) > np.cos(_SAME_TURN)
    found.robustness[:] *= _DISTRUST ** (distances < _NEAR_FAILURE).sum(axis=1)
    return task.keep(found, ~((distances < _SAME_SPOT) & is_parallel).any(axis=1), Rejection.FAILED_BEFORE)


def _can_reach(reach: ReachCheck, found: Candidates, among: np.ndarray) -> bool:
    return any(reach.frame(found, row) is not None for row in np.flatnonzero(among).tolist())


def _without_needless_risks(task: HeapTask, found: Candidates, reach: ReachCheck) -> Candidates:
    """A hand enters unseen space only where no grasp that stays out of it is about as good."""
    is_safe, is_good = found.risks < _NO_RISK, found.robustness >= found.robustness.max(initial=0) - _AS_GOOD
    return (
        task.keep(found, is_safe, Rejection.HITS_UNSEEN)
        if _can_reach(reach, found, is_safe & is_good)
        else found
    )


def _qualities(task: HeapTask, found: Candidates) -> Array:
    return found.robustness * (1 - _WELCOME * (1 - task.welcome[found.objects]))


def _moved(grasp: Grasp, X_FW: Array) -> Grasp:
    contacts, R_FW = list(map(copy.copy, grasp.contacts)), X_FW[:3, :3]
    for contact in contacts:
        contact.vertices = spatial.transform_points(X_FW, contact.vertices)
        contact.normal = R_FW @ contact.normal
    wrenches = np.array([spatial.reexpress(R_FW, wrench) for wrench in grasp.contact_wrenches])
    return dataclasses.replace(
        grasp,
        X_OG=X_FW @ grasp.X_OG,
        contacts=contacts,
        contact_wrenches=wrenches,
        fingers=grasp.fingers and grasp.fingers.rotated(R_FW),
    )
