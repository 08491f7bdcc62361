"""A smooth timing of a path from rest to rest, as other senders might make one."""

import numpy as np

from grasp_planner.motion import Trajectory
from grasp_planner.motion.move import progress


def least_duration(path, arm):
    """With a fifth of the joints' limits to spare."""
    share, rate, acceleration = (part[:, None] for part in progress(np.linspace(0, 1, 101)))
    slope, bend = path.at(share[:, 0], 1), path.at(share[:, 0], 2)
    for_speed = np.abs(slope * rate / arm.limits.velocity).max()
    for_acceleration = np.abs((bend * rate**2 + slope * acceleration) / arm.limits.acceleration).max()
    return float(max(for_speed, np.sqrt(for_acceleration)) / 0.8)


def timed(path, duration):
    u = np.linspace(0, 1, min(max(round(duration / 0.04), 12, len(path.points)), 200) + 1)
    share, rate, _ = progress(u)
    return Trajectory(u * duration, path.at(share), path.at(share, 1) * rate[:, None] / duration)
