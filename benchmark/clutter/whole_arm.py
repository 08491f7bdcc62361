"""A bin of ten with the whole arm, at full speed: `whole_arm.py ROBOT bin|cartons|... FIRST_SEED BINS`."""

import sys
from collections import Counter

import scenes

from grasp_planner.grasping import heap, planner
from grasp_planner.pick_place import PickOptions, PickPlanner
from grasp_planner.planning.kernels import load_kernels
from grasp_planner.robot import load_robot
from grasp_planner.sim import Simulator
from grasp_planner.trials import run_clearing


def main():
    robot, kind, (first, count) = load_robot(sys.argv[1]), sys.argv[2], map(int, sys.argv[3:5])
    picks, total = PickPlanner(robot, robot.description(), PickOptions(full_speed=True)), Counter()
    planner.warm_up(robot.gripper)
    heap.warm_up(robot.gripper)
    load_kernels()
    for seed in range(first, first + count):
        scene = scenes.KINDS[kind](seed, held_out="--tuning" not in sys.argv)
        trial = run_clearing(Simulator(robot, scene, seed), picks)
        result = trial.result
        total.update(
            objects=trial.objects,
            cleared=trial.cleared,
            attempts=result.attempts,
            successes=min(result.cleared, trial.cleared),
        )
        total.update(collisions=len(trial.collisions), seconds=trial.duration + trial.waiting_time)
        total.update(planning=trial.planning_time, waiting=trial.waiting_time)
        print(
            f"  {seed}: {trial.cleared} of {trial.objects}: {result.message}",
            *trial.collisions,
        )
        rate = 3600 * total["cleared"] / total["seconds"]
        print(
            f"success {total['successes'] / max(total['attempts'], 1):.1%}, cleared "
            f"{total['cleared'] / total['objects']:.1%}, {rate:.0f} an hour,",
            {name: round(value, 1) for name, value in total.items()},
            flush=True,
        )


if __name__ == "__main__":
    main()
