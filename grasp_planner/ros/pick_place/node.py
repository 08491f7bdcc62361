"""The pick_place node. See docs/nodes/pick_place.md.

A goal runs on a thread of its own, so that the node can take a cancel while it plans.
"""

import dataclasses
import functools
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.task import Future
from std_msgs.msg import String
from visualization_msgs.msg import MarkerArray

from grasp_planner import action
from grasp_planner.errors import InputError
from grasp_planner.grasping import heap as heap_planner
from grasp_planner.grasping.mass import DensityOptions
from grasp_planner.grasping.planner import warm_up
from grasp_planner.options import Options, option
from grasp_planner.perception import HeapOptions, RobotFilter, View
from grasp_planner.pick_place import (
    Executor,
    Hooks,
    Outcome,
    Pick,
    PickOptions,
    PickPlanner,
    PickResult,
    Plan,
    Ports,
    Progress,
    Services,
    Stop,
)
from grasp_planner.pick_place.clearing.goal import ClearBin, ClearProgress, ClearResult
from grasp_planner.pick_place.clearing.loop import ClearHooks, Clearing
from grasp_planner.pick_place.goal import AnyGoal
from grasp_planner.pick_place.records import RecordOptions
from grasp_planner.planning.kernels import load_kernels
from grasp_planner.robot import load_robot
from grasp_planner.ros.clients import camera
from grasp_planner.ros.clients.world import FollowerOptions, WorldFollower
from grasp_planner.ros.convert.actions import ACTIONS
from grasp_planner.ros.convert.standard import LATCHED
from grasp_planner.ros.pick_place.goals import GoalReader
from grasp_planner.ros.pick_place.link import Link, LinkOptions
from grasp_planner.ros.pick_place.markers import motion_markers
from grasp_planner.ros.pick_place.messages import feedback_message, result_message
from grasp_planner.ros.pick_place.ports import RosArm, RosHand, RosScorer, RosTraffic
from grasp_planner.ros.pick_place.recorder import GoalRecorder
from grasp_planner.ros.runtime.frames import Frames, UnknownFrameError
from grasp_planner.ros.runtime.parameters import declare_options
from grasp_planner.ros.runtime.spinning import run_node
from grasp_planner.world.edit import HAND, Edit
from grasp_planner.world.overlay import Overlay
from grasp_planner.world.scene import load_scene


@dataclass(frozen=True, kw_only=True)
class SetupOptions(Options):
    robot: str = option("panda", "A preset's name or file. It must name a gripper.")
    scene: str = option(
        "", "A scene's name or file. Every goal avoids its obstacles and bins, beside the world's."
    )


PARAMETERS = (
    SetupOptions,
    FollowerOptions,
    PickOptions,
    LinkOptions,
    *camera.PARAMETERS,
    HeapOptions,
    DensityOptions,
    RecordOptions,
)

Result = PickResult | ClearResult

_HAND_CHECK_PERIOD, _EMPTY_CHECKS = 0.25, 3  # s, and how many in a row make it sure
_RELEASE_WAIT = 0.5  # s


