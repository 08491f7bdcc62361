"""The demo's task executive: one goal, told as it goes, and judged by the simulator's ground truth."""

import dataclasses
import time
from dataclasses import dataclass

import numpy as np
from rclpy.action import ActionClient
from rclpy.node import Node
from rclpy.task import Future

from grasp_planner.action import PickPlace
from grasp_planner.errors import InputError
from grasp_planner.geometry import Obstacle
from grasp_planner.msg import SimState
from grasp_planner.options import Options, option
from grasp_planner.pick_place.routes.keyframes import middle_of
from grasp_planner.ros.convert.standard import pose_from_message
from grasp_planner.ros.pick_place.goals import goal_message
from grasp_planner.ros.runtime.parameters import declare_options
from grasp_planner.ros.runtime.spinning import run_node
from grasp_planner.sim import load_scene
from grasp_planner.trials import goal_in_bin
from grasp_planner.trials.judge import GOAL_TOLERANCE

_SETTLING_TIME = 10.0  # s
_STARTING, _SETTLING = "waiting for the nodes", "waiting for the object to come to rest"


@dataclass(frozen=True, kw_only=True)
class DemoOptions(Options):
    scene: str = option(
        "two_bins", "The simulator's scene. Its first object goes to its `place` or second bin."
    )
    timeout: float = option(300.0, "Real time after which to give up.", unit="s", above=0)


PARAMETERS = (DemoOptions,)


class Demo(Node):
    def __init__(self) -> None:
        super().__init__("demo")
        options = declare_options(self, DemoOptions)
        self._scene = load_scene(options.scene)
        if not self._scene.objects:
            raise InputError("the scene has no object to pick")
        self._item = self._scene.objects[0]
        self._deadline = time.monotonic() + options.timeout
        self._stage, self._told_attempt, self._wanted = _STARTING, 0, np.zeros(3)
        self._client = ActionClient(self, PickPlace, "pick_place/pick_place")
        self.create_subscription(SimState, "sim_arm/state", self._on_state, 1)
        self.create_timer(0.5, self._check_deadline)
        self._say("Waiting for the nodes")

    def _on_state(self, state: SimState) -> None:
        item, seen = self._item, state.objects[0]
        if state.collisions:
            self._end(f"FAILED: a collision of {', '.join(state.collisions)}", 1)
        if self._stage == _STARTING and self._client.server_is_ready():
            self._stage = "picking"
            goal = goal_in_bin(self._scene, item, item.shape, pose_from_message(seen.pose))
            self._wanted = middle_of(item.shape.hull_points(), goal.X_WO_placed)
            others = zip(self._scene.objects[1:], state.objects[1:], strict=True)
            obstacles = [
                Obstacle(other.name, other.shape, pose_from_message(at.pose)) for other, at in others
            ]
            message = goal_message(
                dataclasses.replace(goal, obstacles=obstacles, allow_regrasp=True, allow_push=True),
                item.name,
                state.header.frame_id,
            )
            self._client.send_goal_async(message, self._on_feedback).add_done_callback(self._on_accepted)
        elif self._stage == _SETTLING and seen.at_rest:
            ended = middle_of(item.shape.hull_points(), pose_from_message(seen.pose))
            if (miss := float(np.linalg.norm(ended - self._wanted))) > GOAL_TOLERANCE:
                self._end(f"FAILED: the {item.name} came to rest {miss * 1000:.0f} mm from its goal", 1)
            where = f"in the bin '{seen.bin}'" if seen.bin else "at its goal"
            self._end(f"SUCCESS: the simulator shows the {item.name} at rest {where}", 0)

    def _on_accepted(self, reply: Future) -> None:
        reply.result().get_result_async().add_done_callback(self._on_result)

    def _on_feedback(self, message: PickPlace.Impl.FeedbackMessage) -> None:
        feedback = message.feedback
        if feedback.attempt > self._told_attempt:
            self._told_attempt, p = feedback.attempt, feedback.grasp_pose.pose.position
            self._say(
                f"Grasp at ({p.x:.3f}, {p.y:.3f}, {p.z:.3f}) m: required force "
                f"{feedback.required_force:.2f} N, gripping with {feedback.grip_force:.1f} N"
            )
        self._say(f"Phase: {feedback.phase}")

    def _on_result(self, reply: Future) -> None:
        result = reply.result().result
        if result.error_code != PickPlace.Result.SUCCEEDED:
            self._end(f"FAILED with error code {result.error_code}: {result.message}", 1)
        self._stage = _SETTLING
        self._deadline = time.monotonic() + _SETTLING_TIME

    def _check_deadline(self) -> None:
        if time.monotonic() > self._deadline:
            self._end(f"FAILED: timed out while {self._stage}", 1)

    def _say(self, text: str) -> None:
        print(text, flush=True)

    def _end(self, verdict: str, status: int) -> None:
        self._say(verdict)
        raise SystemExit(status)


def main() -> int:
    return run_node(Demo, status_on_signal=130, ends_on=Exception)
