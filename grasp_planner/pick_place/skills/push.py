"""Plans a push that frees a grasp: from the side where a finger fits, or else by pressing on the top."""

import dataclasses
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from grasp_planner import spatial
from grasp_planner.geometry import Box, PointCloud, Sphere
from grasp_planner.geometry.footprint import outline
from grasp_planner.geometry.proximity.probe import Probe
from grasp_planner.grasping import Grasp
from grasp_planner.mechanics.load import GRAVITY
from grasp_planner.mechanics.pushing import Pushed, Response, drag_from_top, push_from_side
from grasp_planner.motion.touch.contact import ContactPolicy
from grasp_planner.pick_place.context import Context
from grasp_planner.pick_place.goal import Pick, Straight
from grasp_planner.pick_place.outcome import Fault
from grasp_planner.pick_place.placement.release import placed_in_the_way
from grasp_planner.pick_place.plan import Drag, Plan, Release, Site
from grasp_planner.pick_place.routes.grip_force import OBJECT
from grasp_planner.pick_place.routes.guarded import until_touch
from grasp_planner.pick_place.routes.keyframes import UP, moved
from grasp_planner.pick_place.routes.route import Manner, Route, Stage
from grasp_planner.pick_place.routes.timing import timed
from grasp_planner.pick_place.routes.transfer import Target, Transfers, best_first, direct_first
from grasp_planner.robot import CollisionModel
from grasp_planner.spatial import Array
from grasp_planner.world import Body, BodyState
from grasp_planner.world.edit import PLACED, UPDATE, Edit, Key

_DIRECTIONS = np.array([[np.cos(a), np.sin(a), 0] for a in np.arange(12) * np.pi / 6])
_DISTANCES = np.arange(0.015, 0.125, 0.015)  # m
_TIGHT = 0.05  # m of pushing that it is worth not to lift it along a wall
_SPARE = 0.01  # m further than it must go, since it may lag behind the finger
_LEANS = np.radians([0, 15, 30, 45, 55])
_SHUT = 0.002  # m between the fingers
_ROOM, _STANDOFF = 0.003, 0.006  # m round the hand, and from the object before a touch
_PALM_ROOM = 0.01  # m by a seen object, for a rib that was hidden, or a top that is lower than it seemed
_RUBBING = 0.002  # m by which it may seem to enter what it slides along
_SPEED = 0.03  # m/s
_MAX_FORCE, _PRESSING = 40.0, (12.0, 20.0)  # N: of a push; and the least and the most on the top
_SAME_DIRECTION = np.cos(np.radians(20))
_MOST_SLIDES, _MOST_HANDS = 8, 4
_FEELER = 0.003  # m


class Push(NamedTuple):
    plan: Plan
    travel: Array  # of the object, in W


class _Touch(NamedTuple):
    """Where the hand meets the object. With `pressing`, in N, that is on its top."""

    X_WG: Array
    pressing: float = 0.0


