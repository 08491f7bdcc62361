"""Several arms in one simulator and one world, each with its own servo and executor."""

import threading
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from grasp_planner.pick_place import Executor, LocalWorld, PickPlanner, Ports
from grasp_planner.sim import Simulator
from grasp_planner.trials.simulated_cell import SimulatedArm, SimulatedCell, SimulatedHand
from grasp_planner.world import World
from grasp_planner.world.arms import ArmsView
from grasp_planner.world.edit import Edit
from grasp_planner.world.traffic import Traffic

T = TypeVar("T")


class SharedCell:
    """`planners` has one for each arm of the simulator's cell. `surroundings` is the shared world."""

    def __init__(self, simulator: Simulator, planners: Mapping[str, PickPlanner], world: World) -> None:
        self._sim, self.surroundings, traffic = simulator, LocalWorld(world), Traffic(lambda: simulator.time)
        self._cells = {
            arm: SimulatedCell(simulator.for_arm(arm), planner) for arm, planner in planners.items()
        }
        self._executors = {}
        for arm, cell in self._cells.items():
            robot = planners[arm].robot
            own = _OwnWorld(self.surroundings, ArmsView(arm, robot.flange_frame, robot.X_FG))
            ports = Ports(SimulatedArm(cell, own), SimulatedHand(cell), own, traffic)
            self._executors[arm] = Executor(planners[arm], ports)
        self._renew = traffic.advance

    def run(self, jobs: Mapping[str, Callable[[Executor], T]]) -> dict[str, T]:
        """Each job drives one arm. They run in turn for one step each, so a seed fixes the run.

        Planning takes no simulated time.
        """
        batons, working = {arm: threading.Semaphore(0) for arm in jobs}, list(jobs)

        def pass_on(arm: str, duration: float) -> None:
            self._renew(arm)
            if arm == working[-1]:
                for name in self._cells.keys() - set(working):
                    self._cells[name].serve()
                self._sim.step(duration)
            batons[working[(working.index(arm) + 1) % len(working)]].release()
            batons[arm].acquire()

        def work(arm: str) -> T:
            batons[arm].acquire()
            self._cells[arm].advance = lambda duration: pass_on(arm, duration)
            try:
                return jobs[arm](self._executors[arm])
            finally:
                row = working.index(arm)
                working.remove(arm)
                if working:
                    batons[working[row % len(working)]].release()

        with ThreadPoolExecutor(len(jobs)) as pool:
            results = {arm: pool.submit(work, arm) for arm in jobs}
            batons[working[0]].release()
            return {arm: result.result() for arm, result in results.items()}


class _OwnWorld:
    """A `WorldPort`."""

    def __init__(self, shared: LocalWorld, view: ArmsView) -> None:
        self._shared, self._view = shared, view

    @property
    def world(self) -> World:
        return self._view.own(self._shared.world)

    def edit(self, edit: Edit) -> None:
        self._shared.edit(self._view.shared(edit))
