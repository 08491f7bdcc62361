"""Grasps over all the objects of one view. See docs/perception.md."""

from grasp_planner.grasping.heap.planner import VIEW_OPTIONS, HeapPlan, plan_heap

__all__ = ["VIEW_OPTIONS", "HeapPlan", "plan_heap"]
