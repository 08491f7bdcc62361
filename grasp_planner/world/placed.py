"""Objects that the arm has put down. Each stays until it is picked, removed or seen to be gone."""

import dataclasses
import itertools
from collections.abc import Container

from grasp_planner import spatial
from grasp_planner.geometry import Surface
from grasp_planner.spatial import Array
from grasp_planner.world.body import Body, BodyState
from grasp_planner.world.edit import PLACED, SCENE, UPDATE, VIEW, Edit, Key
from grasp_planner.world.world import World

_MARGIN = 0.005  # m round a box, for a flat object or a seen face


def placed_body(world: World, held: Body, X_WO: Array) -> Body:
    """What a release at `X_WO` leaves in the world.

    A body that the user or the scene gave is the user's again. Any other has the owner `PLACED`. It keeps a
    name that a detector or MoveIt gave it, or else takes the first free one of `placed_0`, `placed_1`...
    """
    hold, name, owner = held.holding, held.name, PLACED
    names = {body.name for body in world.obstacles}
    if hold.stays and hold.owner in ("", SCENE, UPDATE):
        owner = UPDATE
    elif not hold.stays or hold.owner == VIEW or name in names:  # each view uses its names again
        name = free_name(PLACED, names)
    return Body(name, held.shape, X_WO, BodyState.FREE, owner)


def with_free_names(release: Edit, world: World) -> Edit:
    """Another arm may have taken the name of a placed body since the release was planned."""
    taken = {body.name for body in world.obstacles if Key.of(body) not in release.remove}
    added: list[Body] = []
    for body in release.add:
        name = free_name(PLACED, taken) if body.owner == PLACED and body.name in taken else body.name
        added.append(dataclasses.replace(body, name=name))
        taken.add(name)
    return dataclasses.replace(release, add=tuple(added))


def coincide(first: Surface, second: Surface, X_AB: Array) -> bool:
    """Whether two shapes are likely one object, with the second at `X_AB` in the first."""
    return _has_middle_of(first, second, X_AB) and _has_middle_of(second, first, spatial.invert(X_AB))


def free_name(stem: str, taken: Container[str]) -> str:
    """The first of `stem_0`, `stem_1`... that is not taken."""
    return next(name for count in itertools.count() if (name := f"{stem}_{count}") not in taken)


def _has_middle_of(first: Surface, second: Surface, X_AB: Array) -> bool:
    middle, (low, high) = X_AB[:3] @ [*second.bounds.mean(axis=0), 1.0], first.bounds
    return bool(((low - _MARGIN <= middle) & (middle <= high + _MARGIN)).all())
