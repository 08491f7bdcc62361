"""A robot and one world as the kernels take them: every body, and the pairs to check."""

import itertools
from collections import defaultdict
from collections.abc import Sequence, Set

import numpy as np

from grasp_planner.geometry import Primitive
from grasp_planner.geometry.proximity.pieces import Geometry, Pieces, geometry_of, pack
from grasp_planner.geometry.proximity.search import Shapes
from grasp_planner.robot.arm import Arm
from grasp_planner.robot.collision.bodies import Mounted
from grasp_planner.robot.collision.kernels import Pairing, pin_pairing
from grasp_planner.robot.collision.robot_shapes import RobotShapes
from grasp_planner.world import World

Pairs = Set[frozenset[str]]


class Layout:
    """Bodies come in the order: links, held bodies, obstacles. It never changes once made.

    `touching` holds pairs of links, and `allowed` pairs of anything, that are not checked.
    `before` is an earlier layout of the same robot, whose arrays are shared if they hold every shape.
    """

    def __init__(
        self,
        arm: Arm,
        robot: RobotShapes,
        world: World,
        touching: Pairs,
        allowed: Pairs,
        before: "Layout | None",
    ) -> None:
        self.world = world
        (tool, X_JF), (base, X_JB) = robot.mounts[arm.tool_frame], robot.mounts[arm.base_frame]
        # Each primitive keeps its geometry, so that moving or picking one packs nothing afresh.
        known = before._primitives if before else {}
        self._primitives: dict[tuple[type, bytes], Geometry] = {}
        self.bodies = bodies = list(robot.links)
        for body in sorted(world.bodies, key=lambda body: not body.is_held):
            if isinstance(body.shape, Primitive):
                key = type(body.shape), body.shape.extents.tobytes()
                geometry = self._primitives.setdefault(key, known.get(key) or geometry_of(body.shape))
            else:
                geometry = geometry_of(body.shape)
            joint, X_JW = (tool, X_JF @ arm.tool_offset) if body.is_held else (base, X_JB)
            bodies.append(Mounted(body.name, geometry, joint, X_JW @ body.X_WO))
        links, carried = len(robot.links), len(bodies) - len(world.obstacles)
        self.carried, self.linkage = bodies[:carried], robot.linkage(bodies)

        hulls = [body.geometry.hull if i < carried else body.geometry for i, body in enumerate(bodies)]
        geometries = [body.geometry for body in bodies]
        self._packed: tuple[Pieces, dict[Geometry, int]]
        if before and before._packed[1].keys() >= {*geometries, *hulls}:
            self._packed = before._packed
        else:
            self._packed = pack([*geometries, *hulls])
        pieces, root = self._packed
        self.shapes = Shapes(
            pieces, *(np.array([root[g] for g in part], np.int64) for part in (geometries, hulls))
        )

        driver = robot.driver[self.linkage.joints]
        self._touching: tuple[Pairs, np.ndarray]
        if before and before._touching[0] is touching:
            self._touching = before._touching
        else:
            self._touching = touching, _among(robot.links, touching, links)
        is_checked = np.triu(driver[:carried, None] != driver, 1)
        is_checked[:links, :links] &= ~self._touching[1]
        if allowed:
            is_checked &= ~_among(bodies, allowed, carried)
        self.pairs = np.ascontiguousarray(np.argwhere(is_checked))
        self.is_self = self.pairs[:, 1] < carried
        self.is_of_held = (self.pairs[:, 0] >= links) & ~self.is_self
        self.is_concave = np.array([not g.is_convex for g in geometries], bool)[self.pairs].any(axis=1)
        self.pairing = pin_pairing(
            Pairing(self.linkage, self.shapes, self.pairs, self.is_self, robot.coupling)
        )

    def pair_names(self, pair: int) -> tuple[str, str]:
        first, second = self.pairs[pair]
        return self.bodies[first].name, self.bodies[second].name


def _among(bodies: Sequence[Mounted], pairs: Pairs, count: int) -> np.ndarray:
    """For each of the first `count` bodies and each later one, whether their names are one of `pairs`."""
    rows, is_named = defaultdict(list), np.zeros((count, len(bodies)), bool)
    for index, body in enumerate(bodies):
        rows[body.name].append(index)
    for names in pairs:
        for a, b in itertools.product(rows[min(names)], rows[max(names)]):
            is_named[min(a, b) : min(a, b) + 1, max(a, b)] = True
    return is_named
