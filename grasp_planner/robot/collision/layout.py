"""A robot and one world as the kernels take them: every body, and the pairs to check.

A pick needs over a hundred layouts, which differ in a body or two. So each takes what it can from the last.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Sequence, Set

import numpy as np

from grasp_planner.errors import InputError, brief
from grasp_planner.geometry.proximity.pieces import Geometry, Packed, geometry_of, pack
from grasp_planner.geometry.proximity.search import Shapes
from grasp_planner.robot.arm import Arm
from grasp_planner.robot.collision.bodies import Mounted
from grasp_planner.robot.collision.kernels import Pairing, pin_pairing
from grasp_planner.robot.collision.robot_shapes import RobotShapes
from grasp_planner.spatial import Array
from grasp_planner.world import Body, World

Pairs = Set[frozenset[str]]

_SPARE_NODES = 2000  # of shapes that have left the world, which may stay packed however small it is


class Scenery:
    """A world's obstacles, posed in the model's base joint J. It reuses what `before` has."""

    def __init__(self, obstacles: tuple[Body, ...], X_JW: Array, before: "Scenery | None") -> None:
        self.obstacles, self._rows = obstacles, dict(zip(obstacles, itertools.count()))
        rows = np.array([before._rows.get(body, -1) if before else -1 for body in obstacles], np.int64)
        is_new = rows < 0
        new = [obstacles[index] for index in np.flatnonzero(is_new)]
        geometries = [geometry_of(body.shape) for body in new]
        self.X_JS, self.geometries = np.empty((len(rows), 4, 4)), np.empty(len(rows), object)
        self.sizes = np.empty(len(rows), np.int64)  # in nodes, so one for a convex shape
        if before:
            known = rows[~is_new]
            self.X_JS[~is_new], self.geometries[~is_new] = before.X_JS[known], before.geometries[known]
            self.sizes[~is_new] = before.sizes[known]
        self.X_JS[is_new] = X_JW @ np.reshape([body.X_WO for body in new], (-1, 4, 4))
        self.geometries[is_new], self.sizes[is_new] = geometries, [len(g.pieces.nodes) for g in geometries]


class Layout:
    """Bodies come in the order: links, held and attached bodies, obstacles. It never changes once made.

    `touching` holds pairs of links, and `allowed` pairs of anything, that are not checked.
    `before` is an earlier layout of the same robot.
    Raises `InputError` for a body that is attached to a link that the robot lacks.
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
        self.world, self._unchecked = world, (touching, allowed)
        base, X_JB = robot.mounts[arm.base_frame]
        scenery = before._scenery if before else None
        if scenery is None or scenery.obstacles != world.obstacles:
            scenery = Scenery(world.obstacles, X_JB, scenery)
        self._scenery: Scenery = scenery
        self.carried = carried = [*robot.links, *(_mounted(body, arm, robot) for body in world.carried)]
        self.linkage = robot.linkage(
            np.concatenate([[body.joint for body in carried], np.full(len(scenery.sizes), base)]),
            np.concatenate([np.reshape([body.X_JS for body in carried], (-1, 4, 4)), scenery.X_JS]),
        )

        geometries, hulls = [body.geometry for body in carried], [body.geometry.hull for body in carried]
        self._packed: Packed = _packed([*geometries, *hulls], scenery, before._packed if before else None)
        pieces, root = self._packed
        fixed = list(map(root.__getitem__, scenery.geometries))
        roots = (np.array([*map(root.__getitem__, part), *fixed], np.int64) for part in (geometries, hulls))
        self.shapes = Shapes(pieces, *roots)

        self._skipped_links: np.ndarray
        if before and before._unchecked == self._unchecked:
            self._skipped_links = before._skipped_links
        else:
            self._skipped_links = _among(
                [body.name for body in robot.links], touching | allowed, len(robot.links)
            )
        self.pairs = np.ascontiguousarray(np.argwhere(self._checked(robot, allowed)))
        first, second = self.pairs.T
        is_held = np.array([False] * len(robot.links) + [body.is_held for body in world.carried], bool)
        is_concave = np.concatenate([[not each.is_convex for each in geometries], scenery.sizes > 1]) > 0
        self.is_self = second < len(carried)
        self.is_of_held = is_held[first] & ~self.is_self
        self.is_concave = is_concave[first] | is_concave[second]
        self.pairing = pin_pairing(
            Pairing(self.linkage, self.shapes, self.pairs, self.is_self, robot.coupling)
        )

    def is_of(self, world: World, touching: Pairs, allowed: Pairs) -> bool:
        """Whether a layout of those would be the same as this."""
        return world.bodies == self.world.bodies and (touching, allowed) == self._unchecked

    def pair_names(self, pair: int) -> tuple[str, str]:
        first, second = self.pairs[pair]
        count = len(self.carried)
        other = self.carried[second] if second < count else self._scenery.obstacles[second - count]
        return self.carried[first].name, other.name

    def _checked(self, robot: RobotShapes, allowed: Pairs) -> np.ndarray:
        """For each carried body and each later body, whether they are a pair to check."""
        links, count, driver = len(robot.links), len(self.carried), robot.driver[self.linkage.joints]
        is_checked = np.triu(driver[:count, None] != driver, 1)
        is_checked[:links, :links] &= ~self._skipped_links
        for index, body in enumerate(self.world.carried, links):
            if body.touch_links:
                is_checked[:links, index] &= [link.name not in body.touch_links for link in robot.links]
        named = frozenset().union(*allowed)
        if named and any(body.name in named for body in self.world.bodies):
            names = [body.name for body in self.carried] + [body.name for body in self._scenery.obstacles]
            is_checked &= ~_among(names, allowed, count)
        return is_checked


def _mounted(body: Body, arm: Arm, robot: RobotShapes) -> Mounted:
    if not body.is_held and body.link not in robot.mounts:
        raise InputError(
            f"{brief(body.name)} is attached to {brief(body.link)}, which is no link of the robot"
        )
    joint, X_JL = robot.mounts[arm.tool_frame if body.is_held else body.link]
    X_LO = arm.tool_offset @ body.X_WO if body.is_held else body.X_WO
    return Mounted(body.name, geometry_of(body.shape), joint, X_JL @ X_LO)


def _packed(carried: Sequence[Geometry], scenery: Scenery, before: Packed | None) -> Packed:
    """Afresh, if most of what `before` holds has left the world."""
    geometries = dict.fromkeys(itertools.chain(carried, scenery.geometries))
    kept = sum(len(each.pieces.nodes) for each in geometries if before and each in before.roots)
    is_stale = before and len(before.pieces.nodes) > 2 * kept + _SPARE_NODES
    return pack(geometries, None if is_stale else before)


def _among(names: Sequence[str], pairs: Iterable[frozenset[str]], count: int) -> np.ndarray:
    """For each of the first `count` names and each later one, whether they are one of `pairs`."""
    rows, is_named = defaultdict(list), np.zeros((count, len(names)), bool)
    for index, name in enumerate(names):
        rows[name].append(index)
    for pair in pairs:
        for a, b in itertools.product(rows[min(pair)], rows[max(pair)]):
            is_named[min(a, b) : min(a, b) + 1, max(a, b)] = True
    return is_named
