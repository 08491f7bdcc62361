"""Distances from an arm to the rest of its robot and to a world."""

import copy
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from grasp_planner import spatial
from grasp_planner.errors import InputError
from grasp_planner.geometry import Obstacle
from grasp_planner.geometry.proximity.search import measure
from grasp_planner.robot.arm import Arm
from grasp_planner.robot.collision.bodies import box_lattice
from grasp_planner.robot.collision.kernels import body_poses, first_violation, near_pairs
from grasp_planner.robot.collision.layout import Layout
from grasp_planner.robot.collision.robot_shapes import RobotShapes
from grasp_planner.robot.collision.sweep import Checker, Upright, new_checker
from grasp_planner.spatial import Array
from grasp_planner.world import World

SINKING = 0.002  # m that a held body may seem to enter what it is set on, beyond where it lay
STRIDE = 0.002  # m
_BESIDE = 0.005  # m
_MOST_SLACK = 0.001  # m
ANYTHING = "*"
_CREEP = 0.00025  # m that a pair which starts too near may come nearer still
_TOUCHING = 0.005  # m: links that are this near in most sampled postures touch by design
_MOSTLY = 0.6
_SAMPLES = 50
_FIRST_LOOK = 0.03  # m: nearly always, some pair is nearer than this


class Proximity(NamedTuple):
    """Two links, obstacles or held shapes, by name. The distance is negative where they overlap."""

    first: str
    second: str
    distance: float


class NearPairs(NamedTuple):
    """One row for each pair: its index, its distance beyond its clearance, and that distance's gradient."""

    pairs: np.ndarray
    spare: Array
    gradients: Array


class Collision(NamedTuple):
    """A pair that comes too near by the given row of a path."""

    row: int
    first: str
    second: str
    is_of_held: bool
    """It is the held body against an obstacle."""

    def __str__(self) -> str:
        return f"{self.first} would hit {self.second}"


