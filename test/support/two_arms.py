"""The shipped pair of Pandas empties the bin that they share. The simulator judges."""

import dataclasses
import functools
import itertools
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


def shared_cell(seed, count=4):
    scene = load_scene("shared_bin")
    items = (
        dataclasses.replace(item, name=f"{item.name}{row or ''}")
        for row in range(count)
        for item in scene.objects
    )
    sim = Simulator(planners()["left"].robot, scene.with_objects(*itertools.islice(items, count)), seed)
    things = [Obstacle(item.name, item.shape, sim.object_pose(item.name)) for item in sim.scene.objects]
    return sim, SharedCell(sim, planners(), World([*sim.scene.obstacles, *things]))


def pick_of(sim, item):
    return Pick(
        shape=item.shape, X_WO=sim.object_pose(item.name), mass=item.mass, friction=0.6, body=item.name
    )


def empty_the_bin(seed, arms=("left", "right"), count=6):
    """Each arm takes the next object, and puts it in its own bin. An idle one is parked over its bin."""
    sim, cell = shared_cell(seed, count)
    waiting, failures = list(sim.scene.objects), []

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
