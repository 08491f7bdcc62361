"""Seeded cells in which no route over the top is free, with no settings, judged by the simulator.

./run python benchmark/pick_cells.py [--seeds 20] [--first-seed 1000] [--full-speed] [KIND...]

Each seed gives one cell of each kind for each arm. Nothing checks that a cell has a path.
"""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import argparse

import numpy as np

from grasp_planner import spatial
from grasp_planner.geometry import Box, Cylinder, Obstacle
from grasp_planner.grasping.planner import warm_up
from grasp_planner.pick_place import PickOptions, PickPlanner
from grasp_planner.planning.kernels import load_kernels
from grasp_planner.robot import load_robot
from grasp_planner.sim import Bin, Scene, SceneObject, Simulator
from grasp_planner.trials import run_trial

TABLE = Obstacle("table", Box([1.5, 1.6, 0.05]), spatial.pose([0.3, 0, -0.025]))


def box(name, size, position, X_WF=None):
    return Obstacle(
        name, Box(size), spatial.pose(position) if X_WF is None else X_WF @ spatial.pose(position)
    )


def tray(name, position, size=(0.24, 0.24, 0.012)):
    return Bin(name, np.array(size), spatial.pose(position))


def trays(rng):
    return tuple(
        tray(name, [rng.uniform(0.35, 0.45), y, 0.01]) for name, y in (("from", -0.42), ("to", 0.42))
    )


def part(rng, position=None):
    size = rng.uniform([0.05, 0.035, 0.04], [0.08, 0.05, 0.06])
    X_WO = None if position is None else spatial.pose(np.add(position, [0, 0, size[2] / 2 + 1e-4]))
    return SceneObject("part", Box(size), rng.uniform(0.1, 0.4), X_WO=X_WO)


def can(rng, on, X_WO_placed=None):
    shape = Cylinder(rng.uniform(0.024, 0.03), rng.uniform(0.13, 0.15))
    X_WO = spatial.pose(on.X_WB[:3, 3] + [0, 0, shape.extents[2] / 2 + 1e-4])
    return SceneObject("can", shape, rng.uniform(0.15, 0.4), X_WO=X_WO, X_WO_placed=X_WO_placed)


def post(rng):
    x, y, side = rng.uniform([0.52, 0.05, 0.05], [0.64, 0.16, 0.08])
    beam = box("beam", [0.2, side, side], [x + 0.02, y, rng.uniform(0.18, 0.28)])
    return Scene((TABLE, box("post", [side, side, 1.2], [x, y, 0.6]), beam), trays(rng), (part(rng),))


def wall(rng):
    x, y, height = rng.uniform([0.68, 0.1, 0.28], [0.74, 0.19, 0.36])
    return Scene((TABLE, box("wall", [0.5, 0.02, height], [x, y, height / 2])), trays(rng), (part(rng),))


def tote(rng):
    size, floor = rng.uniform([0.38, 0.34, 0.25], [0.44, 0.4, 0.31]), [rng.uniform(0.44, 0.5), -0.42, 0.01]
    item = part(rng, floor + np.append(rng.uniform(-0.03, 0.03, 2), 0))
    return Scene((TABLE,), (tray("tote", floor, size), trays(rng)[1]), (item,))


def shelf(rng):
    """The fixtures, the shelf's mat, and a tray on a bench."""
    bearing, reach, width, height, gap = rng.uniform(
        [1.05, 0.69, 0.42, 0.22, 0.24], [1.3, 0.74, 0.48, 0.29, 0.29]
    )
    X_WF = spatial.pose([0, 0, 0], spatial.rotation_from_rpy([0, 0, bearing])) @ spatial.pose([reach, 0, 0])
    middle = height + 0.01 + gap / 2
    fixtures = (
        TABLE,
        box("stand", [0.3, width, height], [0, 0, height / 2], X_WF),
        box("top", [0.3, width, 0.02], [0, 0, height + gap + 0.02], X_WF),
        box("back", [0.02, width, gap], [0.16, 0, middle], X_WF),
        box("left", [0.3, 0.02, gap], [0, width / 2 + 0.01, middle], X_WF),
        box("right", [0.3, 0.02, gap], [0, -width / 2 - 0.01, middle], X_WF),
        box("bench", [0.2, 0.2, 0.19], [0.6, -0.4, 0.095]),
    )
    mat = Bin("shelf", np.array([0.2, 0.2, 0.012]), X_WF @ spatial.pose([0, 0, height + 0.01]))
    return fixtures, mat, tray("tray", [0.6, -0.4, 0.2])


def from_shelf(rng):
    fixtures, mat, bench = shelf(rng)
    return Scene(fixtures, (mat, bench), (can(rng, mat),))


def into_shelf(rng):
    fixtures, mat, bench = shelf(rng)
    return Scene(fixtures, (bench, mat), (can(rng, bench),))


def lying_down(rng):
    """Not one of the five: a carton that stands is to be laid on its back, turned any way."""
    source, target = trays(rng)
    size = rng.uniform([0.04, 0.04, 0.11], [0.055, 0.055, 0.16])
    X_WO, X_WO_placed = (
        spatial.pose(bin_.X_WB[:3, 3] + [0, 0, half + 1e-4], spatial.rotation_from_rpy([0, pitch, yaw]))
        for bin_, half, pitch, yaw in zip(
            (source, target), size[::-2] / 2, (0, np.pi / 2), rng.uniform(-np.pi, np.pi, 2), strict=True
        )
    )
    item = SceneObject("carton", Box(size), rng.uniform(0.1, 0.3), X_WO=X_WO, X_WO_placed=X_WO_placed)
    return Scene((TABLE,), (source, target), (item,))


KINDS = {kind.__name__: kind for kind in (post, wall, tote, from_shelf, into_shelf, lying_down)}


def row(name, trials):
    placed, hits = sum(t.success for t in trials), sum(t.outcome == "collision" for t in trials)
    median, most = np.percentile([trial.planning_time for trial in trials], [50, 95])
    duration = np.mean([trial.duration for trial in trials if trial.success] or np.nan)
    print(
        f"| {name} | {placed} of {len(trials)} | {hits} | {median:.2f} | {most:.2f} | {duration:.1f} |",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("kinds", nargs="*", default=list(KINDS)[:5], help=", ".join(KINDS))
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=1000, help="lower ones were tuned on")
    parser.add_argument("--full-speed", action="store_true")
    given, everything, failures = parser.parse_args(), [], []
    robots = [load_robot(name) for name in ("panda", "ur5e")]
    planners = [PickPlanner(r, r.description(), PickOptions(full_speed=given.full_speed)) for r in robots]
    warm_up(robots[0].gripper)
    load_kernels()
    print("| Kind | Placed | Collisions | Planning: median, s | p95, s | Cycle, s |\n" + "|---" * 6 + "|")
    for kind in given.kinds:
        trials = []
        for seed in range(given.first_seed, given.first_seed + given.seeds):
            for number, (robot, planner) in enumerate(zip(robots, planners, strict=True)):
                scene = KINDS[kind](np.random.default_rng([seed, number]))
                trials.append(trial := run_trial(Simulator(robot, scene, seed), planner))
                if not trial.success:
                    failures.append(f"{kind} {seed}, {robot.name}: {trial.outcome}, {trial.message}")
        row(kind, trials)
        everything += trials
    row("All", everything)
    print(*failures, sep="\n")


if __name__ == "__main__":
    main()
