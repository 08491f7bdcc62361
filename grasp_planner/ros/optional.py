"""The ROS packages that the nodes use where they are installed."""

import importlib.util

HAS_MOVEIT = importlib.util.find_spec("moveit_msgs") is not None
