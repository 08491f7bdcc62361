"""A whole servo step, guards included: this checkout against the release from before them, taking turns.

    git worktree add /tmp/unguarded 594b626
    ./run python benchmark/servo_guards.py /tmp/unguarded

A step is a joint state in, a twist in, and a command out. Each checkout runs in a process of its own.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

ROUNDS, BATCHES, BATCH, DT = 30, 10, 100, 0.004
CASES = [
    (name, output, collides)
    for collides in (False, True)
    for name, output in (("panda", "velocity"), ("ur5e", "position"))
]


def batches(name, output, collides):
    """Yields the CPU time of each batch of steps along a closed curve, round after round."""
    from grasp_planner import spatial
    from grasp_planner.geometry import Box, Obstacle
    from grasp_planner.motion import Servo, ServoOptions
    from grasp_planner.robot import Arm, CollisionModel, load_robot

    robot = load_robot(name)
    arm = Arm(robot.description(), robot.base_frame, robot.flange_frame, robot.joints, robot.X_FG)
    table = Obstacle("table", Box([3, 3, 0.1]), spatial.pose([0, 0, -0.05]))
    collision = CollisionModel(arm, [table]) if collides else None
    angles = np.linspace(0, 2 * np.pi, BATCHES * BATCH)[:, None] * [1, 2, 3, 1, 2, 3]
    twists = (np.sin(angles) * [0.1, 0.1, 0.05, 0.2, 0.2, 0.2]).reshape(BATCHES, BATCH, 6).tolist()
    while True:
        servo, q, now = Servo(arm, ServoOptions(output=output), collision), robot.home, 0.0
        for batch in twists:
            start = time.thread_time()
            for twist in batch:
                now += DT
                servo.update_joints(arm.joint_names, q.tolist(), now)
                servo.command_twist(twist, now)
                q = servo.step(now).position
            yield time.thread_time() - start


def serve():
    cases = [batches(*case) for case in CASES]
    for line in sys.stdin:
        print(next(cases[int(line)]), flush=True)


def main(baseline):
    workers = [
        subprocess.Popen(
            [sys.executable, __file__],
            env=os.environ | {"PYTHONPATH": str(root), "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        for root in (baseline, Path(__file__).resolve().parent.parent)
    ]
    seconds = np.empty((len(CASES), ROUNDS, BATCHES, len(workers)))
    for index in np.ndindex(seconds.shape):
        print(index[0], file=workers[index[-1]].stdin, flush=True)
        seconds[index] = float(workers[index[-1]].stdout.readline())
    for worker in workers:
        worker.communicate()
    print("| Arm | Output | Collision checking | µs, release | µs, now | Ratio |\n|---|---|---|---|---|---|")
    for (name, output, collides), pairs in zip(CASES, seconds.reshape(len(CASES), -1, 2), strict=True):
        before, after = np.median(pairs, axis=0) / BATCH * 1e6
        figures = f"{before:.0f} | {after:.0f} | {np.median(pairs[:, 1] / pairs[:, 0]):.2f}"
        print(f"| {name} | {output} | {'on' if collides else 'off'} | {figures} |")


if __name__ == "__main__":
    main(sys.argv[1]) if sys.argv[1:] else serve()
