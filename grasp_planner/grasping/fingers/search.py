"""Grasps for a hand with fingers: with the fingertips, or else enveloping, with the palm and inner links."""

import dataclasses
from collections.abc import Iterator

import numpy as np
from scipy.spatial import KDTree

from grasp_planner.grasping.fingers import holding
from grasp_planner.grasping.fingers.field import Field, Surroundings, distances
from grasp_planner.grasping.fingers.fitting import Aim, Skeleton, fit
from grasp_planner.grasping.fingers.holding import Touching
from grasp_planner.grasping.fingers.seeds import Seeds, seeds_round, start_postures, touch_patterns
from grasp_planner.grasping.grasp import Grasp, GraspCheck, Rejection
from grasp_planner.grasping.rejections import Tally
from grasp_planner.grasping.selection import DiverseOrder, Reachable
from grasp_planner.grasping.workspace import GraspSpace
from grasp_planner.robot.hands import FingerHand
from grasp_planner.spatial import Array
from grasp_planner.world.finger_grip import Posture

_POINTS_PER_SEED, _FEWEST_SEEDS = 12, 40
_ROUNDS = (False, False, True, True)  # whether each envelops. One follows while there is no good grasp.
_GOOD, _FEW = 0.9, 3  # a robustness, and how many grasps the search wants
_DOUBTFUL = 0.6  # a robustness below which a grasp is refused
_RESERVE = 0.5  # of the force limit, which a good grasp needs at most
_MOST_GRASPS, _MOST_TRIED = 6, 20  # of one round
_FINEST_CELL, _CELLS_ACROSS, _CLUTTER_CELL = 0.003, 40, 0.008  # m, a count, and m
_TOUCHING = 0.002  # m of a ball from the surface, or in it
_OPEN_GAP, _OPEN_MARGIN, _LEAST_OPEN_MARGIN = 0.014, 0.008, 0.003  # m: of the fingertips, and of all else
_PALM_GAP, _CLOUD_PALM_GAP = 0.0015, 0.008  # m
_LOWEST, _TABLE_MARGINS = 0.12, (0.003, 0.01)  # of the object's height, within these m, beyond the clearance
_BACKS = np.array([0.0, 0.015, 0.03, 0.05, 0.075])  # m behind the open hand, where it is fitted clear too
_SWEEP_STEP = 0.006  # m
_TIE = 25  # trials that the ranking is worth, in a grasp's quality
_OFF_AXIS = 1.0  # the cost of an approach across the cone's axis


