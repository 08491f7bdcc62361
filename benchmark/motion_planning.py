"""The motion planner on MotionBenchMaker's Panda problems, with every result checked densely by coal.

    ./run python benchmark/motion_planning.py PROBLEMS.json [--each 85] [--peers] [--cloud-points 100000]

The file has `problems`: for each kind, a list of `start`, `goal`, and `obstacles` as in a scene file.
The first 15 of each kind were tuned on. `--peers` needs `pip install ompl toppra`.
"""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import argparse
import json
import sys
import time
from pathlib import Path

import numpy as np

from grasp_planner import spatial
from grasp_planner.errors import InputError
from grasp_planner.geometry import Box, Cylinder, Obstacle, PointCloud
from grasp_planner.planning import MotionOptions, MotionPlanner
from grasp_planner.planning.kernels import load_kernels
from grasp_planner.planning.toppra import Pace, quickest
from grasp_planner.robot import load_robot
from grasp_planner.world import World

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "test"))
from support.dense_check import DenseCheck

# The set's, wider than a real hand opens.
FINGERS = {"panda_finger_joint1": 0.065, "panda_finger_joint2": 0.065}
LIMIT = 1.0  # s


def obstacles_of(problem):
    return [
        Obstacle(
            item["name"],
            Box(item["box"]) if "box" in item else Cylinder(**item["cylinder"]),
            spatial.pose(item["position"], spatial.rotation_from_quaternion(item["orientation"])),
        )
        for item in problem["obstacles"]
    ]


def as_cloud(obstacles, count):
    """Points spread evenly over their surfaces."""
    rng, meshes = np.random.default_rng(0), [(each.shape.mesh, each.X_WO) for each in obstacles]
    corners = np.vstack([spatial.transform_points(X, mesh.vertices)[mesh.faces] for mesh, X in meshes])
    areas = np.linalg.norm(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), axis=1)
    chosen = corners[rng.choice(len(areas), count, p=areas / areas.sum())]
    return [Obstacle("cloud", PointCloud(np.einsum("nk,nki->ni", rng.dirichlet([1, 1, 1], count), chosen)))]


def timed_plan(planner, world, problem):
    start = time.thread_time()
    result = planner.plan(world, problem["start"], problem["goal"])
    return time.thread_time() - start, result


def length(path):
    return np.linalg.norm(np.diff(path, axis=0), axis=1).sum()


def attempt(planner, check, problem, given):
    """Its figures, of which an unsolved problem has none. None if the start or the goal is not valid."""
    obstacles = obstacles_of(problem)
    try:
        seconds, result = timed_plan(planner, World(obstacles), problem)
    except InputError:
        return None
    if result.outcome in ("start_collides", "goal_collides"):
        return None
    if not result.solved or seconds > LIMIT:
        return {}
    trajectory = result.trajectory
    figures = {
        "ms": 1000 * seconds,
        "collides": check.collides(obstacles, trajectory),
        "length": length(trajectory.positions(trajectory.times)),
        "duration": trajectory.duration,
    }
    if given.cloud_points:
        world = World(as_cloud(obstacles, given.cloud_points))
        start = time.thread_time()
        planner.collision.in_world(world)  # builds the cloud's tree, which later plans in it share
        figures["cloud's tree, ms"] = 1000 * (time.thread_time() - start)
        seconds, in_cloud = timed_plan(planner, world, problem)
        figures |= {"cloud, ms": 1000 * seconds, "cloud, solved": in_cloud.solved and seconds < LIMIT}
    if given.peers:
        from planning_peers import rrt_connect, toppra_duration

        start = time.thread_time()
        path = rrt_connect(planner.arm, check.among(obstacles), problem["start"], problem["goal"])
        figures |= {"OMPL, ms": 1000 * (time.thread_time() - start), "OMPL, solved": path is not None}
        if path is not None:
            figures |= {"OMPL, length": length(path), "OMPL, collides": check.collides_on(obstacles, path)}
        best = toppra_duration(planner.arm, result.curves)
        steep = quickest(planner.arm, result.curves, Pace(), False)
        figures["duration over toppra's"] = steep.trajectory.duration / best
        figures["the same, jerk limited"] = trajectory.duration / best
    return figures


def column(results, name):
    return np.array([result[name] for result in results if result and name in result], float)


def row(name, results):
    ms, collides, lengths, durations = (
        column(results, key) for key in ("ms", "collides", "length", "duration")
    )
    counts = f"{sum(r is not None for r in results)} of {len(results)} | {len(ms)} | {collides.sum():.0f}"
    times = f"{np.median(ms):.1f} | {np.percentile(ms, 95):.0f}"
    print(f"| {name} | {counts} | {times} | {lengths.mean():.2f} | {durations.mean():.2f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("problems", type=Path)
    parser.add_argument("--each", type=int, default=85, help="how many of each kind, from the last")
    parser.add_argument("--cloud-points", type=int, default=0, help="also give each scene as one cloud")
    parser.add_argument("--peers", action="store_true", help="also run OMPL and toppra on each")
    given, robot = parser.parse_args(), load_robot("panda")
    collision = MotionPlanner(robot).collision.in_world(World(), FINGERS)
    planner = MotionPlanner(collision, MotionOptions(time_limit=5 * LIMIT))
    every_pair = collision.near(robot.home, 0.0, 10.0).pairs
    check, everything = DenseCheck(robot, FINGERS, set(map(collision.pair_names, every_pair))), []
    load_kernels()
    print("| Kind | Valid | Solved | Colliding | Median, ms | p95, ms | Length, rad | Duration, s |")
    print("|---" * 8 + "|")
    for kind, problems in json.loads(given.problems.read_text())["problems"].items():
        results = [attempt(planner, check, problem, given) for problem in problems[-given.each :]]
        row(kind, results)
        everything += results
    row("All", everything)
    for name in dict.fromkeys(name for result in everything for name in result or ()):
        each = column(everything, name)
        median, p95 = np.percentile(each, [50, 95])
        print(f"{name}: mean {each.mean():.4g}, median {median:.4g}, p95 {p95:.4g}, of {len(each)}")


if __name__ == "__main__":
    main()
