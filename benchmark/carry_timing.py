"""A heavy, slippery ingot at full speed: timed by the grasp, against the same path slowed as a whole.

./run python benchmark/carry_timing.py [--plot docs/images/carry_timing.png]
"""

import argparse
import dataclasses
import itertools

import numpy as np
from matplotlib.figure import Figure
from scipy.optimize import brentq

from grasp_planner import mechanics, spatial
from grasp_planner.geometry import Box
from grasp_planner.motion.kinematics.line import ToolMotion
from grasp_planner.pick_place import Grip, PickOptions, PickPlanner
from grasp_planner.pick_place.routes.grip_force import moving_wrench
from grasp_planner.robot import load_robot
from grasp_planner.sim import SceneObject, Simulator, load_scene
from grasp_planner.trials import exact_model, run_trial
from grasp_planner.world import World

INGOT = SceneObject("ingot", Box([0.09, 0.05, 0.03]), mass=2.0, friction=0.22)
GRIP, AT_REST = 70.0, 44.6  # N on each pad: what the hand has, and what the ingot's weight needs
NEARNESS = (0.8, 0.9, 0.95)  # that need, over the force that the safety factor allows
CARRYING = ("post_pick", "clearance", "pre_place", "place")


def forces(arm, held, trajectory):
    """Times, and the required force at each."""
    times, motion, hold = np.linspace(0, trajectory.duration, 120), ToolMotion(arm, trajectory), held.holding
    loads = np.array([[moving_wrench(held, motion, time)] for time in times])
    batch = mechanics.GraspBatch.from_contacts([hold.contacts] * len(times))
    return times, mechanics.solve_equilibria(batch, loads, hold.p_OM).required_force


def carry_of(plan):
    """The held body, and its trajectory."""
    return next(step.held for step in plan.steps if isinstance(step, Grip)), plan.motions[1].trajectory


def compare(name, seed, allowed):
    """The three timings' forces, the greatest slip in m of any corner, and the trial."""
    robot = load_robot(name)
    options = PickOptions(full_speed=True, safety_factor=GRIP / allowed, max_attempts=1)
    planner, scene = PickPlanner(robot, robot.description(), options), load_scene().with_objects(INGOT)
    simulator, corners = Simulator(robot, scene, seed, force_sensor=None), []
    goal = dataclasses.replace(exact_model(simulator, INGOT), max_grip_force=GRIP)
    held, free = carry_of(planner.with_options(slow_for_grasp=False).plan_goal(World(), robot.home, goal))

    def watch(sample):
        if sample.progress.phase in CARRYING:
            X_GO = spatial.invert(simulator.link_pose()) @ simulator.object_pose(INGOT.name)
            corners.append(spatial.transform_points(X_GO, INGOT.shape.hull_points()))

    trial = run_trial(simulator, planner, max_grip_force=GRIP, watch=watch)
    bounded = forces(planner.arm, *carry_of(trial.result.plan))

    def excess(slowdown):
        return forces(planner.arm, held, free.slowed(slowdown))[1].max() - max(bounded[1].max(), allowed)

    slowdown = brentq(excess, 1, 50, xtol=0.005) if excess(1) > 0 else 1
    timings = {
        "The joints' limits alone": forces(planner.arm, held, free),
        "The whole move slowed": forces(planner.arm, held, free.slowed(slowdown)),
        "Bounded by the grasp": bounded,
    }
    return timings, np.linalg.norm(np.array(corners) - corners[0], axis=2).max(), trial


def plot(file, timings, allowed):
    figure = Figure(figsize=(7.5, 3.4), layout="constrained")
    axes = figure.subplots()
    for (label, (times, force)), color in zip(timings.items(), ("C3", "0.5", "C0"), strict=True):
        axes.plot(times, force, color=color, label=f"{label}: {times[-1]:.2f} s")
    for level, label, style in ((GRIP, "grip force", "-"), (allowed, "grip force ÷ safety factor", "--")):
        axes.axhline(level, color="k", linestyle=style, linewidth=0.8)
        axes.text(0.995, level + 0.6, label, ha="right", va="bottom", transform=axes.get_yaxis_transform())
    axes.set(
        xlabel="Time from the lift, s",
        ylabel="Required force, N on each pad",
        xlim=(0, None),
        ylim=(None, GRIP + 4),
    )
    figure.legend(loc="outside upper center", ncols=3, frameon=False, fontsize=8.5)
    figure.savefig(file, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--plot", help="draw one case in this file")
    file = parser.parse_args().plot
    print("| Load at rest | Placed | All slowed, s | Bounded, s | Shorter by | Force | Slip, mm |")
    print("|---" * 7 + "|")
    for nearness in NEARNESS:
        allowed, cases = AT_REST / nearness, itertools.product(("panda", "ur5e"), range(10, 14))
        timings, slips, trials = zip(*(compare(*case, allowed) for case in cases), strict=True)
        if file and nearness == NEARNESS[1]:
            plot(file, timings[0], allowed)
        _, slowed, bounded = np.array([[times[-1] for times, _ in each.values()] for each in timings]).T
        saved, most = 1 - bounded / slowed, max(each["Bounded by the grasp"][1].max() for each in timings)
        print(
            f"| {nearness:.0%} | {sum(t.success for t in trials)} of 8 | {slowed.mean():.2f} "
            f"| {bounded.mean():.2f} | {saved.mean():.0%} | {most / allowed:.1%} | {1000 * max(slips):.2f} |"
        )


if __name__ == "__main__":
    main()
