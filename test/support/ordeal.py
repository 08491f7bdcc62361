"""A servo under a seeded mix of commands, false joint states, pauses, stalls, restarts and its own faults.

Each episode picks one of each, and goes on from the state that the last one left. The invariants are judged
on what reached the controller and on where the arm truly was, and never on the servo's own word.
"""

import contextlib
import re
from collections import Counter, deque

import numpy as np
from support.arms import description
from support.servo_rig import Plant
from support.timing import least_duration, timed

from grasp_planner import spatial
from grasp_planner.errors import InputError
from grasp_planner.geometry import Box, Obstacle
from grasp_planner.motion import Reason, Servo, ServoOptions
from grasp_planner.motion.kinematics.line import JointPath
from grasp_planner.motion.servo.watchdog import Watchdog
from grasp_planner.motion.solver.diff_ik import Solution
from grasp_planner.robot import Arm, CollisionModel, LimitOptions, load_robot
from grasp_planner.robot.hands import HandOptions, HandReading
from grasp_planner.world import Body, BodyState

DT = 0.01
OBSTACLES = [
    Obstacle("table", Box([3, 3, 0.1]), spatial.pose([0, 0, -0.05])),
    Obstacle("post", Box([0.04, 0.04, 0.6]), spatial.pose([0.45, 0.35, 0.3])),
]
PART = Box([0.04, 0.04, 0.08])
REACH = np.array([1.2] * 5 + [np.inf])  # rad each way from home, so that the limits are met often
ROUNDING = 1e-6


def ordeal_arm():
    """A UR5e whose last joint is continuous, and whose speed limits fall toward its stops."""
    robot = load_robot("ur5e")
    urdf, count = re.subn(r'(name="wrist_3_joint" type=)"revolute"', r'\1"continuous"', description("ur5e"))
    assert count == 1
    limits = LimitOptions(
        min_position=tuple(robot.home - REACH),
        max_position=tuple(robot.home + REACH),
        deceleration_limit=3.0,
        velocity_offset=0.2,
    )
    return robot, Arm(urdf, robot.base_frame, robot.flange_frame, robot.joints, robot.X_FG, limits)


