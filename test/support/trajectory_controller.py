"""How ros2_controllers' joint_trajectory_controller behaves, as measured on the real one, with no ROS."""

import numpy as np

from grasp_planner.motion.following.handover import ControllerState

FEEDBACK_PERIOD = 0.05  # s


class TrajectoryController:
    """It checks no limit. `slider` slows its clock, as a UR's does."""

    def __init__(self, q):
        self.output, self.slider = np.array(q, dtype=float), 1.0
        self.state = self.result = None
        self.goals, self.cancels, self.streamed_over_goal = [], 0, False
        self.has_goal, self.gives_feedback = False, True
        self._arrived = self._knots = None
        self.is_commanded = False
        self._time = self._told_at = 0.0

    def stream(self, waypoints, start=None):
        """A message on its topic, whose times count from `start` or else from its arrival.

        It replaces a goal's trajectory too, and the goal then succeeds wherever this ends.
        """
        times, _, velocities = zip(*waypoints, strict=True)
        assert (np.diff(times) > 0).all() and not np.any(velocities[-1]), "the real one would refuse this"
        self.is_commanded = True
        self._arrived, self.streamed_over_goal = (waypoints, start), self.streamed_over_goal or self.has_goal

    def send(self, waypoints, now):
        self.take_goal(waypoints, now if waypoints[0][0] < 0 else None)

    def take_goal(self, waypoints, start):
        self.has_goal, self.state, self.result = False, None, None
        self.stream(waypoints, start)
        self.has_goal = True
        self.goals.append(waypoints)

    def cancel(self):
        self.cancels += 1
        self.abort("canceled")

    def abort(self, why):
        self.has_goal, self.result, self._arrived = False, why, "hold"

    def update(self, now, dt, measured, measured_velocity):
        """The position to be at by `now + dt`."""
        if self._arrived == "hold":
            self.output, self._knots = measured, None
        elif self._arrived:
            waypoints, start = self._arrived
            self._time = 0.0 if start is None else now - start
            turns = 2 * np.pi * np.round((measured - waypoints[0][1]) / (2 * np.pi))  # the shorter way round
            if turns.any():
                waypoints = [(time, q + turns, v) for time, q, v in waypoints]
            if waypoints[0][0] > self._time:  # else it jumps to the trajectory, however far that is
                waypoints = [(self._time, measured, measured_velocity), *waypoints]
            self._knots = [np.array(column) for column in zip(*waypoints, strict=True)]
        self._arrived = None
        if self._knots:
            self._time += dt * self.slider
            self.output = _sample(*self._knots, self._time)
        if self.has_goal and now >= self._told_at + FEEDBACK_PERIOD - 1e-9:
            self._told_at = now
            self.state = ControllerState(now + dt, self.output, measured) if self.gives_feedback else None
            if self._time >= self._knots[0][-1]:
                self.has_goal, self.result = False, ""
        return self.output


def waypoints_of(message, names):
    """A JointTrajectory's points in the order of `names`, and its stamp unless that is zero."""
    order = [message.joint_names.index(name) for name in names]
    points = [
        (_seconds(point.time_from_start), np.array(point.positions)[order], np.array(point.velocities)[order])
        for point in message.points
    ]
    return points, _seconds(message.header.stamp) or None


def _seconds(time):
    return time.sec + 1e-9 * time.nanosec


def _sample(times, positions, velocities, time):
    if time >= times[-1]:
        return positions[-1]
    row = max(np.searchsorted(times, time, side="right") - 1, 0)
    span = times[row + 1] - times[row]
    q0, q1 = positions[row : row + 2]
    v0, v1 = velocities[row : row + 2]
    s = (time - times[row]) / span
    return q0 + (q1 - q0) * s * s * (3 - 2 * s) + span * s * (1 - s) * (v0 * (1 - s) - v1 * s)
