"""A latching joint controller with the faults that real ones have, and a servo stepped against it."""

from collections import deque

import numpy as np
from support.trajectory_controller import TrajectoryController

from grasp_planner.motion import Servo, ServoOptions


class Plant:
    """Takes velocities, positions or waypoints. The arm does as its controller says, `lag` seconds late."""

    def __init__(self, q, output, lag=0.0):
        self.q, self.v = np.array(q, dtype=float), np.zeros(len(q))
        self.output, self.lag = output, lag
        self.bias = 0.0  # rad between a commanded position and the one reached
        self.speed_cap = np.inf  # rad/s, of the fastest joint
        self.slider = 1.0  # the share of a commanded velocity that it takes
        self.controller = TrajectoryController(q)
        self._in_transit, self._latched = deque(), None

    def receive(self, command, now):
        if self.output == "trajectory":
            self.controller.stream(command, now if command[0][0] < 0 else None)
        else:
            self._in_transit.append((now + self.lag, command))

    def advance(self, now, dt):
        """From `now` to `now + dt`."""
        if self.output == "trajectory" and self.controller.is_commanded:
            self._in_transit.append((now + self.lag, self.controller.update(now, dt, self.q, self.v)))
        while self._in_transit and self._in_transit[0][0] <= now + 1e-9:
            self._latched = np.array(self._in_transit.popleft()[1])
        if self._latched is not None:
            is_velocity = self.output == "velocity"
            v = self._latched * self.slider if is_velocity else (self._latched + self.bias - self.q) / dt
            self.v = v * min(1.0, self.speed_cap / max(np.abs(v).max(), 1e-12))
            self.q = self.q + self.v * dt

    def push(self, change):
        """Something else moves the arm, and takes over from the last command."""
        self.q, self._latched = self.q + change, None
        self.controller = TrajectoryController(self.q)
        self._in_transit.clear()


class Rig:
    """Every command is checked against the limits of velocity, acceleration and jerk as it is sent."""

    def __init__(self, arm, q, collision=None, lag=0.0, **options):
        self.arm = arm
        self.servo = Servo(arm, ServoOptions(**options), collision)
        self.plant = Plant(q, self.servo.options.output, lag)
        self.dt, self.now = 1 / self.servo.options.rate, 1000.0
        self.report = lambda: self.servo.update_joints(arm.joint_names, self.plant.q, self.now)
        self.commands, self.path, self.statuses = [], [], []
        self._velocity = self._acceleration = np.zeros(len(q))
        self.expects_faults = False  # of the servo's own making

    @property
    def tool(self):
        return self.arm.tool_pose(self.plant.q)

    @property
    def points(self):
        """The tool point at each step of the last run."""
        return np.array([self.arm.tool_pose(q)[:3, 3] for q in self.path])

    @property
    def velocities(self):
        return np.array([command.velocity for command in self.commands if command])

    def twist(self, twist, duration, frame=""):
        return self.run(duration, lambda: self.servo.command_twist(twist, self.now, frame))

    def jog(self, velocities, duration):
        names, numbers = list(velocities), list(velocities.values())
        return self.run(duration, lambda: self.servo.command_jog(names, numbers, self.now))

    def run(self, duration, send=lambda: None):
        """Returns the last status. `commands`, `path` and `statuses` then hold this run's steps."""
        self.commands, self.path, self.statuses = [], [], []
        for _ in range(round(duration / self.dt)):
            self.now += self.dt
            self.report()
            send()
            command = self.servo.step(self.now)
            if command:
                self._check(command.velocity)
                self.plant.receive(self._on_the_wire(command), self.now)
            self.plant.advance(self.now, self.dt)
            self.commands.append(command)
            self.path.append(self.plant.q)
            self.statuses.append(self.servo.status)
            if not self.expects_faults:
                assert "unsafe_command" not in self.statuses[-1].reasons, self.statuses[-1]
                if self.servo.last_error:
                    raise self.servo.last_error
        return self.statuses[-1]

    def _check(self, velocity):
        limits = self.arm.limits
        assert (np.abs(velocity) <= limits.velocity + 1e-9).all()
        assert (np.abs(velocity - self._velocity) <= limits.acceleration * self.dt + 1e-9).all()
        acceleration = (velocity - self._velocity) / self.dt
        assert (np.abs(acceleration - self._acceleration) <= limits.jerk * self.dt + 1e-6).all()
        self._velocity, self._acceleration = velocity, acceleration

    def _on_the_wire(self, command):
        if self.plant.output == "trajectory":
            return self.servo.waypoints(command)
        return command.velocity if self.plant.output == "velocity" else command.position


def distance_from_line(points, start, direction):
    unit = np.divide(direction[:3], np.linalg.norm(direction[:3]))
    return np.linalg.norm(np.cross(points - start, unit), axis=-1).max()