class CollisionModel:
    """An arm in a `World`, whose poses are in the arm's base frame. Threads may query one model at once.

    Left out by default: pairs that the arm's joints cannot move against each other (the base and the
    table, a gripper's linkage), links on either side of a joint, and links that touch in most postures.
    An allowed pair of a link and `"*"` leaves that link out. Any other whose shape cannot be read raises
    `InputError`.
    """

    def __init__(
        self,
        arm: Arm,
        obstacles: Iterable[Obstacle] = (),
        package_dirs: Sequence[str | Path] = (),
        allowed_pairs: Iterable[tuple[str, str]] = (),
    ) -> None:
        self.arm = arm
        allowed_pairs = list(allowed_pairs)
        unchecked = {link for link, other in allowed_pairs if other == ANYTHING}
        self._robot = robot = RobotShapes(arm, package_dirs, unchecked)
        self.warnings, self._other_positions = robot.warnings, robot.other_positions
        self._none_near = NearPairs(np.empty(0, np.int64), np.empty(0), np.empty((0, len(arm.joint_names))))
        self.set_joints({})
        self._touching = frozenset(robot.neighbours())
        self._allowed = frozenset(map(frozenset, allowed_pairs))
        self._layout = Layout(arm, robot, World(), self._touching, self._allowed, None)
        self._newest = [self._layout]  # of this model and all its copies, which share the list
        self._touching |= self._mostly_touching()
        self.set_world(World(obstacles))

    @property
    def world(self) -> World:
        return self._world

    def set_world(self, world: World) -> None:
        """Raises `InputError`, and changes nothing, for a body attached to a link that the robot lacks."""
        unchecked, (newest,) = (self._touching, self._allowed), self._newest
        if not self._layout.is_of(world, *unchecked):
            if not newest.is_of(world, *unchecked):
                newest = self._newest[0] = Layout(self.arm, self._robot, world, *unchecked, newest)
            self._layout = newest
        self._world = world

    def in_world(self, world: World, joints: Mapping[str, float] | None = None) -> "CollisionModel":
        """A copy in another world, and with other joints placed as by `set_joints`.

        It works out only the bodies that the last world lacked.
        """
        other = self.copy()
        other.set_world(world)
        if joints:
            other.set_joints(joints)
        return other

    def take_world_from(self, other: "CollisionModel") -> None:
        """As `set_world`, but at no cost, from a copy that another thread has prepared with `in_world`."""
        self._layout, self._world = other._layout, other._world

    def copy(self) -> "CollisionModel":
        """A model that can be changed apart from this one. It is much cheaper than loading another."""
        return copy.copy(self)

    def allow(self, first: str, second: str) -> None:
        """Stop checking two links, obstacles or held shapes against each other. They need not exist yet."""
        self._allowed |= {frozenset((first, second))}
        self.set_world(self.world)

    def set_joints(self, positions: Mapping[str, float]) -> None:
        """Place joints outside the arm, such as fingers. Mimic joints follow, and other names are ignored."""
        placed = {name: positions.get(name, old) for name, old in self._other_positions.items()}
        self._other_positions, self._rest = placed, self._robot.rest(placed)

    def nearest(self, q: ArrayLike, within: float = np.inf) -> Proximity | None:
        """The nearest pair, or None if none is nearer than `within`. A small `within` is much faster."""
        q = spatial.as_array(q, (len(self.arm.joint_names),), "q")
        for reach in sorted({min(within, _FIRST_LOOK), within}):
            near = self.near(q, 0.0, 0.0, reach)
            if len(near.pairs) and near.spare.min() < reach:
                return Proximity(*self.pair_names(near.pairs[near.spare.argmin()]), float(near.spare.min()))
        return None

    def near(
        self,
        q: Array,
        clearance: float,
        self_clearance: float,
        within: float = 0.0,
        sweep: Array | None = None,
    ) -> NearPairs:
        """Every pair with less than `within` to spare, at q or on the way to q + `sweep`, and a few more."""
        # Fresh arrays and plain floats, since any other kind would have the kernel compiled again.
        q, sweep = np.array(q, float), np.zeros(len(q)) if sweep is None else np.array(sweep, float)
        if not q.shape == sweep.shape == self.arm.limits.lower.shape:
            raise InputError(f"expected {len(self.arm.joint_names)} joint positions, got shape {q.shape}")
        margins = float(clearance), float(self_clearance), float(within)
        found = near_pairs(self._layout.pairing, q, self._rest, sweep, *margins)
        return NearPairs(*found) if found else self._none_near

    def tool_collision(self, X_BT: Array, clearance: float = 0.0) -> Collision | None:
        """Of an obstacle and a link that moves as one with the tool, if the tool were there."""
        layout = self._layout
        X_WS, q = layout.linkage.X_JS.copy(), np.zeros(len(self.arm.joint_names))
        carried = len(layout.carried)
        X_WS[:carried, :3] = body_poses(layout.linkage, self._rest, carried)[:, :3]
        X_WB = self._robot.mounts[self.arm.base_frame][1]
        X_WS[:carried] = X_WB @ X_BT @ spatial.invert(X_WB @ self.arm.tool_pose(q)) @ X_WS[:carried]
        pairs = np.flatnonzero(self.moves_with_tool() & ~layout.is_self & ~layout.is_of_held)
        hits = pairs[
            measure(layout.shapes, X_WS, layout.pairs[pairs], np.full(len(pairs), clearance))[0] < clearance
        ]
        return Collision(0, *self.pair_names(hits[0]), False) if len(hits) else None

    def swept_points(self, path: Array, spacing: float) -> Array:
        """Points on boxes round all that the arm moves, along rows of joint positions.

        Neighbours are at most `spacing` apart, in m, both on a box and along its way.
        """
        layout, robot = self._layout, self._robot
        positions = path @ robot.coupling.T + self._rest
        rows = [row for row, body in enumerate(layout.carried) if robot.driver[body.joint]]
        poses = np.array([body_poses(layout.linkage, at, len(layout.carried))[rows, :3] for at in positions])
        found = []
        for column, row in enumerate(rows):
            pieces = layout.carried[row].geometry.pieces
            p_S = np.pad(
                box_lattice(pieces.halves[0], spacing) + pieces.centers[0],
                ((0, 0), (0, 1)),
                constant_values=1,
            )
            points = poses[:, column] @ p_S.T
            travel = np.append(0.0, np.linalg.norm(np.diff(points, axis=0), axis=1).max(axis=1).cumsum())
            kept = np.unique(
                np.append(np.unique(travel // (spacing / 2), return_index=True)[1], len(path) - 1)
            )
            found.append(points[kept].transpose(0, 2, 1).reshape(-1, 3))
        return np.vstack(found)

    def moves_with_tool(self) -> np.ndarray:
        """For each pair, whether its first body moves as one with the tool."""
        layout, driver = self._layout, self._robot.driver
        is_tools = driver[layout.linkage.joints] == driver[self._robot.mounts[self.arm.tool_frame][0]]
        return is_tools[layout.pairs[:, 0]] | layout.is_of_held

    def limits_from(
        self, q: Array, clearance: float, self_clearance: float, landings: Iterable[Array] = ()
    ) -> Array:
        """The least distance of each pair, in m, for a path that starts at q.

        A pair that starts too near may stay so, but come no nearer. The held body may touch whatever it is
        beside at one of `landings`, where it is lifted or set down, and nothing else.
        """
        layout, held = self._layout, self.world.held
        limits = np.where(layout.is_self, float(self_clearance), float(clearance))
        near = self.near(q, clearance, self_clearance, _CREEP)
        limits[near.pairs] += np.minimum(near.spare - _CREEP, 0.0)
        landed = -SINKING - (held.hold.contact_depth if held and held.hold else 0.0)
        for landing in landings if held else ():
            pairs = self.near(landing, _BESIDE, 0.0).pairs
            pairs = pairs[layout.is_of_held[pairs]]
            limits[pairs] = np.minimum(limits[pairs], landed)
        return limits

    def first_collision(self, path: Array, limits: Array, stride: float = STRIDE) -> Collision | None:
        """Along straight lines between two or more rows of joint positions. `limits_from` gives `limits`.

        A pair may come nearer unseen while no point has moved more than `stride`, in m.
        """
        layout = self._layout
        positions = path @ self._robot.coupling.T + self._rest
        levers = self._robot.levers(layout.carried, positions).max(axis=0, initial=0.0)
        steps = np.abs(np.diff(positions, axis=0)) @ levers
        row, pair = first_violation(
            layout.linkage,
            layout.shapes,
            layout.pairs,
            limits,
            positions,
            np.append(0.0, np.cumsum(steps)),
            stride,
        )
        return None if row < 0 else Collision(row, *self.pair_names(pair), bool(layout.is_of_held[pair]))

    def checker(
        self, clearance: float, self_clearance: float, ends: Sequence[Array], max_tilt: float = np.inf
    ) -> Checker:
        """For the kernels of `sweep`. A pair may come as near as it is at any of `ends`, and a little nearer.

        The tool may tip by `max_tilt` from how it is at the first of them.
        """
        layout, coupling, arm = self._layout, self._robot.coupling, self.arm
        distances = np.where(layout.is_self, float(self_clearance), float(clearance))
        limits = distances.copy()
        for end in ends:
            near = self.near(end, clearance, self_clearance, _CREEP)
            found = distances[near.pairs] + near.spare
            allowed = np.where(found > 0, 0.9 * found, found - _CREEP)
            limits[near.pairs] = np.minimum(limits[near.pairs], allowed)
        slacks = np.where(limits > 0, np.minimum(limits / 2, _MOST_SLACK), _CREEP)

        extremes = np.nan_to_num([arm.limits.lower, arm.limits.upper], posinf=0.0, neginf=0.0)
        levers = np.zeros((len(layout.linkage.joints), len(coupling)))
        positions = np.vstack([extremes, *ends]) @ coupling.T + self._rest
        levers[: len(layout.carried)] = self._robot.levers(layout.carried, positions)
        first, second = levers[layout.pairs.T]
        # A shared joint moves both.
        relative = np.where(first * second, 0.0, first + second) @ np.abs(coupling)

        joint, X_JF = self._robot.mounts[arm.tool_frame]
        up_in_joint = (X_JF @ arm.tool_offset)[:3, :3] @ (arm.up @ arm.tool_pose(ends[0])[:3, :3])
        up = self._robot.mounts[arm.base_frame][1][:3, :3] @ arm.up
        upright = Upright(int(joint), tuple(up_in_joint.tolist()), tuple(up.tolist()), float(max_tilt))
        parts = layout.linkage, layout.shapes, layout.pairs, (limits, slacks), relative, coupling, self._rest
        return new_checker(*parts, len(layout.carried), upright)

    def pair_names(self, pair: int) -> tuple[str, str]:
        return self._layout.pair_names(pair)

    def pair_namer(self) -> Callable[[int], tuple[str, str]]:
        """`pair_names` as it is now, whatever then happens to the world."""
        return self._layout.pair_names

    def any_concave(self, pairs: np.ndarray) -> bool:
        """A concave pair may be near in several places, and `near` gives only the nearest."""
        return bool(self._layout.is_concave[pairs].any())

    def _mostly_touching(self) -> set[frozenset[str]]:
        rng, touches = np.random.default_rng(0), Counter[frozenset[str]]()
        for _ in range(_SAMPLES):
            near = self.near(self.arm.random_positions(rng), _TOUCHING, _TOUCHING)
            touches.update({frozenset(self.pair_names(pair)) for pair in near.pairs[near.spare < 0]})
        return {pair for pair, count in touches.items() if count > _MOSTLY * _SAMPLES}
