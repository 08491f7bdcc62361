"""Distances from an arm to the rest of its robot and to the world."""

from grasp_planner.robot.collision.model import CollisionModel

__all__ = ["CollisionModel"]
