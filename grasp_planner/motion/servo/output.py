"""One step's command, in each form that a controller may take."""

from typing import NamedTuple

import numpy as np

from grasp_planner.motion.solver.braking import REACTION_TIME
from grasp_planner.spatial import Array

CLOCK_SLACK = 0.02  # s by which a controller's clock may differ from ours, and still count as the same


class Waypoint(NamedTuple):
    """Joint positions and velocities at a time in seconds."""

    time: float
    position: Array
    velocity: Array


class JointCommand(NamedTuple):
    """Move at `velocity`, so as to be at `position` after `duration`."""

    position: Array
    velocity: Array
    duration: float

    def waypoints(
        self, stop_time: float, before: Array | None = None, shares_clock: bool = False, elapsed: float = 0.0
    ) -> list[Waypoint]:
        """This step, a short coast in case the next is late, and a stop in case it never comes.

        A trajectory controller goes to the first point from its measured state, and so would cross the arm's
        lag anew in each message. To prevent that, give the velocity `before` this step: the list then begins
        where the last one has got to. Its times count from its arrival, unless the controller `shares_clock`.
        Then the first is negative, and they count from this step, so that delays on the way change nothing.
        A step that came late, `elapsed` seconds after the last, takes as long over its change of speed.
        """
        q, v, dt = self
        if before is None:
            lead_in, coasted = [Waypoint(dt, q, v)], dt + REACTION_TIME
        else:  # half a step later, so that the speed changes evenly from one step to the next
            start, ramp = q - v * dt - before * (dt / 2), max(dt, elapsed)
            lead_in = [Waypoint(-CLOCK_SLACK, start - before * CLOCK_SLACK, before)] if shares_clock else []
            lead_in += [Waypoint(0.0, start, before), Waypoint(ramp, start + (before + v) * (ramp / 2), v)]
            q, coasted = lead_in[-1].position + v * (dt / 2), ramp + dt / 2 + REACTION_TIME
        q_coasted, stop_time = q + v * REACTION_TIME, max(stop_time, dt)
        return [
            *lead_in,
            Waypoint(coasted, q_coasted, v),
            Waypoint(coasted + stop_time, q_coasted + v * (stop_time / 2), np.zeros_like(v)),
        ]
