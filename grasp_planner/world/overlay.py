"""What one goal adds to the world, for as long as it lasts."""

from typing import NamedTuple

from grasp_planner.geometry import Obstacle
from grasp_planner.world.world import World


class Overlay(NamedTuple):
    """The goal alone says what is held, and where the bodies that it has taken over are."""

    bodies: tuple[Obstacle, ...] = ()
    hidden: tuple[str, ...] = ()  # the names of those that it has taken over

    def adding(self, *bodies: Obstacle | None) -> "Overlay":
        return self._replace(bodies=(*self.bodies, *filter(None, bodies)))

    def over(self, world: World) -> World:
        taken = (body for body in world.bodies if body.is_held or body.name in self.hidden)
        return world.without(*taken).adding(*self.bodies)
