"""Emptying the first bin into the second, judged by the simulator's ground truth."""

import dataclasses
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from grasp_planner import spatial
from grasp_planner.errors import InputError
from grasp_planner.geometry import Box, Obstacle, PointCloud
from grasp_planner.perception import Heap, RobotFilter, View
from grasp_planner.pick_place import PickPlanner, Plan, Progress
from grasp_planner.pick_place.clearing.goal import ClearBin, ClearProgress, ClearResult
from grasp_planner.pick_place.clearing.loop import ClearHooks, Clearing, at_once
from grasp_planner.pick_place.clearing.planner import Survey
from grasp_planner.sim import Bin, Simulator
from grasp_planner.trials.sample import Sample, sample_of
from grasp_planner.trials.simulated_cell import SimulatedCell
from grasp_planner.world import World

T = TypeVar("T")

_SETTLING_TIME = 2.0  # s, at most
_ROUGHLY = 0.06  # m by which the region that is given for a bin is too large
_SAMPLING = 0.002  # m


@dataclass(frozen=True)
class ClearTrial:
    result: ClearResult
    objects: int
    """In the first bin at the start."""
    cleared: int
    """Of those, in the second bin at the end."""
    collisions: list[str]
    duration: float
    """Simulated seconds."""
    planning_time: float
    """Seconds of processor time, for perception and planning."""
    waiting_time: float
    """The part of that which the arm's motion would not have covered."""

    @property
    def success(self) -> bool:
        return self.cleared == self.objects and not self.collisions

    @property
    def picks_per_hour(self) -> float:
        return 3600 * self.cleared / max(self.duration + self.waiting_time, 1e-9)


def run_clearing(
    simulator: Simulator,
    planner: PickPlanner,
    from_depth: bool = True,
    watch: Callable[[ClearProgress], None] = lambda progress: None,
    record: Callable[[Sample], None] | None = None,
    **settings: Any,
) -> ClearTrial:
    """`settings` are fields of `ClearBin`, and `watch` and `record` are called after each period.

    With `from_depth` the planner has the scene's first camera, and is told neither of the objects nor of
    the first bin, but for a rough region. Otherwise it has the true shapes, poses and masses.
    """
    scene, start = simulator.scene, simulator.time
    if len(scene.bins) < 2:
        raise InputError("the scene needs two bins: one to pick from, and one to place in")
    if from_depth and not scene.cameras:
        raise InputError("the scene has no camera")
    source, target = scene.bins[:2]
    names = [item.name for item in scene.objects if _is_in(simulator, item.name, source)]
    watcher = _Stopwatch(simulator)

    def after_period() -> None:
        watch(watcher.progress)
        phase = Progress(watcher.progress.phase, watcher.progress.attempts, plan=watcher.plan)
        if record and (sample := sample_of(cell, ports, phase)):
            record(sample)

    cell = SimulatedCell(simulator, planner, after_period)
    known = dataclasses.replace(scene, bins=scene.bins[1:]) if from_depth else scene
    ports, robot = cell.ports(World(known.obstacles)), RobotFilter(simulator.robot.description())

    def look() -> View | Heap:
        if not from_depth:
            return watcher.uncounted(lambda: _true_heap(simulator, source))
        camera, held = scene.cameras[0], ports.surroundings.world.held
        depth = watcher.uncounted(lambda: simulator.depth_image(camera))
        in_hand = held and Obstacle(held.name, held.shape, simulator.link_pose() @ held.X_WO)
        return robot.apply(
            View.from_depth(depth, camera.sensor.K, simulator.camera_now(camera).X_WC),
            simulator.link_pose,
            in_hand,
        )

    size = source.size + np.array([_ROUGHLY, _ROUGHLY, 0])
    region = Obstacle(source.name, Box(size), source.X_WB @ spatial.pose([0, 0, size[2] / 2]))
    goal = ClearBin(source=region, destination=target.name, **settings)
    hooks = ClearHooks(look, report=watcher.report, submit=watcher.submit)
    result = Clearing(planner, ports, goal, hooks).run()
    watcher.report(ClearProgress("done"))
    duration = simulator.time - start
    while simulator.time < start + duration + _SETTLING_TIME and not all(map(simulator.is_at_rest, names)):
        simulator.step(0.1)
    cleared = sum(_is_in(simulator, name, target) for name in names)
    collisions = [f"{hit.link} hit {hit.other} at {hit.time:.1f} s" for hit in simulator.collisions]
    return ClearTrial(result, len(names), cleared, collisions, duration, watcher.planning, watcher.waiting)


class _Stopwatch:
    """Planning takes no simulated time, so this works out how long a real arm would have waited for it."""

    def __init__(self, simulator: Simulator) -> None:
        self._sim, self.progress = simulator, ClearProgress("starting")
        self.plan: Plan | None = None
        self.planning = self.waiting = self._excluded = self._ready_at = self._since = 0.0

    def report(self, progress: ClearProgress, plan: Plan | None = None) -> None:
        if self.progress.phase in ("looking", "planning"):
            spent = self._now() - self._since
            self.planning, self.waiting = self.planning + spent, self.waiting + spent
        if progress.phase in ("looking", "planning"):
            self.waiting, self._ready_at = self.waiting + max(self._ready_at - self._sim.time, 0.0), 0.0
        self.progress, self.plan, self._since = progress, plan, self._now()

    def submit(self, work: Callable[[], Survey]) -> "Future[Survey]":
        start, done = self._now(), at_once(work)
        self.planning += (spent := self._now() - start)
        self._ready_at = self._sim.time + spent
        return done

    def uncounted(self, work: Callable[[], T]) -> T:
        """The simulator's own work."""
        start, result = time.thread_time(), work()
        self._excluded += time.thread_time() - start
        return result

    def _now(self) -> float:
        return time.thread_time() - self._excluded


def _is_in(simulator: Simulator, name: str, bin_: Bin) -> bool:
    """By its centre of mass, since in a heap it may lean over the rim."""
    (item,) = (item for item in simulator.scene.objects if item.name == name)
    X_BO = spatial.invert(bin_.X_WB) @ simulator.object_pose(name)
    p_BM = spatial.transform_points(X_BO, item.shape.center_of_mass)
    return bool((np.abs(p_BM[:2]) < bin_.size[:2] / 2).all() and p_BM[2] > 0)


def _true_heap(simulator: Simulator, source: Bin) -> Heap:
    items = [item for item in simulator.scene.objects if _is_in(simulator, item.name, source)]
    clouds = []
    for item in items:
        (points, normals, _), X_WO = item.shape.sample(_SAMPLING), simulator.object_pose(item.name)
        clouds.append(PointCloud(spatial.transform_points(X_WO, points), normals @ X_WO[:3, :3].T))
    return Heap.of_clouds(clouds, [], [item.mass for item in items])
