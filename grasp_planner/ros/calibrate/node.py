"""Refine a camera's pose from its views of the arm. See docs/nodes/calibrate.md."""

import functools
import itertools
import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import yaml
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from std_msgs.msg import String

from grasp_planner import spatial
from grasp_planner.client import Client, GoalFailed
from grasp_planner.errors import InputError
from grasp_planner.geometry import Obstacle, Sphere
from grasp_planner.options import Options, option
from grasp_planner.perception.calibration import Calibration
from grasp_planner.pick_place import Outcome, PickPlanner
from grasp_planner.pick_place.calibration_postures import postures_for
from grasp_planner.robot import load_robot
from grasp_planner.robot.urdf.tree import LinkTree
from grasp_planner.ros.calibrate.sightings import Sightings
from grasp_planner.ros.clients import camera
from grasp_planner.ros.clients.world import FollowerOptions, WorldFollower
from grasp_planner.ros.convert.standard import LATCHED
from grasp_planner.ros.runtime.frames import Frames
from grasp_planner.ros.runtime.parameters import declare_options
from grasp_planner.ros.runtime.queues import OnDemandClock
from grasp_planner.ros.runtime.spinning import run_node
from grasp_planner.spatial import Array

_PATIENCE, _PERIOD = 20.0, 0.2  # s for the other nodes to be heard, and between checks
_AROUND_CAMERA = Sphere(0.15)  # its housing, wherever its rough pose may have put it
_LEAST_VIEWS, _TRIES_FOR_EACH = 3, 3


@dataclass(frozen=True, kw_only=True)
class CalibrateOptions(Options):
    robot: str = option("panda", "A preset's name or file.")
    output: str = option("camera_pose.launch.yaml", "The launch file to write. It must not exist yet.")
    views: int = option(10, "How many postures to look at.", low=_LEAST_VIEWS, high=50)
    speed: float = option(0.25, "Of the tool, at most.", unit="m/s", above=0)
    camera_link: str = option("", "The camera's root link. Empty: its frame next to the robot's, in TF.")


PARAMETERS = (CalibrateOptions, FollowerOptions, *camera.PARAMETERS)


