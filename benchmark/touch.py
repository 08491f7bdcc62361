"""Contact, setting down, pressing, weighing and inserting, in physics on both arms.

PYTHONPATH=test ./run python benchmark/touch.py [--seeds 10] [PART...]

Each seed draws its sensor's lag, from 10 to 30 ms. Seeds under 1000 were tuned on.
"""

import argparse
import itertools
import time
from collections import Counter

import numpy as np
from support import felt_cases, touch_cell
from support.pick_cell import planner

from grasp_planner.motion import Servo, ServoOptions
from grasp_planner.motion.touch.admittance import Compliance
from grasp_planner.pick_place import Outcome
from grasp_planner.robot import CollisionModel
from grasp_planner.sim import Scene, Simulator, load_scene
from grasp_planner.trials import run_trial

ARMS = ("panda", "ur5e")


def contact(cases):
    """Closed fingers meet a slab that nobody described."""
    for source, speed in itertools.product(
        ("sensor", "joint_torques", "joint_currents"), (0.005, 0.02, 0.05, 0.25)
    ):
        peaks, delays, endings = [], [], []
        for arm, seed in cases[:4]:
            reach = 0.02 + 0.1 * speed
            cell = touch_cell.TouchCell(
                arm, Scene((touch_cell.slab(arm, reach + 0.03),)), seed, wrench_source=source
            )
            endings.append(cell.follow(cell.line((2 * reach + 0.04) * touch_cell.DOWN, speed)).ending)
            crossed = int(np.argmax(np.array(cell.forces) > cell.touch.contact_force))
            braking = np.argmax(np.array(cell.speeds[crossed:]) < 0.98 * cell.speeds[crossed])
            peaks.append(max(cell.forces))
            delays.append(braking * cell.dt - (cell.sim.sensor_lag if source == "sensor" else 0))
        print(
            f"{source}, {1000 * speed:g} mm/s: {endings.count('contact')} of {len(endings)} end as contact, "
            f"peak {max(peaks):.0f} N, braking {1000 * max(delays):.0f} ms after the reading"
        )


def false_stops(cases):
    outcomes = []
    for arm in ARMS:
        for seed in range(1000, 1000 + 5 * len(cases) // 2):
            sim = Simulator(planner(arm).robot, load_scene(), seed)
            outcomes.append(run_trial(sim, planner(arm, full_speed=True)).outcome)
    print(f"Of {len(outcomes)} picks: {dict(Counter(outcomes))}")


def set_down(cases):
    for error in (-0.005, 0.0, 0.005):
        runs, falls = zip(*(felt_cases.set_down(*case, error) for case in cases), strict=True)
        print(
            f"{1000 * error:+.0f} mm: {sum(run.succeeded for run in runs)} of {len(runs)} placed, "
            f"peak {max(run.peak('place') for run in runs):.0f} N, fall {1000 * max(falls):.2f} mm, "
            f"place {np.mean([run.seconds('place') for run in runs]):.2f} s"
        )
    runs = [felt_cases.set_down(*case, 0.0, sensor=None)[0] for case in cases]
    print(f"No sensor: place {np.mean([run.seconds('place') for run in runs]):.2f} s")


def admittance(cases):
    """10 N is asked for, from first touch, on a pad of each stiffness."""
    for stiffness in (3e3, 1e4, 3e4, np.inf):
        found = [
            touch_cell.press(arm, seed, stiffness, Compliance(axes="z", wrench=[0, 0, -10, 0, 0, 0]))
            for arm, seed in cases[:6]
        ]
        settled, peak = np.max(found, axis=0)
        print(f"{stiffness / 1000:g} kN/m: within 15% after {settled:.2f} s, overshoot {peak / 10 - 1:.0%}")


def weighing(cases):
    for mass in (0.05, 0.2, 0.5, 1.5):
        errors, offsets = [], []
        for arm, seed in cases[:10]:
            run, held = felt_cases.lifted(arm, seed, mass, offset=0.008)
            errors.append(abs(run.result.measured_mass - mass))
            offsets.append(np.linalg.norm(held.holding.p_OM[:2]))
        print(f"{mass} kg: within {1000 * max(errors):.0f} g, and the centre {1000 * max(offsets):.1f} mm")


def insertion(cases):
    for words, clearance, is_square in [
        ("Round", 5e-4, False),
        ("Round", 2e-4, False),
        ("Square", 1e-3, True),
    ]:
        runs, seated = zip(
            *(felt_cases.insertion(*case, clearance, is_square) for case in cases), strict=True
        )
        false = sum(run.succeeded and not is_in for run, is_in in zip(runs, seated, strict=True))
        peaks = [run.peak("insert") for run in runs]
        print(
            f"{words}, {1000 * clearance:g} mm: {sum(seated)} of {len(runs)} seated, {false} false, "
            f"median {np.median([run.seconds('insert') for run in runs]):.1f} s, "
            f"peak: median {np.median(peaks):.0f} N, most {max(peaks):.0f} N"
        )


def flawed(cases):
    flaws = itertools.cycle(("blocked", "solid", "missing"))
    ends = [
        felt_cases.insertion(*case, 5e-4, flaw=flaw)[0].result
        for case, flaw in zip(cases, flaws, strict=False)
    ]
    print(
        f"Blocked or missing: {sum(end.outcome is Outcome.SUCCEEDED for end in ends)} of {len(ends)} "
        f"succeeded, and {sum(end.holding for end in ends)} were still held"
    )


def step_time(_):
    (robot, arm), rng = touch_cell.robot_and_arm("panda"), np.random.default_rng(0)
    servos = [Servo(arm, ServoOptions(), CollisionModel(arm, [felt_cases.TABLE])) for _ in range(2)]
    states, spent, noise = [robot.home.copy() for _ in servos], [[], []], rng.normal(0, 0.1, (100, 6))
    for batch, (row, servo) in itertools.product(range(100), enumerate(servos)):
        start, twist = time.thread_time(), [0, 0.05 * (-1) ** batch, 0, 0, 0, 0]
        for step in range(100):
            now = (100 * batch + step) / 250
            servo.update_joints(arm.joint_names, states[row], now)
            if row:
                servo.touch.update_wrench(noise[step], now)
            servo.command_twist(twist, now)
            if command := servo.step(now):
                states[row] = states[row] + command.velocity / 250
        spent[row].append(time.thread_time() - start)
    bare, felt = np.median(spent, axis=1) * 1e4
    print(f"A step takes {bare:.0f} µs, and {felt:.0f} µs felt: {felt / bare - 1:+.0%} ({servos[1].status})")


PARTS = {
    f.__name__: f
    for f in (contact, false_stops, set_down, admittance, weighing, insertion, flawed, step_time)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    parser.add_argument("--seeds", type=int, default=10, help="for each arm")
    given = parser.parse_args()
    for part in given.parts:
        PARTS[part]([(arm, seed) for seed in range(1000, 1000 + given.seeds) for arm in ARMS])
