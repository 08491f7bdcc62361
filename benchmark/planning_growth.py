"""How a plan's time and memory grow with the obstacles, and with a cloud's points. Each has a fresh world."""

import time
import tracemalloc

import numpy as np
from motion_planning import as_cloud

from grasp_planner import spatial
from grasp_planner.geometry import Box, Obstacle
from grasp_planner.planning import MotionPlanner
from grasp_planner.planning.kernels import load_kernels
from grasp_planner.robot import load_robot
from grasp_planner.world import World

ROBOT = load_robot("panda")
LEFT, RIGHT = (ROBOT.home + np.array([side, 0.7, 0, 0.3, 0, 0.4, 0]) for side in (0.9, -0.9))


def wall(bricks):
    """The same wall between the two postures, cut ever finer."""
    across = round(np.sqrt(bricks))
    places = (np.array(list(np.ndindex(across, bricks // across))) + 0.5) / [across, bricks // across]
    size = Box([0.5 / across, 0.04, 0.6 / (bricks // across)])
    return [Obstacle("brick", size, spatial.pose([0.35 + 0.5 * u, 0, 0.6 * v])) for u, v in places]


def measure(planner, make):
    """The median time in ms over seven seeds, and the peak of the arrays in MB."""
    times = []
    for seed in range(8):
        world = World(make())
        if seed == 7:
            tracemalloc.start()
        start = time.thread_time()
        assert planner.plan(world, LEFT, RIGHT, seed=seed).solved
        times.append(time.thread_time() - start)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return 1000 * np.median(times[:7]), peak / 1e6


def main():
    planner = MotionPlanner(ROBOT)
    load_kernels()
    print("| World | Time, ms | Memory, MB |\n|---|---|---|")
    for count in (10, 100, 1000):
        print("| {:,} boxes | {:.0f} | {:.1f} |".format(count, *measure(planner, lambda n=count: wall(n))))
    for count in (10_000, 100_000, 1_000_000):
        figures = measure(planner, lambda n=count: as_cloud(wall(1), n))
        print("| {:,} points | {:.0f} | {:.1f} |".format(count, *figures))


if __name__ == "__main__":
    main()