class Ordeal:
    def __init__(self, output, seed):
        robot, self.arm = ordeal_arm()
        self.output, self.rng, self.home = output, np.random.default_rng(seed), robot.home
        self.collision = CollisionModel(self.arm, [*OBSTACLES, Body("part", PART, state=BodyState.HELD)])
        self.plant = Plant(robot.home, output, lag=DT * self.rng.integers(5))
        self.watchdog = Watchdog() if output == "velocity" else None
        self.hand = robot.gripper.control(self, HandOptions())
        self.now, self.steps, self.travel, self.events = 1000.0, 0, 0.0, Counter()
        self._true, self._sent = deque([self.plant.q], maxlen=100), []
        self._fingers_lie_until = 0.0
        self._restart()

    def run(self, steps):
        while self.steps < steps:
            self._path, self._sent = [self.plant.q], self._sent[-2:]
            self._episode()
            self._check_commands()
            self._check_arm(np.array(self._path))

    def read(self):
        """As the hand's port."""
        return HandReading(self.now, 0.0 if self.now < self._fingers_lie_until else 0.04, False)

    def _episode(self):
        rng = self.rng
        self.servo.hold(Reason.PAUSED, rng.random() < 0.05)
        self.servo.speed_scale = rng.choice([1, 1, 1, 1, 0.3, 0])
        send = self._choose(
            self._twist, self._twist, self._jog, self._pose, self._trajectory, self._nothing
        )()
        self._live(rng.uniform(0.25, 0.8), send)
        faults = [self._blank, self._far_off, self._near_off, self._frozen, self._silent, self._late]
        faults += [self._stall, self._crash, self._exception, self._wild_solver, self._finger_glitch]
        self._choose(*faults, self._healthy)(send)
        if rng.random() < 0.6:
            self._live(rng.uniform(0.1, 0.7))

    def _choose(self, *choices):
        choice = choices[self.rng.integers(len(choices))]
        self.events[choice.__name__.lstrip("_")] += 1
        return choice

    # Commands. Each returns what to send at every step.

    def _twist(self):
        twist = self.rng.normal(size=6) * [0.2, 0.2, 0.2, 0.5, 0.5, 0.5] + [0, 0, -0.15, 0, 0, 0]
        return lambda: self.servo.command_twist(twist, self.now)

    def _jog(self):
        velocities = self.rng.normal(size=6) * 1.5 * (self.rng.random(6) < 0.5)
        return lambda: self.servo.command_jog(self.arm.joint_names, velocities, self.now)

    def _pose(self):
        X_BT = spatial.pose(self.rng.normal(size=3) * 0.2) @ self.arm.tool_pose(self.home)
        return lambda: self.servo.command_pose(X_BT, self.now)

    def _trajectory(self):
        """With a rival's twists while it runs."""
        self._live(0.5)
        q = self._wrapped(self.plant.q)
        path = JointPath(np.array([q, self.home + self.rng.normal(size=6) * 0.3]))
        with contextlib.suppress(InputError):
            running = self.servo.follow(timed(path, max(1.5 * least_duration(path, self.arm), 1.0)), self.now)
            self.events["trajectory begun"] += 1
            rival = self._twist()
            return lambda: running.is_done or rival()
        return self._nothing()

    def _nothing(self):
        return lambda: None

    # Faults

    def _healthy(self, send):
        self._live(self.rng.uniform(0.3, 2.0), send)

    def _blank(self, send):
        self._live(self.rng.choice([DT, 0.5]), send, np.zeros_like)

    def _far_off(self, send):
        """One that lasts at rest, or until a pause, is taken for a real move, as the manual says."""
        offset = np.eye(6)[self.rng.integers(6)] * self.rng.choice([-1, 2])
        self._live(self.rng.uniform(DT, 0.18), send, lambda q: q + offset)

    def _near_off(self, send):
        offset = np.eye(6)[self.rng.integers(6)] * self.rng.uniform(-0.08, 0.08)
        self._live(DT, send, lambda q: q + offset)

    def _frozen(self, send):
        frozen = self._wrapped(self._true[-2])
        self._live(self.rng.uniform(DT, 1.5), send, lambda _: frozen)

    def _silent(self, send):
        self._live(self.rng.uniform(DT, 0.6), send, lambda _: None)

    def _late(self, send):
        self._live(0.2, send, lambda _: None)
        self._live(self.rng.uniform(0.1, 1.0), send, lateness=0.2)

    def _stall(self, send):
        self._live(self.rng.choice([0.02, 0.05, 0.15, 0.6]), send, is_running=False)

    def _crash(self, send):
        self._live(1.0, send, is_running=False)
        while self.plant.controller.has_goal:  # the controller finishes what it was handed
            self._live(0.5, send, is_running=False)
        self._restart()

    def _exception(self, send):
        def fail(*_):
            raise ZeroDivisionError

        self._with_solver(fail, send)

    def _wild_solver(self, send):
        velocity = self.rng.choice([np.nan, 10.0, -10.0]) * np.ones(6)
        self._with_solver(lambda *_: Solution(velocity, 1.0), send)

    def _with_solver(self, method, send):
        vars(self.servo.solver).update(track=method, jog=method, follow=method)
        self._live(self.rng.uniform(DT, 0.3), send)
        for name in ("track", "jog", "follow"):
            delattr(self.servo.solver, name)
        self.servo.last_error = None

    def _finger_glitch(self, send):
        self._fingers_lie_until = self.now + self.rng.uniform(DT, 0.18)
        self._live(0.2, send)

    # The world

    def _restart(self):
        self.servo = Servo(self.arm, ServoOptions(output=self.output, rate=1 / DT), self.collision)
        self.servo.has_watchdog = bool(self.watchdog)
        self.servo.controller = self.plant.controller if self.output == "trajectory" else None
        self._turns = self.plant.q - self._wrapped(self.plant.q)  # which the driver adds to a wrapped command
        self._sent = []

    def _wrapped(self, q):
        q = q.copy()
        q[5] = (q[5] + np.pi) % (2 * np.pi) - np.pi
        return q

    def _live(self, duration, send=lambda: None, lie=lambda q: q, lateness=0.0, is_running=True):
        servo, plant, names = self.servo, self.plant, self.arm.joint_names
        for _ in range(max(round(duration / DT), 1)):
            self.now += DT
            if is_running:
                self.steps += 1
                if (
                    q := lie(self._wrapped(self._true[max(-1 - round(lateness / DT), -len(self._true))]))
                ) is not None:
                    servo.update_joints(names, q.tolist(), self.now, self.now - lateness)
                send()
                if command := servo.step(self.now):
                    self._deliver(command)
            if self.watchdog:
                self._step_watchdog()
            plant.advance(self.now, DT)
            self._true.append(plant.q)
            self._path.append(plant.q)
            assert not self.hand.has_lost(), "the hand would let go"
        assert servo.last_error is None or isinstance(servo.last_error, ZeroDivisionError), servo.last_error

    def _deliver(self, command):
        position = command.position + self._turns
        if self.output == "velocity":
            self.watchdog.observe(command.velocity.tolist(), self.now)
        elif not self._sent or self.now - self._sent[-1][0] > 0.5:
            assert np.abs(self.arm.difference(position, self.plant.q)).max() < 0.012, "a jump from rest"
        wire = {"velocity": command.velocity, "position": position}.get(self.output)
        self.plant.receive(self.servo.waypoints(command) if wire is None else wire, self.now)
        self._sent.append((self.now, position, command.velocity))

    def _step_watchdog(self):
        if (velocity := self.watchdog.step(self.now)) is not None:
            self.plant.receive(velocity, self.now)
            self._sent.append((self.now, self.plant.q, velocity))
            if not self.watchdog.is_stopping:
                self.servo.note_watchdog_stop(self.now)

    # The invariants

    def _check_commands(self):
        if len(self._sent) < 3:
            return
        limits, (times, q, v) = self.arm.limits, map(np.array, zip(*self._sent, strict=True))
        gaps = np.diff(times)[:, None]
        is_next = np.abs(gaps[:, 0] - DT) < ROUNDING
        assert (np.abs(v) <= limits.velocity + ROUNDING).all(), "velocity"
        # After a gap a velocity controller still holds the last command, and the others have slowed from it.
        step = limits.acceleration * DT + ROUNDING
        slowed = v[:-1] * (is_next[:, None] | (self.output == "velocity"))
        is_within = (np.minimum(slowed, v[:-1]) - step <= v[1:]) & (
            v[1:] <= np.maximum(slowed, v[:-1]) + step
        )
        assert is_within.all(), "acceleration"
        jerk = np.abs(np.diff(v, 2, axis=0))[is_next[1:] & is_next[:-1]] / DT**2
        assert (jerk <= limits.jerk + 1e-3).all(), "jerk"
        if self.output != "velocity":
            assert (np.abs(np.diff(q, axis=0) - v[1:] * DT)[is_next] <= ROUNDING).all(), "a step in position"

    def _check_arm(self, path):
        limits, speeds = self.arm.limits, np.abs(np.diff(path, axis=0)) / DT
        self.travel += speeds.max(axis=1).sum() * DT
        assert (speeds <= limits.velocity * 1.05).all(), "the arm lunged"
        assert (np.abs(path - self.home) <= REACH).all(), "a joint passed its limit"
        hit = self.collision.first_collision(path, self.collision.limits_from(self.home, 0.0, 0.0))
        assert hit is None, str(hit)
