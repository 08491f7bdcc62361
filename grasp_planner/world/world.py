"""The surroundings of an arm, as a value."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from grasp_planner.errors import InputError, brief, unknown_name
from grasp_planner.geometry import Obstacle
from grasp_planner.world.body import Body

MAX_BODIES = 5000
MAX_OBSTACLES = 1000  # in one request or goal


@dataclass(frozen=True, eq=False, init=False)
class World:
    """Bodies, posed in the arm's base frame. A change returns a new world, so threads may share one.

    Raises `InputError` for anything but obstacles, and for more than `MAX_BODIES`.
    """

    bodies: tuple[Body, ...]
    version: int
    """It grows with each change."""

    def __init__(self, obstacles: Iterable[Obstacle] = (), version: int = 0) -> None:
        given = tuple(obstacles)
        if len(given) > MAX_BODIES:
            raise InputError(f"{len(given):,} bodies are past the limit of {MAX_BODIES:,}")
        if set(map(type, given)) - {Body}:
            for obstacle in given:
                if not isinstance(obstacle, Obstacle):
                    raise InputError(f"a world is made of Obstacle, got {brief(obstacle)}")
            given = tuple(map(Body.of, given))
        object.__setattr__(self, "bodies", given)
        object.__setattr__(self, "version", version)

    @cached_property
    def carried(self) -> tuple[Body, ...]:
        """The bodies that move with the robot: the held one, and those attached to its links."""
        return tuple(body for body in self.bodies if body.is_carried)

    @cached_property
    def obstacles(self) -> tuple[Body, ...]:
        """Every body that stands still."""
        return self.without(*self.carried).bodies if self.carried else self.bodies

    @property
    def held(self) -> Body | None:
        return next((body for body in self.carried if body.is_held), None)

    def body(self, name: str) -> Body:
        """The one of that name. Raises `InputError` if there is none, or several."""
        found = [body for body in self.bodies if body.name == name]
        if not found:
            raise unknown_name("body", name, dict.fromkeys(body.name for body in self.bodies[:50]))
        if len(found) > 1:
            raise InputError(
                f"{len(found)} bodies are named {brief(name)}; give the one that is meant its own"
            )
        return found[0]

    def adding(self, *obstacles: Obstacle) -> "World":
        """With these as well, whatever their names."""
        return World([*self.bodies, *obstacles], self.version + 1)

    def without(self, *bodies: Body | None) -> "World":
        """Without these very bodies. One that is not in the world is passed over."""
        gone = set(bodies)
        return World([body for body in self.bodies if body not in gone], self.version + 1)
