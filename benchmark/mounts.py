"""An arm on a rail, a lift, a wall and a ceiling; and two arms in one bin, against one. The simulator judges.

PYTHONPATH=test ./run python benchmark/mounts.py mounts|pair [--first-seed 100] [--rounds 17]
"""

import argparse
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from support.mounts import FIXED, SLIDES, mounted
from support.two_arms import empty_the_bin

from grasp_planner import spatial
from grasp_planner.pick_place import MoveTo, PickPlanner
from grasp_planner.robot import load_robot
from grasp_planner.sim import Simulator, load_scene
from grasp_planner.trials import run_trial
from grasp_planner.world import World


def on_mount(mount, seeds):
    with tempfile.TemporaryDirectory() as folder:
        robot = load_robot(mounted(Path(folder), mount) if mount != "table" else "ur5e")
        planner, sim, trials = PickPlanner(robot, robot.description()), Simulator(robot, load_scene()), []
    down = MoveTo(X_WG=spatial.pose([0, 0, -0.1]) @ planner.arm.tool_pose(robot.home))
    descent = planner.plan_goal(World(), robot.home, down).duration
    for seed in seeds:
        sim.reset(seed)
        trials.append(run_trial(sim, planner))
    cycle, outcomes = np.median([t.duration for t in trials]), Counter(t.outcome for t in trials)
    return f"{mount}: 100 mm down in {descent:.2f} s; the brick in {cycle:.1f} s; {dict(outcomes)}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=("mounts", "pair"))
    parser.add_argument("--first-seed", type=int, default=100)
    parser.add_argument("--rounds", type=int, default=17)
    args = parser.parse_args()
    seeds = range(args.first_seed, args.first_seed + args.rounds)
    with ProcessPoolExecutor(2) as pool:
        if args.part == "mounts":
            mounts = ["table", *SLIDES, *FIXED]
            print(*pool.map(on_mount, mounts, [seeds] * len(mounts)), sep="\n")
            return
        for arms in (("left", "right"), ("left",)):
            rounds = list(pool.map(empty_the_bin, seeds, [arms] * len(seeds)))
            placed, duration = sum(each.placed for each in rounds), sum(each.duration for each in rounds)
            collisions = [hit for each in rounds for hit in each.collisions]
            print(
                f"{len(arms)}: {placed} of {6 * len(rounds)} placed, {3600 * placed / duration:.0f} an hour"
            )
            print(
                f"  collisions: {collisions}",
                *(f"  {why}" for each in rounds for why in each.failures),
                sep="\n",
            )


if __name__ == "__main__":
    main()