class Calibrate(Node):
    """It moves the arm through `pick_place`, so every move is planned and guarded as any other."""

    def __init__(self) -> None:
        super().__init__("calibrate")
        self._options = declare_options(self, CalibrateOptions)
        self._robot, self._output = load_robot(self._options.robot), Path(self._options.output).expanduser()
        if self._output.exists() or not self._output.parent.is_dir():
            raise InputError(f"output: {self._output} must be a new file in a folder that exists")
        self._frames, self._urdf = Frames(self), ""
        self._camera = camera.RosCamera(self, self._frames, OnDemandClock(self).stamp)
        self._follower = WorldFollower(self, functools.partial(self._frames.lookup, self._robot.base_frame))
        self._work: Future[int] | None = None
        self._cell: Client | None = None
        self._deadline, self._is_ending = time.monotonic() + _PATIENCE, False
        self.create_subscription(String, "robot_description", self._on_description, LATCHED)
        self.create_timer(_PERIOD, self._step, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def wind_down(self) -> bool:
        self._is_ending = True
        if self._cell:
            self._cell.cancel()
        return self._work is None or self._work.done()

    def _on_description(self, message: String) -> None:
        self._urdf = message.data

    def _step(self) -> None:
        if self._is_ending:
            return
        if self._work is None:
            is_heard = self._urdf and self._follower.is_shared
            if not (is_heard and self._camera.is_published) and time.monotonic() < self._deadline:
                return
            if not is_heard:
                raise InputError("robot_description or the world is silent; start arm.launch.py first")
            self._camera.open()
            self._work = ThreadPoolExecutor(1).submit(self._run)
        elif self._work.done():
            raise SystemExit(self._work.result())

    def _run(self) -> int:
        optical = self._camera.frame(self._robot.base_frame).header.frame_id
        sightings = Sightings(self._robot, self._urdf, self._frames, optical)
        parent, root = self._root(optical)
        with Client(self.get_namespace()) as self._cell:
            count = self._gather(self._cell, sightings)
        found = sightings.calibration() if count >= _LEAST_VIEWS else None
        if found is None or found.doubt:
            doubt = (
                found.doubt if found else f"the arm could reach only {count} postures in the camera's view"
            )
            print(f"FAILED: {doubt}. Nothing was written.", flush=True)
            return 1
        X_PR = self._frames.lookup(parent, sightings.mount) @ found.X_MC @ self._frames.lookup(optical, root)
        self._output.write_text(yaml.safe_dump(_launch_file(parent, root, X_PR), sort_keys=False))
        print(
            f"{_summary(found, sightings.X_MC, count)}\nWrote {parent} → {root} to {self._output}", flush=True
        )
        return 0

    def _gather(self, cell: Client, sightings: Sightings) -> int:
        options, world, count = self._options, self._follower.world, 0
        if world.held:
            raise InputError("the hand holds an object; place it first")
        is_on_wrist = sightings.mount != self._robot.base_frame
        housing = [] if is_on_wrist else [Obstacle("camera", _AROUND_CAMERA, sightings.X_MC)]
        planner = PickPlanner(self._robot, self._urdf)
        postures = postures_for(planner, world.adding(*housing), sightings.X_MC, is_on_wrist)
        for q in itertools.islice(postures, _TRIES_FOR_EACH * options.views):
            if self._is_ending or count == options.views:
                break
            try:
                cell.move_to(joints=q, speed=options.speed, obstacles=housing)
            except GoalFailed as failure:
                if failure.outcome is not Outcome.NO_MOTION:
                    raise
                continue
            sightings.add(self._camera.frame(self._robot.base_frame))
            print(f"View {(count := count + 1)} of {options.views}", flush=True)
        if self._is_ending:
            raise InputError("interrupted")
        return count

    def _root(self, optical: str) -> tuple[str, str]:
        """The parent and the child of the transform to replace. The camera's driver owns those below it."""
        chain, root = self._frames.rigid_chain(optical), self._options.camera_link
        robots = {*LinkTree(self._urdf).links, *self._frames.rigid_chain(self._robot.base_frame)}
        own = list(itertools.takewhile(lambda frame: frame not in robots, chain))
        if (root := root or next(reversed(own), "")) not in chain[:-1]:
            raise InputError(f"camera_link: name the camera's root link, one of {', '.join(chain[:-1])}")
        return chain[chain.index(root) + 1], root


def _summary(found: Calibration, X_MC: Array, count: int) -> str:
    shift, turn = np.linalg.norm(spatial.pose_error(X_MC, found.X_MC).reshape(2, 3), axis=1)
    return (
        f"The camera was {1000 * shift:.1f} mm and {np.degrees(turn):.2f}° off. In {count} views, "
        f"{found.share:.0%} of the arm was matched, with a residual of {1000 * found.residual:.2f} mm."
    )


def _launch_file(parent: str, child: str, X_PC: Array) -> dict[str, object]:
    numbers = [*X_PC[:3, 3], *spatial.quaternion_from_rotation(X_PC[:3, :3])]
    pose = [
        f"--{name} {x:.6f}" for name, x in zip(("x", "y", "z", "qx", "qy", "qz", "qw"), numbers, strict=True)
    ]
    for frame in (parent, child):  # launch would expand anything else
        if not all(letter.isalnum() or letter in "_-/." for letter in frame):
            raise InputError(f"the frame {frame!r} cannot be written to a launch file; rename it")
    arguments = " ".join([*pose, f"--frame-id {parent}", f"--child-frame-id {child}"])
    return {"launch": [{"node": {"pkg": "tf2_ros", "exec": "static_transform_publisher", "args": arguments}}]}


def main() -> int:
    return run_node(Calibrate, status_on_signal=130, ends_on=Exception)
