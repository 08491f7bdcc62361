"""The brick from 20 seeded poses, with and without a force sensor at the wrist."""

import itertools

import numpy as np

from grasp_planner.pick_place import PickOptions, PickPlanner
from grasp_planner.robot import load_robot
from grasp_planner.sim import ForceSensor, Simulator, load_scene
from grasp_planner.trials import run_trial

SEEDS = range(10, 30)


def bricks(name, full_speed, sensor):
    robot, trials = load_robot(name), []
    planner = PickPlanner(robot, robot.description(), PickOptions(full_speed=full_speed))
    simulator = Simulator(robot, load_scene(), force_sensor=sensor)
    for seed in SEEDS:
        simulator.reset(seed)
        trials.append(run_trial(simulator, planner))
    errors = np.array([1000 * trial.placement_error for trial in trials if trial.success])
    print(
        f"| {name} | {'Full' if full_speed else 'Default'} | {'Yes' if sensor else 'No'} "
        f"| {(errors <= 5).sum()} of {len(SEEDS)} | {errors.max():.1f} "
        f"| {np.mean([trial.duration for trial in trials]):.2f} |"
    )


if __name__ == "__main__":
    print("| Arm | Speed | Sensor | Placed within 5 mm | Worst, mm | Mean cycle, s |\n" + "|---" * 6 + "|")
    for case, sensor in itertools.product(
        [("panda", False), ("panda", True), ("ur5e", True)], [None, ForceSensor()]
    ):
        bricks(*case, sensor)
