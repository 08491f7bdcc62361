"""OMPL's RRTConnect and toppra, as `motion_planning.py` runs them."""

import numpy as np
import toppra
from ompl import base, geometric, util
from scipy.interpolate import CubicHermiteSpline

from grasp_planner.planning.grid import grid_on

TIME_LIMIT = 10.0  # s

util.setLogLevel(util.LOG_ERROR)
util.RNG.setSeed(1)


def rrt_connect(arm, is_free, start, goal):
    """With OMPL's default settings and its shortening. The corners of its path, or None."""
    joints = range(len(start))
    space, bounds = base.RealVectorStateSpace(len(start)), base.RealVectorBounds(len(start))
    ends = space.allocState(), space.allocState()
    for joint in joints:
        bounds.setLow(joint, arm.limits.lower[joint])
        bounds.setHigh(joint, arm.limits.upper[joint])
        ends[0][joint], ends[1][joint] = start[joint], goal[joint]
    space.setBounds(bounds)
    setup = geometric.SimpleSetup(space)
    setup.setStateValidityChecker(lambda state: is_free(state[0 : len(start)]))
    setup.setStartAndGoalStates(*ends)
    setup.setPlanner(geometric.RRTConnect(setup.getSpaceInformation()))
    setup.solve(TIME_LIMIT)
    if not setup.haveExactSolutionPath():
        return None
    setup.simplifySolution()
    return np.array([state[0 : len(start)] for state in setup.getSolutionPath().getStates()])


class Path(toppra.interpolator.AbstractGeometricPath):
    def __init__(self, spline):
        self._spline = spline

    dof = property(lambda self: self._spline.c.shape[-1])
    path_interval = property(lambda self: self._spline.x[[0, -1]])

    def __call__(self, s, order=0):
        return self._spline(s, order)


def toppra_duration(arm, curves):
    """Of the same path, under the same limits of speed, acceleration and torque, on a grid twice as fine."""
    grid, limits = grid_on(arm, curves), arm.limits
    s = np.append(0.0, np.cumsum(grid.lengths))
    path = Path(CubicHermiteSpline(s, *(np.vstack([m[:, 0], m[-1, 1]]) for m in (grid.q, grid.slope))))

    def torque(q, v, a):
        inertia, bias = arm.dynamics(q, v)
        return inertia @ a + bias

    constraints = [
        toppra.constraint.JointVelocityConstraint(limits.velocity),
        toppra.constraint.JointAccelerationConstraint(limits.acceleration),
        toppra.constraint.SecondOrderConstraint.joint_torque_constraint(
            torque, np.outer(limits.torque, [-1, 1]), 0 * limits.torque
        ),
    ]
    points = np.sort([*s, *(s[1:] + s[:-1]) / 2])
    _, speeds, _ = toppra.algorithm.TOPPRA(constraints, path, points).compute_parameterization(0, 0)
    return (2 * np.diff(points) / (speeds[1:] + speeds[:-1])).sum()