class Pushing:
    """`find_grasps` gives those of a goal, in its object's frame."""

    def __init__(self, context: Context, goal: Pick, find_grasps: Callable[[Pick], Sequence[Grasp]]) -> None:
        named = [body for body in context.world.obstacles if goal.body and body.name == goal.body]
        self._taken = list(dict.fromkeys([*named, *placed_in_the_way(context, goal.shape, goal.X_WO)]))
        self._context = context = context.hiding(self._taken)
        self._goal, self._points = goal, spatial.transform_points(goal.X_WO, goal.shape.hull_points())
        self._stage = Stage(context, context.hand.posture(_SHUT))
        self._bottom = self._points[:, 2].min()
        self._around = [body for body in context.obstacles if _top_of(body) > self._bottom + 2 * _RUBBING]
        self._floors = [body for body in context.obstacles if body not in self._around]
        palm = max(context.hand.rigid_boxes(_SHUT), key=lambda box: np.prod(box[1] - box[0]))
        self._palm = Probe(Box(palm[1] - palm[0]), context.obstacles)
        self._palm_room = _PALM_ROOM if isinstance(goal.shape, PointCloud) else -np.inf
        self._X_GP = spatial.pose(palm.mean(axis=0))
        self._grasps = find_grasps(
            dataclasses.replace(goal, obstacles=self._floors, grasps=(), proposal=None)
        )
        self.faults: list[Fault] = []

    def pushes(self) -> Iterator[Push]:
        """The shortest first."""
        transfers, start = Transfers(self._context), Route(self._context.q)
        beside = Stage(self._context, self._stage.fingers, Body(OBJECT, self._goal.shape, self._goal.X_WO))
        start = start.then(Release(None, _SHUT, None, Edit(), phase="close"))
        for travel in self._slides()[:_MOST_SLIDES]:
            ways = direct_first(
                (
                    self._target(touch, travel)
                    for touch in itertools.islice(self._touches(travel), _MOST_HANDS)
                ),
                direct=lambda target: transfers.direct(beside, start, target),
                detour=lambda target: transfers.detour(beside, start, [target]),
            )
            for way in best_first(ways, patience=1):
                if isinstance(plan := timed(self._context, way.route), Plan):
                    yield Push(plan, travel)
                    break
                self.faults.append(plan)

    def _slides(self) -> list[Array]:
        """Free motions of the object, over its support, after which a grasp has room."""
        goal, found = self._goal, []
        probe, feeler = Probe(goal.shape, self._around), Probe(Sphere(_FEELER), self._floors)
        least = np.minimum(probe.distances(goal.X_WO, 0.0), 0.0) - _RUBBING
        feet = self._points[self._points[:, 2] < self._bottom + _RUBBING]
        feet = feet[np.unique((feet @ _DIRECTIONS[::3].T).argmax(axis=0))] + 2 * _FEELER * UP
        for direction in _DIRECTIONS @ self._heading().T:
            if any(direction @ failed > _SAME_DIRECTION for failed in goal.failed_pushes):
                continue
            for distance in _DISTANCES:
                travel = (distance + _SPARE) * direction
                if (probe.distances(moved(goal.X_WO, travel), 0.0) < least).any():
                    break
                if not all(feeler.fall(spatial.pose(foot + travel), 3 * _FEELER) for foot in feet):
                    break
                if self._frees_a_grasp(moved(goal.X_WO, distance * direction)):
                    is_tight = probe.distances(moved(goal.X_WO, travel), _ROOM).min(initial=_ROOM) < _ROOM
                    found.append((distance + _TIGHT * is_tight, travel))
                    break
        return [travel for _, travel in sorted(found, key=lambda each: each[0])]

    def _heading(self) -> Array:
        """A turn about the vertical that puts x along the longest wall, so that a push can follow it."""
        wall = max(self._around, key=lambda body: body.shape.extents.max(), default=None)
        x = np.array([1.0, 0, 0]) if wall is None else wall.X_WO[:3, np.abs(wall.X_WO[2, :3]).argmin()]
        return spatial.rotation_from_rpy([0, 0, np.arctan2(x[1], x[0])])

    def _frees_a_grasp(self, X_WO: Array) -> bool:
        def is_free(grasp: Grasp) -> bool:
            collision = self._stage.collision.copy()
            collision.set_joints(self._context.hand.posture(grasp.open_posture))
            return self._is_clear(collision, X_WO @ grasp.X_OG)

        return any(map(is_free, self._grasps))

    def _is_clear(self, collision: CollisionModel, X_WG: Array) -> bool:
        """There, and on the way in."""
        poses = (
            X_WG @ spatial.pose([0, 0, -back])
            for back in np.linspace(0, self._context.options.approach_distance, 3)
        )
        return not any(collision.tool_collision(X, _ROOM / 2) for X in poses)

    def _touches(self, travel: Array) -> Iterator[_Touch]:
        """Poses of the hand that have room all the way, and under which the object slides."""
        goal, options, along = self._goal, self._context.options, travel / np.linalg.norm(travel)
        p_WM = spatial.transform_points(goal.X_WO, goal.p_OM)
        x, height = (self._points - p_WM) @ along, self._points[:, 2].max() - self._bottom
        feet = x[self._points[:, 2] < self._bottom + _RUBBING]
        body = Pushed(goal.mass, feet.min(), max(feet.max(), feet.min() + 1e-4), options.support_friction)
        friction, limit = goal.friction or self._context.hand.friction, self._context.max_force or _MAX_FORCE
        under = np.r_[p_WM[:2], self._bottom]
        low = min(height / 2, 0.015)
        is_square = outline(self._points[:, :2]).depth_of((under + x.min() * along)[:2]) > -_RUBBING
        if is_square and push_from_side(body, x.min(), low, friction, limit).response is Response.SLIDES:
            p_WT = under + x.min() * along + max(low - 0.005, 2 * _ROOM) * UP
            yield from (_Touch(X_WG) for X_WG in self._hands(p_WT, -along, along, travel))
        weight = -goal.mass * GRAVITY[2]
        pressing = float(
            np.clip(1.5 * weight * body.friction / max(friction - body.friction, 0.05), *_PRESSING)
        )
        for share in (0.0, 0.5, -0.5):  # of the way to its rear. Nearer the front, the hand has more room.
            offset = share * (x.min() if share > 0 else -x.max())
            if drag_from_top(body, offset, height, friction, pressing).response is Response.SLIDES:
                p_WT = under + offset * along + height * UP
                yield from (_Touch(X_WG, pressing) for X_WG in self._hands(p_WT, UP, along, travel))
        self.faults.append(Fault("push", "no finger has room, or the object would tip or stick", Site.PICK))

    def _hands(self, p_WT: Array, outward: Array, along: Array, travel: Array) -> Iterator[Array]:
        """Poses at which the fingertips just meet the object at that point, from `outward`."""
        tips = self._context.hand.rigid_boxes(_SHUT)
        tips = tips[tips[:, 1, 2] > tips[:, 1, 2].max() - 1e-3]
        corners = np.array(
            list(itertools.product(*np.array([tips[:, 0].min(axis=0), tips[:, 1].max(axis=0)]).T))
        )
        bearing, is_top = np.arctan2(along[1], along[0]), outward is UP
        swings = np.radians([0, 45, -45]) if is_top else np.radians([180, 135, -135])
        home = self._context.arm.tool_pose(self._context.home)[:3, :3]
        for lean, swing, roll in itertools.product(_LEANS, swings, (0.0, np.pi / 2)):
            R_WG = spatial.rotation_from_rpy([0, 0, bearing + swing]) @ spatial.rotation_from_rpy(
                [np.pi, lean, 0]
            )
            R_WG = R_WG @ spatial.rotation_from_rpy([0, 0, roll])
            R_WG = max((R_WG, R_WG * [-1, -1, 1]), key=lambda R: np.sum(R * home))
            offsets = corners @ R_WG.T
            lowest = offsets[offsets[:, 2] < offsets[:, 2].min() + 1e-3].mean(axis=0)
            X_WG = spatial.pose(p_WT - lowest, R_WG)
            X_WG = X_WG if is_top else moved(X_WG, outward * ((lowest - offsets) @ outward).max())
            poses = (moved(X_WG, _STANDOFF * outward), X_WG, moved(X_WG, travel))
            if (lean or not swing % np.pi) and all(map(self._has_room, poses)):
                yield X_WG

    def _has_room(self, X_WG: Array) -> bool:
        is_cramped = (self._palm.distances(X_WG @ self._X_GP, _PALM_ROOM) < self._palm_room).any()
        return not is_cramped and self._is_clear(self._stage.collision, X_WG)

    def _target(self, touch: _Touch, travel: Array) -> Target:
        context, goal, stage = self._context, self._goal, self._stage
        back = -touch.X_WG[:3, 2] * context.options.approach_distance
        standoff = _STANDOFF * (UP if touch.pressing else -travel / np.linalg.norm(travel))
        X_WS, X_WE = moved(touch.X_WG, standoff), moved(touch.X_WG, travel)
        after = Body(
            goal.body or OBJECT,
            goal.shape,
            moved(goal.X_WO, travel),
            BodyState.FREE,
            UPDATE if goal.body else PLACED,
        )
        effect = Edit(remove=tuple(map(Key.of, self._taken)), add=(after,))
        contact = ContactPolicy(max_force=(context.max_force or _MAX_FORCE) + touch.pressing)
        drag = Drag(touch.pressing, travel, frozenset(body.name for body in context.obstacles))
        manner = Manner(_SPEED, contact, drag if touch.pressing else None, effect)

        def onward(route: Route) -> Route:
            route = route.at(Site.PICK).straight(stage, "push", X_WS, Straight())
            if touch.pressing:
                route = until_touch(route, stage, "push", touch.X_WG, moved(touch.X_WG, -standoff))
            route = route.straight(stage, "push", X_WE, Straight(), manner)
            route = route.straight(stage, "post_push", moved(X_WE, standoff), Straight())
            return route.straight(stage, "post_push", moved(X_WE, standoff + back), Straight()).at(
                Site.TRANSFER
            )

        return Target("pre_push", moved(X_WS, back), onward)


def _top_of(body: Body) -> float:
    return float(spatial.transform_points(body.X_WO, body.shape.hull_points())[:, 2].max())
