"""Distances from an arm to the rest of its robot and to the world."""

from grasp_planner.robot.collision.model import MAX_OBSTACLES, CollisionModel

__all__ = ["MAX_OBSTACLES", "CollisionModel"]