class PickPlaceNode(Node):
    def __init__(self) -> None:
        super().__init__("pick_place")
        setup = declare_options(self, SetupOptions)
        self._options = declare_options(self, PickOptions)
        self._robot = robot = load_robot(setup.robot)
        self._standing = load_scene(setup.scene).obstacles if setup.scene else []
        warm_up(robot.gripper)
        if self._options.motion != "straight":
            load_kernels()
        self._frames = Frames(self)
        self._link = link = Link(self, robot, declare_options(self, LinkOptions))
        self._arm, self._hand, self._scorer = RosArm(link), RosHand(link), RosScorer(link)
        self._follower = WorldFollower(
            self, functools.partial(self._frames.lookup, robot.base_frame), robot=robot
        )
        self._traffic = RosTraffic(link) if robot.neighbours else None
        self._ports = Ports(self._arm, self._hand, self._follower, self._traffic)
        self._camera = camera.RosCamera(self, self._frames, link.stamp)
        self._heap_options = declare_options(self, HeapOptions), declare_options(self, DensityOptions)
        self._recorder = GoalRecorder(self)
        self._planner: PickPlanner | None = None
        self._urdf = self._loaded_urdf = ""
        self._is_busy = self._is_ending = False
        self._empty_checks = 0
        self._markers = self.create_publisher(MarkerArray, "~/markers", LATCHED)
        self.create_subscription(String, "robot_description", self._on_description, LATCHED)
        self.create_timer(
            _HAND_CHECK_PERIOD, self._watch_idle_hand, clock=Clock(clock_type=ClockType.STEADY_TIME)
        )
        self._servers = [self._serve(name) for name in ACTIONS]

    def wind_down(self) -> bool:
        self._is_ending = True
        return not self._is_busy

    def _serve(self, name: str) -> ActionServer:
        async def execute(handle: ServerGoalHandle) -> Any:
            result: Result = PickResult(Outcome.BUSY, "another goal is running; cancel it first")
            if not self._is_busy:
                self._is_busy, ended = True, Future(executor=self.executor)
                self._follower.catch_up()
                if name == "clear_bin":
                    self._camera.open()
                threading.Thread(target=self._work, args=(name, handle, ended), daemon=True).start()
                result = await ended
                self._camera.close()
                await self._follower.delivered()
                self._is_busy = False
            if result.outcome is Outcome.SUCCEEDED:
                handle.succeed()
            else:
                self.get_logger().warning(f"{name}: {result.outcome}: {result.message}")
                (handle.canceled if handle.is_cancel_requested else handle.abort)()
            result = dataclasses.replace(result, holding=self._follower.world.held is not None)
            return result_message(ACTIONS[name], result, self._robot)

        return ActionServer(
            self,
            ACTIONS[name],
            f"~/{name}",
            execute,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
            result_timeout=60,
        )

    def _work(self, name: str, handle: ServerGoalHandle, ended: Future) -> None:
        result: Result
        try:
            result = self._run(name, handle)
        except Stop as stop:
            result = PickResult(stop.outcome, str(stop))
        except InputError as error:
            result = PickResult(Outcome.INVALID_GOAL, str(error))
        except Exception as error:  # the goal must end, whatever happened
            self.get_logger().error(traceback.format_exc())
            result = PickResult(Outcome.INTERNAL_ERROR, repr(error))
        if self._planner:
            self._recorder.goal_ended(self._planner, name, result)
        assert self.executor is not None
        self.executor.create_task(ended.set_result, result)

    def _run(self, name: str, handle: ServerGoalHandle) -> Result:
        link, robot, request = self._link, self._robot, handle.request
        link.stop_reason = lambda: (
            "canceled"
            if handle.is_cancel_requested
            else "the node is shutting down"
            if self._is_ending
            else ""
        )
        link.connect(lambda: self._absent_part(picks="pick" in name))
        planner, joints = self._current_planner(), dict(zip(robot.joints, link.q, strict=True))
        reader = GoalReader(self._frames, robot.base_frame, self._follower.world, self._standing, joints)
        goal = getattr(reader, name)(request)
        self._hand.check_cap(getattr(goal, "max_grip_force", None))
        if isinstance(goal, ClearBin):
            return self._clear(handle, goal, planner)
        executor = Executor(planner, self._ports)
        hooks = self._hooks(name, handle, goal, planner)
        if getattr(request, "plan_only", False):
            result = executor.run(goal, hooks, plan_only=True)
            self._markers.publish(motion_markers(result.plan, planner.arm, robot))
            return result
        try:
            self._claim(Overlay(tuple(goal.obstacles)).adding(self._follower.world.held))
            return executor.run(goal, hooks)
        finally:
            self._release()

    def _clear(self, handle: ServerGoalHandle, goal: ClearBin, planner: PickPlanner) -> ClearResult:
        self.get_logger().info("Loading the solvers for views; the first run compiles them", once=True)
        heap_planner.warm_up(planner.gripper)  # only now, since most cells never need it
        look = functools.partial(self._look, RobotFilter(self._loaded_urdf))
        drawn: list[Plan | None] = []

        def report(progress: ClearProgress, plan: Plan | None) -> None:
            if plan and drawn != [plan]:
                drawn[:] = [plan]
                self._markers.publish(motion_markers(plan, planner.arm, self._robot))
            handle.publish_feedback(action.ClearBin.Feedback(**vars(progress)))

        services = Services(should_stop=lambda: bool(self._link.stop_reason()))
        try:
            self._claim(Overlay(tuple(goal.obstacles)).adding(self._follower.world.held))
            with ThreadPoolExecutor(1) as pool:
                hooks = ClearHooks(look, services, report, pool.submit)
                return Clearing(planner, self._ports, goal, hooks, *self._heap_options).run()
        finally:
            self._release()

    def _look(self, robot_filter: RobotFilter) -> View:
        robot = self._robot
        frame = self._camera.frame(robot.base_frame, self._link.check_stop)
        tool = robot.flange_frame, robot.X_FG
        return frame.without_robot(robot_filter, self._frames, robot.base_frame, self._follower.world, tool)

    def _hooks(self, name: str, handle: ServerGoalHandle, goal: AnyGoal, planner: PickPlanner) -> Hooks:
        robot, drawn = self._robot, list[Plan | None]()

        def observe(last: Pick) -> Pick | None:
            if not (frame := getattr(handle.request, "object_frame", "")):
                return None
            try:
                seen = dataclasses.replace(last, X_WO=self._frames.lookup(robot.base_frame, frame))
            except UnknownFrameError as error:
                self.get_logger().warning(f"Cannot find the object again: {error}")
                return None
            self._scorer.position = seen.X_WO[:3, 3]
            return seen

        def report(progress: Progress) -> None:
            if drawn != [progress.plan]:
                drawn[:] = [progress.plan]
                self._markers.publish(motion_markers(progress.plan, planner.arm, robot))
            handle.publish_feedback(feedback_message(ACTIONS[name], progress, robot))

        services = Services(should_stop=lambda: bool(self._link.stop_reason()))
        if isinstance(goal, Pick):
            self._scorer.position, services = goal.X_WO[:3, 3], services._replace(score=self._scorer.score)
        return Hooks(services, observe, report)

    def _claim(self, overlay: Overlay) -> None:
        """Another sender's last command may take a moment to run out."""
        deadline = self._link.now() + self._options.blocked_timeout
        while refusal := self._arm.claim(overlay):
            if self._link.now() > deadline:
                raise Stop(Outcome.BUSY, refusal)
            self._link.pass_period()

    def _release(self) -> None:
        """The result waits for this, so that its caller finds the arm free."""
        done = threading.Event()
        self._arm.release(Overlay().adding(self._follower.world.held)).add_done_callback(lambda _: done.set())
        done.wait(_RELEASE_WAIT)

    def _absent_part(self, picks: bool) -> Stop | None:
        if not self._urdf:
            return Stop(Outcome.DRIVER_UNAVAILABLE, "nothing on robot_description")
        if missing := self._follower.missing:
            return Stop(Outcome.WORLD_UNAVAILABLE, missing)
        if self._traffic and (absent := self._traffic.absence()):
            return absent
        return self._arm.absence() or self._hand.absence() or (self._scorer.absence() if picks else None)

    def _current_planner(self) -> PickPlanner:
        """A description that cannot be used is refused, and the last good one is kept."""
        urdf = self._urdf
        if self._planner is None or urdf != self._loaded_urdf:
            try:
                self._planner = PickPlanner(self._robot, urdf, self._options)
                self._arm.units = self._planner.arm.units
                for warning in self._planner.collision.warnings:
                    self.get_logger().warning(warning)
            except InputError as error:
                fault = f"robot_description does not fit the preset: {error}"
                if self._planner is None:
                    raise Stop(Outcome.DRIVER_UNAVAILABLE, fault) from None
                self.get_logger().error(f"{fault}. The last good one is kept.")
            self._loaded_urdf = urdf
        return self._planner

    def _on_description(self, message: String) -> None:
        self._urdf = message.data

    def _watch_idle_hand(self) -> None:
        """When someone opens the gripper between goals, what it held leaves the world."""
        held, link = self._follower.world.held, self._link
        if self._is_busy or held is None or held.hold is None or link.silent_part():
            self._empty_checks = 0
            return
        control = self._robot.gripper.control(self._hand, self._options)
        seems_held = control.seems_to_hold(held.hold, self._hand.reading_at(link.now()))
        self._empty_checks = 0 if seems_held else self._empty_checks + 1
        if self._empty_checks >= _EMPTY_CHECKS:
            self._follower.edit(Edit(clear=frozenset([HAND])))
            self._arm.set_payload(0.0, np.zeros(3))
            self._arm.release(Overlay())


def main() -> int:
    return run_node(PickPlaceNode)
