"""Ranks grasps over a whole heap. What lies on top and is free to lift comes first."""

import copy
import dataclasses
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from grasp_planner import spatial
from grasp_planner.geometry import Obstacle
from grasp_planner.grasping.clearance.unseen import LIKELY, collision_risks
from grasp_planner.grasping.grasp import HALF_TURN, Grasp, GraspPlan, Rejection
from grasp_planner.grasping.jaw.on_view import JawSearch
from grasp_planner.grasping.jaw.view_grasps import judge
from grasp_planner.grasping.mass import DensityOptions
from grasp_planner.grasping.options import PlanOptions
from grasp_planner.grasping.planner import Reachable, plan_grasps
from grasp_planner.grasping.rejections import Tally, merged_examples
from grasp_planner.grasping.selection import DiverseOrder
from grasp_planner.grasping.suction.on_view import CupSearch
from grasp_planner.perception import Heap, View, perceive
from grasp_planner.robot.hands import Hand
from grasp_planner.spatial import Array

VIEW_OPTIONS = PlanOptions(approach_angle=1.0, clearance=0.002)
"""The defaults for a view, whose camera has not seen what a flatter approach would pass through."""

_GOOD_ENOUGH = 0.95  # a robustness at which the search ends
_FAIR = 0.9  # one below which it goes on more finely
_DOUBTFUL = 0.6  # and one below which a grasp is refused
_NEAR_FAILURE, _DISTRUST = 0.06, 0.8  # m from a grasp that failed, and the factor on the rank of one so near
_BURIAL = 0.1  # m below the highest object, at which one is 1/e as welcome
_WELCOME = 0.03  # of its quality, that a grasp on the least welcome object loses
_SAME_SPOT, _SAME_TURN = 0.02, 0.6  # m and rad, within which two grasps would fail alike
_NO_RISK, _AS_GOOD = 0.01, 0.04  # of a collision, and of quality
_MOST_UNREACHABLE = 150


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


class _Offer(NamedTuple):
    on: int
    X_WG: Array
    robustness: float
    quality: float
    mass: float  # kg that it is planned for
    risk: float  # of meeting something unseen
    finish: Callable[[float], Grasp]  # with its quality in the heap


class _Task(NamedTuple):
    heap: Heap
    among: list[int]
    masses: Array  # kg: the upper end, for each object
    least_masses: Array
    welcome: Array  # from 0 to 1, for each object
    obstacles: Sequence[Obstacle]
    options: PlanOptions
    rejected: dict[int, Tally]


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
    things, chosen = heap.objects, list(range(len(heap.objects)) if among is None else among)
    density = density or DensityOptions()
    ranges = [[known] * 2 if (known := mass or o.mass) else density.masses(o.volume) for o in things]
    least, masses = np.reshape(ranges, (-1, 2)).T
    welcome = np.array([(1 - o.covered) ** 2 * np.exp((o.top - heap.top) / _BURIAL) for o in things])
    task = _Task(heap, chosen, masses, least, welcome, obstacles, options, {i: Tally() for i in chosen})
    offers: list[_Offer] = []
    reach = _Reach(reachable)
    for batch in _SEARCHES.get(hand.kind, _offers)(task, hand) if chosen else ():
        for offer in batch:
            if offer.robustness < _DOUBTFUL:
                task.rejected[offer.on].add(Rejection.DOUBTFUL, offer.X_WG[None])
            elif any(_is_like(offer.X_WG, X_WG) for X_WG in failed):
                task.rejected[offer.on].add(Rejection.FAILED_BEFORE, offer.X_WG[None])
            elif any(np.linalg.norm((offer.X_WG - X_WG)[:3, 3]) < _NEAR_FAILURE for X_WG in failed):
                offers.append(
                    offer._replace(robustness=_DISTRUST * offer.robustness, quality=_DISTRUST * offer.quality)
                )
            else:
                offers.append(offer)
        if should_stop() or any(o.robustness > _GOOD_ENOUGH and reach.turn(o) is not None for o in offers):
            break
    offers = _without_needless_risks(task, offers, reach)
    ranked = sorted(_diverse(task, offers, reach), key=lambda pair: -pair[0].quality)
    counts = Counter(offer.on for offer in offers)
    by_object = {
        index: GraspPlan(
            [g for g, offer in ranked if offer.on == index],
            _in_order(rejected),
            [],
            rejected.total() + counts[index],
        )
        for index, rejected in task.rejected.items()
    }
    return HeapPlan(
        grasps=[grasp for grasp, _ in ranked],
        rejected=_in_order(sum(task.rejected.values(), Counter())),
        warnings=[] if things else [heap.why_empty],
        candidates=sum(plan.candidates for plan in by_object.values()),
        object_indices=[offer.on for _, offer in ranked],
        masses=[float(offer.mass) for _, offer in ranked],
        by_object=by_object,
        examples=merged_examples(task.rejected.values()),
    )


