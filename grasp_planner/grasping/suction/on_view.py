"""Suction grasps on what one camera saw of a heap. Everything is in the view's world, W."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from grasp_planner import mechanics, spatial
from grasp_planner.geometry import Obstacle
from grasp_planner.grasping.clearance import sweep
from grasp_planner.grasping.clearance.clutter import grouped, points_and_boxes
from grasp_planner.grasping.clearance.unseen import LIKELY, collision_risks
from grasp_planner.grasping.grasp import Grasp, Rejection
from grasp_planner.grasping.options import PlanOptions
from grasp_planner.grasping.rejections import Tally
from grasp_planner.grasping.suction.faces import Faces, fit_faces
from grasp_planner.grasping.suction.on_surface import cup_frames
from grasp_planner.grasping.suction.seal import MAX_PRELOAD
from grasp_planner.perception import Heap
from grasp_planner.perception.heap import thinned
from grasp_planner.robot.hands.cup import SuctionCup
from grasp_planner.spatial import Array

_SEED_SPACING, _MOST_SEEDS = 0.004, 150  # m apart; those nearest to the plumb line are kept
_MARGIN = 0.011  # m round the lip that are looked at
_ASIDE = 0.004  # m: the standard deviation of where the lip lands, through calibration
_PRESS = 0.7  # of the stroke. Too deep only nudges the object, and too shallow does not seal.
_NOISE = 0.001  # m, in a view with no support on which to measure it
_ROUGH, _ROUGH_SPREAD = 0.001, 0.0003  # m beyond the noise at which half of the seals leak, and its spread
_PRELOAD_SPREAD = 0.12  # that the noise gives to a fitted face
_CENTER_ERROR = 0.008  # m, of an estimated centre of mass
_FORCE_SPREAD = 0.2  # of the logarithm of the force that is really needed
_COVERED = 0.5  # the chance that an object which is wholly under others stays behind
_LEANING = 0.2  # the chance that one which is pushed from the side slides away
_SIDEWAYS = np.array([[0, 0, 0], [1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0]])


class CupGrasp(NamedTuple):
    grasp: Grasp
    mass: float  # kg that it is planned for
    risk: float  # of meeting something unseen


class CupSearch:
    def __init__(
        self, heap: Heap, cup: SuctionCup, options: PlanOptions, obstacles: Sequence[Obstacle]
    ) -> None:
        self._heap, self._cup, self._options = heap, cup, options
        self._boxes = cup.rigid_boxes(np.array([cup.max_opening]))
        points = np.vstack([thing.surface.points for thing in heap.objects])
        reach = np.abs(self._boxes).max() + options.approach_distance
        within = np.array([points.min(axis=0) - reach, points.max(axis=0) + reach])
        others, self._poses, self._halves = points_and_boxes(
            [*heap.obstacles(objects=False), *obstacles], within
        )
        points = np.vstack([points, others])
        self._blocks = grouped(points, np.zeros_like(points), np.zeros(len(points), np.int64))[0]

    def on(self, index: int, masses: tuple[float, float], rejected: Tally) -> list[CupGrasp]:
        """`masses` are the least and the most that the object may weigh, in kg.

        A cup cannot grip harder. So where it cannot hold the upper end, it is planned for what it can hold,
        and its robustness includes the chance that the object is no heavier.
        """
        thing, cup = self._heap.objects[index], self._cup
        seeds = thinned(thing.seen.points, _SEED_SPACING)
        seeds = seeds[np.argsort(np.linalg.norm((seeds - thing.center_of_mass)[:, :2], axis=1))]
        seeds = np.vstack([seeds[:_MOST_SEEDS], seeds[_MOST_SEEDS :: len(seeds) // _MOST_SEEDS + 1]])
        faces = fit_faces(thing.seen, seeds, cup.radius, _MARGIN)
        depths = np.maximum(_PRESS * cup.stroke, faces.bulges + faces.waves + cup.stroke / 4)
        frames = cup_frames(faces.centers - faces.normals * depths[:, None], -faces.normals, np.eye(3))
        preloads = faces.waves * cup.lip_stiffness / cup.max_force
        chances, is_left = np.ones(len(seeds)), np.ones(len(seeds), bool)

        def drop(fails: np.ndarray, reason: Rejection) -> None:
            rejected.add(reason, frames[fails & is_left])
            is_left[fails] = False

        axis = spatial.as_unit(self._options.approach_axis, 3, "approach_axis")
        drop(-faces.normals @ axis < np.cos(self._options.approach_angle), Rejection.OUTSIDE_CONE)
        for reason, chance in self._seals(faces, preloads).items():
            drop(chance < 0.5, reason)
            chances *= chance
        drop(depths > cup.stroke, Rejection.TOO_CURVED)
        drop(~self._is_free(frames), Rejection.HITS_OBSTACLE)
        assert self._heap.view is not None
        risks = collision_risks(self._heap.view, frames, self._boxes, self._heap.ceiling)
        drop(risks >= LIKELY, Rejection.HITS_UNSEEN)
        if not len(rows := np.flatnonzero(is_left)):
            return []

        lips = faces.centers - faces.normals * faces.bulges[:, None]
        friction = cup.friction if self._options.friction is None else self._options.friction
        contacts = mechanics.GraspBatch(
            lips[rows],
            -faces.normals[rows],
            1,
            "suction",
            friction,
            radius=cup.radius,
            preload=preloads[rows],
        )
        held = [  # a kilogram at the centre of mass, and to each side of it
            mechanics.solve_equilibria(contacts, mechanics.Load(1.0).cases(), center)
            for center in thing.center_of_mass + _CENTER_ERROR * _SIDEWAYS
        ]
        limit = min(cup.max_force, self._options.max_force or np.inf)
        most = np.nan_to_num(limit / np.array([each.required_force for each in held]))
        drop(np.isin(np.arange(len(seeds)), rows[most[0] < masses[0]]), Rejection.TOO_HEAVY)
        chances[rows] *= _is_lighter(most, *masses).mean(axis=0)
        chances *= 1 - _LEANING * (1 - faces.normals[:, 2] ** 2)
        chances *= (1 - risks) * (1 - _COVERED * thing.covered)
        planned = np.clip(most.min(axis=0) / (1 + _FORCE_SPREAD), *masses)
        return [
            CupGrasp(
                Grasp(
                    X_OG=frames[row],
                    width=cup.max_opening,
                    opening=cup.max_opening,
                    contacts=contacts.contacts(i),
                    contact_wrenches=planned[i] * held[0].contact_wrenches[i : i + 1],
                    required_force=float(planned[i] * held[0].required_force[i]),
                    robustness=float(chances[row]),
                    quality=float(chances[row]),
                ),
                float(planned[i]),
                float(risks[row]),
            )
            for i, row in enumerate(rows)
            if is_left[row]
        ]

    def _seals(self, faces: Faces, preloads: Array) -> dict[Rejection, Array]:
        """The chance of passing each test of a seal."""
        noise = self._heap.support.noise if self._heap.support else _NOISE
        texture = np.sqrt(np.maximum(faces.roughness**2 - noise**2, 0))
        return {
            Rejection.NO_SEAL: ndtr(faces.margins / _ASIDE),
            Rejection.TOO_CURVED: ndtr((MAX_PRELOAD - preloads) / _PRELOAD_SPREAD),
            Rejection.TOO_ROUGH: ndtr((_ROUGH - texture) / _ROUGH_SPREAD),
        }

    def _is_free(self, frames: Array) -> np.ndarray:
        """Among points, the stem may end a stroke deep: there lies the noise of the face itself."""
        hands = np.repeat(sweep.fold(self._boxes), len(frames), axis=0)
        side, travel = self._options.clearance, self._options.approach_distance
        among_points = sweep.room_among_points(
            frames, hands, self._blocks, side, -self._cup.stroke, travel, 0.0
        )
        among_boxes = sweep.room_among_boxes(frames, hands, self._poses, self._halves, side, side, travel)
        return np.minimum(among_points, among_boxes) >= 0


def _is_lighter(most: Array, low: float, high: float) -> Array:
    """The chance that a mass is under `most`. Between `low` and `high`, its logarithm is uniform."""
    masses = np.geomspace(low, high, 9)
    return ndtr(np.log(np.maximum(most, 1e-9)[..., None] / masses) / _FORCE_SPREAD).mean(axis=-1)
