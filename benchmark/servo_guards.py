"""The time of a whole servo step, guards included: a joint state in, a twist in, and a command out.

./run python benchmark/servo_guards.py
"""

import itertools
import time

import numpy as np

from grasp_planner import spatial
from grasp_planner.geometry import Box, Obstacle
from grasp_planner.motion import Servo, ServoOptions
from grasp_planner.robot import Arm, CollisionModel, load_robot

ROUNDS, BATCHES, BATCH, DT = 30, 10, 100, 0.004
CASES = [
    (name, output, collides)
    for collides in (False, True)
    for name, output in (("panda", "velocity"), ("ur5e", "position"))
]


def batches(name, output, collides):
    """Yields the CPU time of each batch of steps along a closed curve, round after round."""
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


if __name__ == "__main__":
    print("| Arm | Output | Collision checking | µs |\n|---|---|---|---|")
    for name, output, collides in CASES:
        seconds = np.median(list(itertools.islice(batches(name, output, collides), ROUNDS * BATCHES)))
        print(f"| {name} | {output} | {'on' if collides else 'off'} | {seconds / BATCH * 1e6:.0f} |")