def warm_up(hand: Hand) -> None:
    """Compile the kernels, or load them from the disk's cache, so that the first real look is quick."""
    depth = np.full((80, 80), 0.5)
    depth[35:45, 35:45] = 0.46
    X_WC = spatial.pose([0, 0, 0.5], np.diag([1.0, -1.0, -1.0]))
    plan_heap(perceive(View.from_depth(depth, [[150, 0, 40], [0, 150, 40], [0, 0, 1]], X_WC)), hand)


def _jaw_offers(task: _Task, gripper: Any) -> Iterator[list[_Offer]]:
    """All objects at once, from ever more slanted approaches. With no fair grasp, again and more finely."""
    search, best = JawSearch(task.heap, gripper, task.options, task.obstacles, task.rejected), 0.0
    for is_fine in (False, True):
        for fits in search.rings(task.welcome, is_fine) if best < _FAIR else ():
            if not (found := judge(search, fits, task.heap, gripper, task.masses, task.options)):
                continue
            best, frames, risks = (
                max(best, found.robustness.max()),
                found.fits.frames,
                found.hazards["unseen_space"],
            )
            rows = zip(found.fits.objects.tolist(), found.robustness.tolist(), strict=True)
            yield [
                _Offer(on, frames[i], chance, chance, task.masses[on], risks[i], partial(found.grasp, i))
                for i, (on, chance) in enumerate(rows)
                if chance >= 0
            ]


def _cup_offers(task: _Task, cup: Any) -> Iterator[list[_Offer]]:
    """One object after another. Those that are known from all round get the finer search of any hand."""
    if task.heap.view is None:
        yield from _offers(task, cup)
        return
    search = CupSearch(task.heap, cup, task.options, task.obstacles)
    for on in sorted(task.among, key=lambda index: -task.welcome[index]):
        found = search.on(on, (task.least_masses[on], task.masses[on]), task.rejected[on])
        yield [
            _Offer(on, g.X_OG, g.robustness, g.robustness, mass, risk, partial(_with_quality, g))
            for g, mass, risk in found
        ]


def _offers(task: _Task, hand: Hand) -> Iterator[list[_Offer]]:
    """For any hand: its own search, on one object after another."""
    heap = task.heap
    for index in sorted(task.among, key=lambda index: -task.welcome[index]):
        thing, around = heap.objects[index], [*heap.obstacles(but=index), *task.obstacles]
        plan = plan_grasps(
            thing.shape,
            hand,
            task.masses[index],
            None,
            around,
            task.options,
            center_of_mass=thing.center_of_mass,
        )
        for reason, count in plan.rejected.items():
            task.rejected[index].add(reason, plan.examples.get(reason, np.empty((0, 4, 4))), count)
        risks = np.zeros(len(plan.grasps))
        if heap.view and plan.grasps:
            frames = np.array([g.X_OG for g in plan.grasps])
            boxes = hand.rigid_boxes(np.array([g.opening for g in plan.grasps]))
            risks = collision_risks(heap.view, frames, boxes, heap.ceiling)
            task.rejected[index].add(Rejection.HITS_UNSEEN, frames[risks >= LIKELY])
        kept = [
            (g.with_risk(risk), risk)
            for g, risk in zip(plan.grasps, risks.tolist(), strict=True)
            if risk < LIKELY
        ]
        yield [
            _Offer(
                index,
                g.X_OG,
                g.robustness,
                g.quality,
                task.masses[index],
                risk,
                partial(_with_quality, g),
            )
            for g, risk in kept
        ]


