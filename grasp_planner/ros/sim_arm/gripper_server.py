"""The simulated gripper's action, which behaves as the real drivers' do.

A goal that stalls on an object is aborted, with `stalled` set, and the gripper keeps squeezing.
"""

import math
from typing import Any

from control_msgs.action import GripperCommand, ParallelGripperCommand
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.node import Node
from sensor_msgs.msg import JointState

from grasp_planner.robot import Gripper
from grasp_planner.sim import Simulator

_TOLERANCE = 0.0005  # m of width
_STALL_SPEED = 0.002  # m/s
_STALL_TIME = 0.1  # s


class SimGripperServer:
    def __init__(self, node: Node, sim: Simulator, gripper: Gripper) -> None:
        self._sim, self._gripper, self._logger = sim, gripper, node.get_logger()
        self._is_parallel = self._gripper.action_type == "parallel_gripper_command"
        self._action = ParallelGripperCommand if self._is_parallel else GripperCommand
        self._goal: ServerGoalHandle | None = None
        self._width = self._moved_at = 0.0
        self._endings: dict[bytes, tuple[bool, bool]] = {}
        self._server = ActionServer(
            node,
            self._action,
            self._gripper.action,
            self._report,
            goal_callback=self._judge,
            handle_accepted_callback=self._start,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
            result_timeout=30,
        )

    def update(self) -> None:
        """Call after each advance of the simulation."""
        if self._goal is None:
            return
        if abs(self._sim.gripper_speed) > _STALL_SPEED:
            self._moved_at = self._sim.time
        if self._goal.is_cancel_requested:
            self._sim.command_gripper(self._sim.gripper_width)
            self.end_goal()
        elif abs(self._sim.gripper_width - self._width) < _TOLERANCE:
            self.end_goal(reached=True)
        elif self._sim.time - self._moved_at > _STALL_TIME:
            self.end_goal(stalled=True)

    def end_goal(self, reached: bool = False, stalled: bool = False) -> None:
        """rclpy takes a result only from the execute callback, so that runs last, and returns at once."""
        if self._goal is not None:
            self._endings[bytes(self._goal.goal_id.uuid)] = (reached, stalled)
            self._goal.execute()
            self._goal = None

    def _wanted(self, goal: Any) -> tuple[list[float], float]:
        """The positions and the effort. Each action has its own way of giving no effort."""
        greatest = self._gripper.effort(math.inf)
        if self._is_parallel:
            return list(goal.command.position), next(iter(goal.command.effort), greatest)
        return [goal.command.position], goal.command.max_effort or greatest

    def _judge(self, goal: Any) -> GoalResponse:
        positions, effort = self._wanted(goal)
        if len(positions) == 1 and math.isfinite(positions[0]) and math.isfinite(effort):
            return GoalResponse.ACCEPT
        self._logger.warning(
            f"Rejected a gripper goal: expected one finite position and effort, got {goal.command}"
        )
        return GoalResponse.REJECT

    def _start(self, goal: ServerGoalHandle) -> None:
        self.end_goal()
        (position,), effort = self._wanted(goal.request)
        self._goal, self._width, self._moved_at = goal, self._gripper.width(position), self._sim.time
        travel = self._gripper.stroke[:, 0]
        if not self._is_parallel and not travel.min() - 1e-6 <= position <= travel.max() + 1e-6:
            self._logger.warning(
                f"The gripper's position must be {travel.min():g} to {travel.max():g}, got {position:g}"
            )
            self.end_goal()  # Franka's driver aborts; Robotiq's goes as far as it can
        else:
            self._sim.command_gripper(self._width, self._gripper.force(effort))

    def _report(self, goal: ServerGoalHandle) -> Any:
        reached, stalled = self._endings.pop(bytes(goal.goal_id.uuid))
        (goal.canceled if goal.is_cancel_requested else goal.succeed if reached else goal.abort)()
        result = self._action.Result(reached_goal=reached, stalled=stalled)
        position, force = self._gripper.joint_position(self._sim.gripper_width), self._sim.pad_force
        if self._is_parallel:
            result.state = JointState(name=[self._gripper.joint], position=[position], effort=[force])
        else:
            result.position, result.effort = position, force
        return result