class FingerSearch:
    """One hand on one object. `rejected` counts the hands that fail."""

    def __init__(self, space: GraspSpace, hand: FingerHand, reachable: Reachable | None = None) -> None:
        self.space, self._hand, self._reachable, self.rejected = space, hand, reachable, Tally()
        # A rigid arm would ram a palm on to an object that is nearer than it seemed.
        self._palm_gap = _CLOUD_PALM_GAP if space.is_cloud else _PALM_GAP
        self._radii = hand.model.balls.radii + self._palm_gap * hand.model.is_palm
        self._skeleton = Skeleton.of(hand)._replace(radii=self._radii)
        self._margin = space.options.clearance + np.clip(_LOWEST * space.thickness, *_TABLE_MARGINS)
        cell = max(_FINEST_CELL, space.size / _CELLS_ACROSS)
        points, normals = space.blocks.points, space.blocks.normals
        if space.is_cloud and len(points):  # its noise would stop a fingertip short
            points, normals = holding.surface_near(space, points, -normals)
            normals = -normals
        self._thing = Field.of(points, normals, cell, 5 * cell)
        reach = space.size / 2 + np.abs(hand.boxes(np.inf)).max()
        clutter = space.clutter.points[np.abs(space.clutter.points).max(axis=1, initial=0.0) < reach]
        cell = max(_CLUTTER_CELL, reach / _CELLS_ACROSS)
        self._boxes = Surroundings(
            space.box_poses, space.box_halves, Field.of(clutter[:0], clutter[:0], cell, 0)
        )
        self._around = self._boxes._replace(clutter=Field.of(clutter, 0 * clutter, cell, 3 * cell))
        self._clutter = KDTree(space.clutter.points) if len(space.clutter.points) else None

    def grasps(self) -> list[Grasp]:
        """Best first, in the object's frame."""
        options, found = self.space.options, list[Grasp]()
        rng = np.random.default_rng(options.seed)
        count = max(options.search_points // _POINTS_PER_SEED, _FEWEST_SEEDS)
        for envelops in _ROUNDS:
            seeds = seeds_round(self.space, self._hand, count, envelops, rng)
            for X_LG, check in self._checks(seeds, is_palm_free=True):
                if check.rejection:
                    self.rejected.add(check.rejection, X_LG[None])
                    force = check.grasp.required_force if check.grasp else np.inf
                    self.rejected.least_force = min(self.rejected.least_force, force)
                elif check.grasp:
                    found.append(check.grasp)
            if len(found) >= min(_FEW, options.max_grasps) and any(map(self._is_good, found)):
                break
        if not found and holding.is_too_low(self.space, self._hand):  # whatever each hand then failed by
            self.rejected = self.rejected.all_as(Rejection.TOO_THIN)
        return sorted(found, key=lambda grasp: -grasp.quality)[: options.max_grasps]

    def check(self, X_LG: Array, posture: Posture | None = None) -> GraspCheck:
        """The best that the fingers can do with the palm there, from `posture` or from the usual ones."""
        hand = self._hand
        patterns = np.vstack([touch_patterns(hand, envelops) for envelops in (False, True)])
        widths = np.repeat(hand.max_opening * np.array([0.3, 0.6, 0.9]), len(patterns))
        touches = np.tile(patterns, (3, 1))
        postures = start_postures(hand, widths, touches)
        if posture is not None:
            postures[: len(patterns)] = hand.vector(posture)
        seeds = Seeds(np.tile(X_LG, (len(touches), 1, 1)), postures, touches)
        order = [*Rejection, None]
        checks = (check for _, check in self._checks(seeds, is_palm_free=False))
        return max(
            checks, key=lambda each: (order.index(each.rejection), each.grasp.quality if each.grasp else 0)
        )

    def _is_good(self, grasp: Grasp) -> bool:
        limit = self.space.options.force_limit(self._hand)
        return grasp.robustness >= _GOOD and grasp.required_force < _RESERVE * limit

    def _checks(self, seeds: Seeds, is_palm_free: bool) -> Iterator[tuple[Array, GraspCheck]]:
        """A verdict on each hand that fails to fit, and on the best few that fit."""
        space, hands = self.space, list[Touching]()
        aim = Aim(0.0, _TOUCHING / 2, self._margin, np.zeros(1), is_palm_free, 1.0, space.load.center_of_mass)
        balls = fit(self._skeleton, self._thing, self._around, aim, *seeds)
        for X_LG, posture, p_GB in zip(seeds.frames, seeds.postures, balls, strict=True):
            if isinstance(on := self._touching(X_LG, posture, p_GB), Rejection):
                yield X_LG, GraspCheck(None, on)
            else:
                hands.append(on)
        if not hands:
            return
        hands, frames = holding.on_surface(space, hands), np.array([on.X_LG for on in hands])
        costs = holding.costs_of(space, hands) + _OFF_AXIS * (1 - frames[:, :3, 2] @ space.cone_axis)
        yield from ((X_LG, GraspCheck(None, Rejection.SLIPS)) for X_LG in frames[np.isinf(costs)])
        order, held = DiverseOrder(frames, costs), 0
        for _ in range(_MOST_TRIED):
            if held == _MOST_GRASPS or (row := order.pop()) is None:
                return
            yield frames[row], (check := self._finished(hands[row], costs[row]))
            if check.feasible:
                held += 1
                order.accept(row)

    def _touching(self, X_LG: Array, posture: Array, p_GB: Array) -> Touching | Rejection:
        space, model, radii = self.space, self._hand.model, self._radii
        if X_LG[:3, 2] @ space.cone_axis < np.cos(min(space.options.approach_angle, np.pi)):
            return Rejection.OUTSIDE_CONE
        centers = p_GB @ X_LG[:3, :3].T + X_LG[:3, 3]
        own, outward, others = distances(self._thing, self._boxes, centers)
        gaps, joints = own - radii, model.balls.joints
        if space.is_buried or (others - radii).min() < self._margin - _TOUCHING:
            return Rejection.HITS_OBSTACLE
        if gaps.min() < -_TOUCHING:
            return Rejection.HITS_OBJECT
        near = np.flatnonzero(
            (gaps < np.where(np.arange(len(gaps)) < model.tip_count, 1, 0.6) * _TOUCHING)
            & (model.balls.radii > 0)
            & ~(model.is_palm & space.is_cloud)
        )
        # Of each link: its tip, or its nearest.
        near = near[np.argsort(gaps[near] - (near < model.tip_count))]
        near = np.sort(near[np.unique(joints[near], return_index=True)[1]])
        fingers = set(model.finger_of[joints[near]].tolist())
        if len(fingers) < min(3, model.tip_count):
            return Rejection.NO_CONTACT
        return Touching(X_LG, posture, near, centers[near], centers[near], -outward[near])

    def _finished(self, on: Touching, cost: float) -> GraspCheck:
        space, trials = self.space, self.space.options.trials
        if self._hand.model.touching_fingers(on.posture, 0.0).any():
            return GraspCheck(None, Rejection.NO_CONTACT)
        if isinstance(opened := self._opened(on), Rejection):
            return GraspCheck(None, opened)
        grasp = holding.weighed(space, self._hand, on, opened)
        if not np.isfinite(grasp.required_force):
            return GraspCheck(
                None, Rejection.SOLVER_FAILED if np.isnan(grasp.required_force) else Rejection.SLIPS
            )
        if grasp.required_force > (limit := space.options.force_limit(self._hand)):
            return GraspCheck(grasp, Rejection.TOO_HEAVY)
        if self._reachable and not self._reachable(space.X_WL @ on.X_LG):
            return GraspCheck(grasp, Rejection.UNREACHABLE)
        robustness = holding.robustness_of(space, self._hand, on, grasp.required_force)
        merit = min(np.exp(-cost - 2 * grasp.required_force / limit), 1.0)
        quality = (robustness * trials + _TIE * merit) / (trials + _TIE)
        grasp = dataclasses.replace(grasp, robustness=robustness, quality=float(quality))
        return GraspCheck(grasp, Rejection.DOUBTFUL if robustness < _DOUBTFUL else None)

    def _opened(self, on: Touching) -> Array | Rejection:
        """The posture to approach with, or why there is none."""
        space, model, options = self.space, self._hand.model, self.space.options
        touches, posture = np.zeros((1, len(self._radii))), on.posture[None].copy()
        touches[0, on.balls[on.balls < model.tip_count]] = 0.5
        backs = _BACKS[: max(np.searchsorted(_BACKS, options.approach_distance, "right"), 1)]
        aim = Aim(_OPEN_GAP, _OPEN_MARGIN, self._margin, backs, False, 0.0, space.load.center_of_mass)
        (p_GB,) = fit(self._skeleton, self._thing, self._around, aim, on.X_LG[None].copy(), posture, touches)
        way_in = [p_GB - [0, 0, back] for back in np.arange(0, options.approach_distance + 1e-9, _SWEEP_STEP)]
        closing = [model.centers((posture[0] + on.posture) / 2), model.centers(on.posture)]
        centers = np.vstack([*way_in, *closing]) @ on.X_LG[:3, :3].T + on.X_LG[:3, 3]
        own, _, others = distances(self._thing, self._boxes, centers)
        if self._clutter:
            others = np.minimum(
                others, self._clutter.query(centers, distance_upper_bound=0.05)[0] - _TOUCHING
            )
        own, others = (each.reshape(-1, len(self._radii)) - self._radii for each in (own, others))
        if others.min() < options.clearance:
            return Rejection.HITS_OBSTACLE
        p_GQ = (space.blocks.points - on.X_LG[:3, 3]) @ on.X_LG[:3, :3]
        is_tight = (
            own[: len(way_in)] < np.where(model.is_palm, -self._palm_gap / 2, _LEAST_OPEN_MARGIN)
        ).any()
        if is_tight or model.palm_gap(p_GQ) < self._palm_gap / 2:
            return Rejection.HITS_OBJECT
        return posture[0]
