"""The motion planner on MotionBenchMaker's Panda problems, with every result checked densely by coal.

    ./run python benchmark/motion_planning.py PROBLEMS.json [--each 100] [--cloud-points 100000]

The file has `problems`: for each kind, a list of `start`, `goal`, and `obstacles` as in a scene file.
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
from grasp_planner.robot import load_robot
from grasp_planner.world import World

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "test"))
from support.dense_check import DenseCheck

FINGERS = {
    "panda_finger_joint1": 0.065,
    "panda_finger_joint2": 0.065,
}  # the set's, wider than a real hand opens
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


def attempt(planner, check, problem, cloud_points):
    """CPU seconds, length, duration and whether it collides; NaNs if unsolved, or None if not valid."""
    obstacles = obstacles_of(problem)
    world = World(as_cloud(obstacles, cloud_points) if cloud_points else obstacles)
    if cloud_points:
        planner.collision.in_world(world)  # builds the cloud's tree, which later plans in it share
    start = time.thread_time()
    try:
        result = planner.plan(world, problem["start"], problem["goal"])
    except InputError:
        return None
    seconds, trajectory = time.thread_time() - start, result.trajectory
    if result.outcome in ("start_collides", "goal_collides"):
        return None
    if not result.solved or seconds > LIMIT:
        return [np.nan] * 4
    length = np.linalg.norm(np.diff(trajectory.positions(trajectory.times), axis=0), axis=1).sum()
    return (
        seconds,
        length,
        trajectory.duration,
        np.nan if cloud_points else check.collides(obstacles, trajectory),
    )


def row(name, results):
    valid = np.array([result for result in results if result is not None], float)
    seconds, length, duration, collides = valid[np.isfinite(valid[:, 0])].T
    times = " | ".join(
        f"{1000 * each:.0f}" for each in np.percentile(seconds if len(seconds) else np.nan, [50, 95])
    )
    counts = f"{len(valid)} of {len(results)} | {len(seconds)} | {collides.sum():.0f}"
    print(f"| {name} | {counts} | {times} | {length.mean():.2f} | {duration.mean():.2f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("problems", type=Path)
    parser.add_argument("--each", type=int, default=100, help="how many of each kind, from the last")
    parser.add_argument("--cloud-points", type=int, default=0, help="give each scene as one cloud")
    given, robot = parser.parse_args(), load_robot("panda")
    collision = MotionPlanner(robot).collision.in_world(World(), FINGERS)
    planner = MotionPlanner(collision, MotionOptions(time_limit=5 * LIMIT))
    every_pair = collision.near(robot.home, 0.0, 10.0).pairs
    check, everything = DenseCheck(robot, FINGERS, set(map(collision.pair_names, every_pair))), []
    load_kernels()
    print("| Kind | Valid | Solved | Colliding | Median, ms | p95, ms | Length, rad | Duration, s |")
    print("|---" * 8 + "|")
    for kind, problems in json.loads(given.problems.read_text())["problems"].items():
        results = [
            attempt(planner, check, problem, given.cloud_points) for problem in problems[-given.each :]
        ]
        row(kind, results)
        everything += results
    row("All", everything)


if __name__ == "__main__":
    main()
