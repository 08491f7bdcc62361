"""What a view changes in the world."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage

from grasp_planner import spatial
from grasp_planner.geometry import Obstacle, PointCloud
from grasp_planner.perception.heap import Heap, thinned
from grasp_planner.perception.masks import is_in_box, is_on_bodies
from grasp_planner.perception.view import Space, View
from grasp_planner.world import Body, BodyState, World
from grasp_planner.world.edit import VIEW, Edit, Key

_GONE = 0.7  # of a body's surface that must be seen through
_ON_A_SLAB = 0.002  # m
_SAMPLING = 0.01  # m
_HOLE = 5  # pixels across a hole in the depth that is no mere dropout
_MOST_REMEMBERED = 100_000  # points


def known_bodies(world: World) -> list[Body]:
    """The furniture, which a view must not take for objects."""
    return [body for body in world.obstacles if body.state is BodyState.FIXED and body.owner != VIEW]


def object_names(world: World, heap: Heap) -> list[str]:
    """One that was placed keeps its name. Else object i is `view/object_i`, marked if that is taken."""
    placed = [body for body in world.obstacles if body.state is BodyState.FREE]
    taken, names = {body.name for body in world.bodies if body.owner != VIEW}, []
    for index, thing in enumerate(heap.objects):
        shares = {body.name: is_on_bodies(thing.seen.points, [body]).mean() for body in placed}
        own = (f"{VIEW}/object_{index}{f'_{n}' * (n > 1)}" for n in itertools.count(1))
        same = (name for name, share in shares.items() if share >= 0.5)
        names.append(next(itertools.chain(same, (name for name in own if name not in taken))))
    return names


def seen_bodies(obstacles: Sequence[Obstacle]) -> tuple[Body, ...]:
    return tuple(Body(f"{VIEW}/{each.name}", each.shape, each.X_WO, owner=VIEW) for each in obstacles)


def view_edit(world: World, heap: Heap) -> Edit:
    """The view's bodies in place of the last view's. The objects have their `object_names`.

    Earlier points stay where this view has no depth, as outside its picture. A body that was placed is
    removed if the camera sees through it, and otherwise keeps its name.
    """
    placed = [body for body in world.obstacles if body.state is BodyState.FREE]
    gone = [body for body in placed if heap.view and _is_gone(heap.view, body)]
    still_there = [body for body in placed if body not in gone]
    found = _unknown_surroundings(heap, known_bodies(world)) + [
        Obstacle(name.removeprefix(f"{VIEW}/"), thing.shape)
        for name, thing in zip(object_names(world.without(*gone), heap), heap.objects, strict=True)
        if is_on_bodies(thing.seen.points, still_there).mean() < 0.5
    ]
    if heap.view and len(points := _out_of_sight(heap.view, world)):
        found.append(Obstacle("earlier", PointCloud(points)))
    return Edit(clear=frozenset([VIEW]), remove=tuple(map(Key.of, gone)), add=seen_bodies(found))


def _unknown_surroundings(heap: Heap, known: Sequence[Obstacle]) -> list[Obstacle]:
    """What is seen of a known body is that body. A bin whose floor is known is known whole."""
    points = heap.view.points[::3, ::3][heap.view.is_seen[::3, ::3]] if heap.view else heap.rest
    is_known, same = is_on_bodies(points, known), set()
    for slab in heap.slabs:
        if (is_on := is_in_box(points, slab, _ON_A_SLAB)).any() and is_known[is_on].mean() > 0.5:
            same.add(slab.name.removesuffix("/floor"))
    slabs = [slab for slab in heap.slabs if not same & {slab.name, slab.name.partition("/")[0]}]
    return replace(heap, slabs=slabs, rest=heap.rest[~is_on_bodies(heap.rest, known)]).obstacles(
        objects=False
    )


def _is_gone(view: View, body: Body) -> bool:
    points = spatial.transform_points(body.X_WO, body.shape.sample(_SAMPLING).points)
    return bool(len(points) and np.mean(view.classify(points) == Space.EMPTY) > _GONE)


def _out_of_sight(view: View, world: World) -> np.ndarray:
    clouds = [
        spatial.transform_points(body.X_WO, body.shape.sample(_SAMPLING).points)
        if not isinstance(body.shape, PointCloud)
        else spatial.transform_points(body.X_WO, body.shape.points)
        for body in world.obstacles
        if body.owner == VIEW and (isinstance(body.shape, PointCloud) or "/wall" in body.name)
    ]
    points = np.vstack([np.empty((0, 3)), *clouds])
    is_blind = ~ndimage.maximum_filter(view.is_seen, _HOLE)
    return thinned(points[is_blind[view.pixels_of(points)[:2]]])[:_MOST_REMEMBERED]
