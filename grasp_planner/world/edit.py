"""A change to the shared world, and the state that it applies to. Changes compose, so none need be queued."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from grasp_planner.world.body import Body
from grasp_planner.world.world import World

SCENE, UPDATE, HAND, VIEW, PLACED = "scene", "update", "hand", "view", "placed"  # owners
_MOST_REMOVALS = 10_000  # remembered; older ones have long since been applied


class Key(NamedTuple):
    owner: str
    name: str

    @classmethod
    def of(cls, body: Body) -> "Key":
        return cls(body.owner, body.name)


@dataclass(frozen=True)
class WorldSnapshot:
    """What the world node publishes. See WorldState.msg."""

    world: World = field(default_factory=World)
    paused: bool = False
    history: str = ""
    continues: Mapping[str, int] = field(default_factory=dict)  # earlier histories, up to which version
    removed_from_scene: tuple[str, ...] = ()
    speed_scale: float | None = None

    def as_edit(self) -> "Edit":
        """What has been done to the scene."""
        removed = tuple(Key(SCENE, name) for name in self.removed_from_scene)
        added = tuple(body for body in self.world.bodies if body.owner != SCENE)
        return Edit(remove=removed, add=added, paused=self.paused, speed_scale=self.speed_scale)


@dataclass(frozen=True, kw_only=True)
class Edit:
    """An added body replaces any earlier one of its owner and name. Applying it twice is applying it once."""

    clear: frozenset[str] = frozenset()  # owners
    remove: tuple[Key, ...] = ()
    add: tuple[Body, ...] = ()
    paused: bool | None = None
    speed_scale: float | None = None

    def applied_to(self, world: World) -> World:
        """Raises `InputError` if there would be too many bodies."""
        return World(self._bodies_from(world.bodies), world.version + 1)

    def then(self, later: "Edit") -> "Edit":
        return Edit(
            clear=self.clear | later.clear,
            remove=tuple(dict.fromkeys(self.remove + later.remove))[-_MOST_REMOVALS:],
            add=later._bodies_from(self.add),
            paused=self.paused if later.paused is None else later.paused,
            speed_scale=self.speed_scale if later.speed_scale is None else later.speed_scale,
        )

    def _bodies_from(self, bodies: tuple[Body, ...]) -> tuple[Body, ...]:
        gone = {*self.remove, *map(Key.of, self.add)}
        if gone or self.clear:
            bodies = tuple(b for b in bodies if b.owner not in self.clear and (b.owner, b.name) not in gone)
        return bodies + self.add
