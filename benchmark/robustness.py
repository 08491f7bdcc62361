"""`robustness` against the rate at which picks succeed in physics.

    ./run python benchmark/robustness.py [--list benchmark/ycb.csv] [--plot docs/images/robustness.png]

Each scan's planned grasps, the poor ones too, are judged under one to three times the default noise, with the
full force and with barely enough. Trials are drawn from them so as to fill five bins of robustness evenly.
Each draws its own errors, sends the hand to the wrong pose, grips with the force limit and lifts. It succeeds
if the object hangs in the hand and, in a jaw, no point of it has slipped 10 mm. A cup's lip bends by more.
The hand does not collide with the table, whose pose the planner takes as exact.
"""

import argparse
import json
from pathlib import Path

import numpy as np
from lifting import TABLE, Rig, scans

from grasp_planner import spatial
from grasp_planner.errors import SolverError
from grasp_planner.grasping import PlanOptions, evaluate_grasps
from grasp_planner.sim.model import Group
from grasp_planner.trials.judge import GOAL_TOLERANCE

BINS = 5
NOISES = {"position_noise": 0.002, "rotation_noise": 0.03, "center_of_mass_noise": 0.002}


def judged(rig):
    """Pairs of a grasp and the options under which it was judged."""
    grasps, item = rig.plan(max_grasps=24), rig.item
    forces = [rig.hand.max_force]
    if grasps and rig.hand.min_force < rig.hand.max_force:
        forces = [70.0, min(1.3 * np.median([grasp.required_force for grasp in grasps]), 70.0)]
    for seed, (scale, force) in enumerate((scale, force) for scale in (1, 2, 3) for force in forces):
        noises = {name: scale * value for name, value in NOISES.items()}
        options = PlanOptions(
            seed=seed, friction=item.friction, max_force=force, approach_angle=1.0, **noises
        )
        for check in evaluate_grasps(item.shape, rig.hand, item.mass, grasps, rig.X_WO, [TABLE], options):
            if check.grasp:
                yield check.grasp, options


def succeeds(rig, grasp, options, rng):
    sim, item = rig.sim, rig.item
    p_WM = spatial.transform_points(rig.X_WO, item.shape.center_of_mass)
    turn = spatial.rotation_from_rotvec(rng.normal(0, options.rotation_noise, 3))
    error = spatial.pose(p_WM + rng.normal(0, options.position_noise, 3), turn) @ spatial.pose(-p_WM)
    X_WG, groups = error @ rig.X_WO @ grasp.X_OG, sim.model.geom_group
    sim.model.geom_friction[groups == Group.OBJECT, 0] = item.friction * rng.lognormal(
        0, options.friction_noise
    )
    rig.come_in(X_WG, grasp.opening)
    weight = np.array([0, 0, -9.81 * item.mass])
    true_weight = weight * rng.lognormal(0, options.mass_noise)
    extra = np.r_[true_weight - weight, np.cross(rng.normal(0, options.center_of_mass_noise, 3), true_weight)]
    rig.grip(options.max_force)
    gripped, sim.data.xfrc_applied[-1] = rig.pose_in_hand(), extra
    try:
        hangs = rig.raise_from(X_WG)
    except SolverError:  # the extra torque spins a light object without end, once it has been lost
        return False
    return bool(hangs and (not rig.hand.joints or rig.moved_since(gripped) < GOAL_TOLERANCE))


def bin_of(robustness):
    return min(int(robustness * BINS), BINS - 1)


def table(rows):
    """For each bin: the trials, their mean robustness and their rate of success."""
    parts = [[row for row in rows if bin_of(row["robustness"]) == index] for index in range(BINS)]
    return np.array(
        [
            [len(p), *(np.mean([r[key] for r in p] or [np.nan]) for key in ("robustness", "success"))]
            for p in parts
        ]
    )


def plot(path, rows):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(4.6, 4.2), layout="constrained")
    axes, (counts, predicted, observed) = figure.subplots(), table(rows).T
    axes.fill_between([0, 1], [-0.05, 0.95], [0.05, 1.05], color="0.88", label="within 5 points")
    errors = 1.96 * np.sqrt(observed * (1 - observed) / counts)
    axes.errorbar(predicted, observed, errors, fmt="o", label="a bin, with its 95% interval")
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="robustness", ylabel="rate of success in MuJoCo")
    axes.legend(frameon=False)
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--list", type=Path, default=Path(__file__).with_name("ycb_held_out.csv"))
    parser.add_argument("--objects", nargs="+", default=[""], help="parts of names")
    parser.add_argument("--robots", nargs="+", default=["panda", "ur5e", "panda+suction_cup"])
    parser.add_argument("--trials", type=int, default=3, help="in each bin, for each object and hand")
    parser.add_argument("--save", type=Path, help="keep every trial in this JSON file")
    parser.add_argument("--plot", metavar="FILE")
    args, rng, rows = parser.parse_args(), np.random.default_rng(0), []
    for item in scans(args.list, args.objects):
        for robot in args.robots:
            rig = Rig(robot, item)
            rig.ignore_table()
            cases = list(judged(rig))
            for index in range(BINS):
                own = [case for case in cases if bin_of(case[0].robustness) == index]
                for grasp, options in (own[i] for i in rng.permutation(len(own))[: args.trials]):
                    about = {
                        "object": item.name,
                        "robot": robot,
                        "noise": options.position_noise,
                        "force": options.max_force,
                    }
                    rows.append(
                        about
                        | {"robustness": grasp.robustness, "success": succeeds(rig, grasp, options, rng)}
                    )
        if args.save:
            args.save.write_text(json.dumps(rows, indent=1))
    print("| Hand |", " | ".join(f"{i / BINS:.0%} to {(i + 1) / BINS:.0%}" for i in range(BINS)), "|")
    print("|---" * (BINS + 1) + "|")
    for robot in [*args.robots, "all"]:
        found = table([row for row in rows if robot in (row["robot"], "all")])
        print(f"| {robot} |", " | ".join(f"{p:.1%}, {o:.1%} of {n:.0f}" for n, p, o in found), "|")
    if args.plot:
        plot(args.plot, rows)


if __name__ == "__main__":
    main()
