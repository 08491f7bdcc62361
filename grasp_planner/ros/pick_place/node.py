"""The pick_place node. See docs/nodes/pick_place.md.

A goal runs on a thread of its own, so that the node can take a cancel while it plans.
"""

import dataclasses
import threading
import traceback
from dataclasses import dataclass

from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.node import Node
from rclpy.task import Future

from grasp_planner.action import PickPlace
from grasp_planner.errors import InputError
from grasp_planner.grasping.planner import warm_up
from grasp_planner.options import Options, option
from grasp_planner.pick_place import (
    Outcome,
    PickExecutor,
    PickGoal,
    PickOptions,
    PickPlanner,
    PickResult,
    Stop,
)
from grasp_planner.robot import load_robot
from grasp_planner.ros.frames import Frames, UnknownFrameError
from grasp_planner.ros.parameters import declare_options
from grasp_planner.ros.pick_place.messages import feedback_message, goal_from_message, result_message
from grasp_planner.ros.pick_place.ports import CellOptions, GoalHooks, RosCell
from grasp_planner.ros.spinning import run_node
from grasp_planner.world.scene import load_scene


@dataclass(frozen=True, kw_only=True)
class SetupOptions(Options):
    robot: str = option("panda", "A preset's name or file. It must name a gripper.")
    scene: str = option("", "A scene's name or file. Every goal avoids its obstacles and bins.")


PARAMETERS = (SetupOptions, PickOptions, CellOptions)


class PickPlaceNode(Node):
    def __init__(self) -> None:
        super().__init__("pick_place")
        setup = declare_options(self, SetupOptions)
        self._options = declare_options(self, PickOptions)
        self._robot = load_robot(setup.robot)
        self._standing = load_scene(setup.scene).obstacles if setup.scene else []
        warm_up(self._robot.gripper)
        self._frames = Frames(self)
        self._cell = RosCell(self, self._robot, declare_options(self, CellOptions))
        self._picker: PickExecutor | None = None
        self._urdf = ""
        self._is_busy = self._is_ending = False
        self._server = ActionServer(
            self,
            PickPlace,
            "~/pick_place",
            self._execute,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
            result_timeout=60,
        )

    def wind_down(self) -> bool:
        self._is_ending = True
        return not self._is_busy

    async def _execute(self, handle: ServerGoalHandle) -> PickPlace.Result:
        result = PickResult(Outcome.BUSY, "another goal is running; cancel it first")
        if not self._is_busy:
            self._is_busy, ended = True, Future(executor=self.executor)
            threading.Thread(target=self._work, args=(handle, ended), daemon=True).start()
            result = await ended
            self._is_busy = False
        if result.outcome is Outcome.SUCCEEDED:
            handle.succeed()
        else:
            self.get_logger().warning(f"{result.outcome}: {result.message}")
            (handle.canceled if handle.is_cancel_requested else handle.abort)()
        return result_message(result, self._robot.base_frame)

    def _work(self, handle: ServerGoalHandle, ended: Future) -> None:
        try:
            result = self._pick(handle)
        except Stop as stop:
            result = PickResult(stop.outcome, str(stop))
        except InputError as error:
            result = PickResult(Outcome.INVALID_GOAL, str(error))
        except Exception as error:  # the goal must end, whatever happened
            self.get_logger().error(traceback.format_exc())
            result = PickResult(Outcome.INTERNAL_ERROR, repr(error))
        result = dataclasses.replace(result, holding=bool(self._picker and self._picker.is_holding))
        assert self.executor is not None
        self.executor.create_task(ended.set_result, result)

    def _pick(self, handle: ServerGoalHandle) -> PickResult:
        base, frame = self._robot.base_frame, handle.request.object_frame

        def stop_reason() -> str:
            return "canceled" if handle.is_cancel_requested else "the node is shutting down" * self._is_ending

        def observe(goal: PickGoal) -> PickGoal | None:
            try:
                return dataclasses.replace(goal, X_WO=self._frames.lookup(base, frame)) if frame else None
            except UnknownFrameError as error:
                self.get_logger().warning(f"Cannot find the object again: {error}")
                return None

        self._cell.hooks = GoalHooks(
            stop_reason, observe, lambda now: handle.publish_feedback(feedback_message(now, base))
        )
        urdf = self._cell.connect()
        goal = goal_from_message(handle.request, self._frames, base, self._standing)
        return self._picker_for(urdf).run(goal)

    def _picker_for(self, urdf: str) -> PickExecutor:
        if self._picker is None or urdf != self._urdf:
            try:
                planner = PickPlanner(self._robot, urdf, self._options)
            except InputError as error:
                raise Stop(
                    Outcome.DRIVER_UNAVAILABLE, f"robot_description does not fit the preset: {error}"
                ) from None
            for warning in planner.collision.warnings:
                self.get_logger().warning(warning)
            self._picker, self._urdf = PickExecutor(planner, self._cell), urdf
        return self._picker


def main() -> int:
    return run_node(PickPlaceNode)
