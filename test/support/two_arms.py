"""The shipped pair of Pandas empties the bin that they share. The simulator judges."""

import functools
from typing import NamedTuple

from grasp_planner.geometry import Obstacle
from grasp_planner.pick_place import MoveTo, Outcome, Pick, PickPlanner, Place
from grasp_planner.robot import load_cell
from grasp_planner.sim import Simulator, load_scene
from grasp_planner.trials.shared_cell import SharedCell
from grasp_planner.world import World


class Round(NamedTuple):
    placed: int
    duration: float  # s, until the last place has ended
    collisions: list
    failures: list


@functools.cache
def planners():
    return {arm: PickPlanner(robot, robot.description()) for arm, robot in load_cell("two_pandas").items()}


def shared_cell(seed):
    sim = Simulator(planners()["left"].robot, load_scene("shared_bin"), seed)
    things = [Obstacle(item.name, item.shape, sim.object_pose(item.name)) for item in sim.scene.objects]
    return sim, SharedCell(sim, planners(), World([*sim.scene.obstacles, *things]))


def pick_of(sim, item):
    return Pick(
        shape=item.shape, X_WO=sim.object_pose(item.name), mass=item.mass, friction=0.6, body=item.name
    )


def empty_the_bin(seed, arms=("left", "right"), count=None):
    """Each arm takes the next object, and puts it in its own bin. An idle one is parked over its bin."""
    sim, cell = shared_cell(seed)
    waiting, failures = list(sim.scene.objects[:count]), []

    def park(arm, executor):
        q = planners()[arm].robot.home.copy()
        q[0] = 1.3
        assert executor.run(MoveTo(joints=q)).outcome is Outcome.SUCCEEDED

    def work(arm, executor):
        while waiting:
            result = executor.run(pick_of(sim, waiting.pop(0)))
            result = executor.run(Place(surface=f"{arm}_bin")) if result.holding else result
            failures.extend([f"{arm}: {result.message}"] * (result.outcome is not Outcome.SUCCEEDED))

    cell.run({arm: functools.partial(park, arm) for arm in planners()})
    start = sim.time
    cell.run({arm: functools.partial(work, arm) for arm in arms})
    duration = sim.time - start
    sim.step(0.3)
    placed = sum(sim.is_at_rest_in(item.name, f"{arm}_bin") for item in sim.scene.objects for arm in arms)
    return Round(placed, duration, sim.collisions, failures)
