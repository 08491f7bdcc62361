"""Saves each failed goal to `record_dir`."""

import datetime

from rclpy.node import Node

from grasp_planner.pick_place import Outcome, PickPlanner, PickResult
from grasp_planner.pick_place.clearing.goal import ClearResult
from grasp_planner.pick_place.records import RecordFolder, RecordOptions, record_bytes
from grasp_planner.ros.runtime.parameters import declare_options


class GoalRecorder:
    def __init__(self, node: Node) -> None:
        options, self._logger = declare_options(node, RecordOptions), node.get_logger()
        self._folder = RecordFolder(options) if options.record_dir else None

    def goal_ended(self, planner: PickPlanner, name: str, result: PickResult | ClearResult) -> None:
        """A goal that ended before any planning has nothing to be planned again."""
        if not (self._folder and result.planning) or result.outcome in (Outcome.SUCCEEDED, Outcome.CANCELED):
            return
        try:
            record = record_bytes(planner, result.planning, f"{result.outcome}: {result.message}")
            path = self._folder.save(record, f"{name}_{result.outcome}", datetime.datetime.now(datetime.UTC))
            self._logger.info(f"To see why it failed: grasp-planner replay {path}")
        except Exception as error:  # the goal must end, whatever happened
            self._logger.error(f"The goal could not be recorded: {error}")
