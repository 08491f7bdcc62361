"""What is where. See docs/world.md."""

from grasp_planner.world.body import Body, BodyState, Hold
from grasp_planner.world.world import World

__all__ = ["Body", "BodyState", "Hold", "World"]
