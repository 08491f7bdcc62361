"""A small client of the nodes, for task executives. It needs ROS 2. See docs/client.md."""

from grasp_planner.client.client import Client
from grasp_planner.client.connection import NodeUnavailable
from grasp_planner.client.task import GoalFailed, GoalTimedOut, Result, Task
from grasp_planner.client.thing import Thing

__all__ = ["Client", "GoalFailed", "GoalTimedOut", "NodeUnavailable", "Result", "Task", "Thing"]