_SEARCHES: dict[str, Callable[[_Task, Any], Iterator[list[_Offer]]]] = {
    "parallel_jaw": _jaw_offers,
    "suction_cup": _cup_offers,
}


class _Reach:
    """Asks once for each offer, and gives up after many failures, since those are slow."""

    def __init__(self, reachable: Reachable | None) -> None:
        self._reachable, self._turns, self._failures = reachable, dict[int, bool | None](), 0

    def turn(self, offer: _Offer) -> bool | None:
        """Whether only its half-turn twin is within reach. None if neither is."""
        if self._reachable is None:
            return False
        if id(offer) not in self._turns and self._failures < _MOST_UNREACHABLE:
            turn = False if self._reachable(offer.X_WG) else self._reachable(offer.X_WG @ HALF_TURN) or None
            self._turns[id(offer)], self._failures = turn, self._failures + (turn is None)
        return self._turns.get(id(offer))


def _without_needless_risks(task: _Task, offers: list[_Offer], reach: _Reach) -> list[_Offer]:
    """A hand enters unseen space only where no grasp that stays out of it is about as good."""
    enough = max((offer.quality for offer in offers), default=0.0) - _AS_GOOD
    if not any(o.risk < _NO_RISK and o.quality >= enough and reach.turn(o) is not None for o in offers):
        return offers
    for offer in offers:
        task.rejected[offer.on][Rejection.HITS_UNSEEN] += int(offer.risk >= _NO_RISK)
    return [offer for offer in offers if offer.risk < _NO_RISK]


def _diverse(task: _Task, offers: list[_Offer], reach: _Reach) -> Iterator[tuple[Grasp, _Offer]]:
    qualities = np.array([o.quality * (1 - _WELCOME * (1 - task.welcome[o.on])) for o in offers])
    order = DiverseOrder(np.array([o.X_WG for o in offers]).reshape(-1, 4, 4), np.log(1.01 - qualities))
    count = 0
    while count < task.options.max_grasps and (row := order.pop()) is not None:
        if (turn := reach.turn(offer := offers[row])) is None:
            task.rejected[offer.on][Rejection.UNREACHABLE] += 1
            order.drop_alike(row)
            continue
        order.accept(row)
        grasp, count = offer.finish(float(qualities[row])), count + 1
        yield grasp.twin() if turn else grasp, offer


def _moved(grasp: Grasp, X_FW: Array) -> Grasp:
    contacts, R_FW = list(map(copy.copy, grasp.contacts)), X_FW[:3, :3]
    for contact in contacts:
        contact.vertices, contact.normal = (
            spatial.transform_points(X_FW, contact.vertices),
            R_FW @ contact.normal,
        )
    wrenches = np.array([spatial.reexpress(R_FW, wrench) for wrench in grasp.contact_wrenches])
    return dataclasses.replace(grasp, X_OG=X_FW @ grasp.X_OG, contacts=contacts, contact_wrenches=wrenches)


def _with_quality(grasp: Grasp, quality: float) -> Grasp:
    return dataclasses.replace(grasp, quality=quality)


def _is_like(X_WG: Array, X_WH: Array) -> bool:
    is_near = np.linalg.norm(X_WG[:3, 3] - X_WH[:3, 3]) < _SAME_SPOT
    return bool(is_near and abs(X_WG[:3, 1] @ X_WH[:3, 1]) > np.cos(_SAME_TURN))


def _in_order(counts: Counter[str]) -> dict[str, int]:
    return {reason.value: counts[reason] for reason in Rejection if counts[reason]}
