"""The brick from 50 seeded poses, and from 10 at full speed on both arms."""

import numpy as np
from tqdm import tqdm

from grasp_planner.pick_place import PickOptions, PickPlanner
from grasp_planner.robot import load_robot
from grasp_planner.sim import Simulator, load_scene
from grasp_planner.trials import run_trial


def bricks(name, seeds, full_speed):
    robot, trials = load_robot(name), []
    planner = PickPlanner(robot, robot.description(), PickOptions(full_speed=full_speed))
    simulator = Simulator(robot, load_scene())
    for seed in tqdm(seeds, unit="pick", disable=None):
        simulator.reset(seed)
        trials.append(run_trial(simulator, planner))
    errors = np.array([1000 * trial.placement_error for trial in trials if trial.success])
    print(
        f"| {name} | {'Full' if full_speed else 'Default'} | {(errors <= 5).sum()} of {len(seeds)} "
        f"| {errors.max():.1f} | {np.mean([trial.duration for trial in trials]):.2f} |"
    )


if __name__ == "__main__":
    print("| Arm | Speed | Placed within 5 mm | Worst, mm | Mean cycle, s |\n|---|---|---|---|---|")
    bricks("panda", range(50), False)
    for name in ("panda", "ur5e"):
        bricks(name, range(10, 20), True)
