"""Saves each failed goal to `record_dir`."""

import datetime

from rclpy.node import Node

from grasp_planner.pick_place import Outcome
from grasp_planner.pick_place.records import RecordFolder, RecordOptions, record_bytes
from grasp_planner.pick_place.records.attempt import WitnessedPlanner
from grasp_planner.ros.runtime.parameters import declare_options


class GoalRecorder:
    def __init__(self, node: Node) -> None:
        options, self._logger = declare_options(node, RecordOptions), node.get_logger()
        self._folder = RecordFolder(options) if options.record_dir else None

    def goal_ended(self, planner: WitnessedPlanner | None, name: str, outcome: Outcome, message: str) -> None:
        """A goal that ended before any planning has nothing to be planned again."""
        if not (planner and planner.attempts):
            return
        try:
            if self._folder and outcome not in (Outcome.SUCCEEDED, Outcome.CANCELED):
                record, now = (
                    record_bytes(planner, f"{outcome}: {message}"),
                    datetime.datetime.now(datetime.UTC),
                )
                path = self._folder.save(record, f"{name}_{outcome}", now)
                self._logger.info(f"To see why it failed: grasp-planner replay {path}")
        except Exception as error:  # the goal must end, whatever happened
            self._logger.error(f"The goal could not be recorded: {error}")
        planner.attempts.clear()
