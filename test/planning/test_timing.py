"""Timing, judged by closed forms, by Pinocchio's dynamics, and by the force solver at every moment."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.arms import LIMIT, MIXED_URDF, preset_arm, serial_urdf

from grasp_planner import mechanics, spatial
from grasp_planner.geometry import Box
from grasp_planner.grasping import HandPose, evaluate_grasps
from grasp_planner.motion.kinematics.line import ToolMotion
from grasp_planner.pick_place import Pick
from grasp_planner.pick_place.routes import grip_force
from grasp_planner.planning import curves
from grasp_planner.planning.grid import grid_on
from grasp_planner.planning.payload import Payload
from grasp_planner.planning.toppra import Pace, quickest
from grasp_planner.robot import Arm, LimitOptions, load_robot

WEIGHT = """<inertial><origin xyz="0.05 0.02 0.01"/><mass value="1"/>
<inertia ixx="2" iyy="1.5" izz="2" ixy="0.1" ixz="0" iyz="0.2"/></inertial>"""
WHEEL = '<inertial><mass value="1"/><inertia ixx="2" iyy="2" izz="2" ixy="0" ixz="0" iyz="0"/></inertial>'


def zigzag(start, rng, size=0.6):
    corners = start + np.cumsum([0 * start, *rng.uniform(-size, size, (3, len(start)))], axis=0)
    radius = 0.4 * np.linalg.norm(np.diff(corners, axis=0), axis=1).min()
    return curves.rounded(corners, np.array([0, radius, radius, 0]))


@pytest.mark.parametrize(
    ("distance", "limits", "duration"),
    [
        (0.2, {}, 2 * np.sqrt(0.2 / 5)),
        (2.5, {}, 2.5 / 2 + 2 / 5),
        (1.0, {"max_torque": 1}, 2 * np.sqrt(1 / 0.5)),
    ],
)
def test_one_joint_takes_the_time_of_a_triangle_or_a_trapezoid(distance, limits, duration):
    arm = Arm(serial_urdf(("revolute", "0 0 0", "0 0 1", LIMIT), link=WHEEL), limits=LimitOptions(**limits))
    line = curves.rounded(np.array([[0.0], [distance]]), np.zeros(2))
    assert quickest(arm, line, Pace(), limit_jerk=False).trajectory.duration == pytest.approx(duration, 0.002)
    assert 0 < quickest(arm, line, Pace()).trajectory.duration - duration < 3.5 * arm.limits.jerk_time


@settings(max_examples=10)
@given(st.integers(0, 2**32), st.sampled_from([20.0, 200.0, 1000.0]))
def test_speed_acceleration_and_jerk_keep_their_limits_and_no_corner_is_a_stop(seed, jerk):
    arm, home = preset_arm("ur5e", max_jerk=jerk)
    path = zigzag(home, np.random.default_rng(seed))
    trajectory, limits = quickest(arm, path, Pace()).trajectory, arm.limits
    times = np.linspace(0, trajectory.duration, 4000)
    v, a = trajectory.velocities(times), trajectory.accelerations(times)
    np.testing.assert_allclose([trajectory.start, trajectory.end], [path[0, 0], path[-1, -1]], atol=1e-9)
    assert (np.abs(v) < 1.005 * limits.velocity).all() and np.abs(v[400:-400]).max(axis=1).min() > 0.05
    assert 0.9 < (np.abs(a) / limits.acceleration).max() < 1.02
    assert np.abs(np.diff(a, axis=0)).max() / times[1] < 1.02 * jerk


@settings(max_examples=10)
@given(st.integers(0, 2**32))
def test_the_grid_agrees_with_pinocchio_through_slides_and_mimics(seed):
    arm, rng = Arm(MIXED_URDF.replace('"></link>', f'">{WEIGHT}</link>')), np.random.default_rng(seed)
    grid = grid_on(arm, zigzag(np.array([0.3, 0.2, 0.15, 0.1]), rng))
    at, (u, x), h = (rng.integers(len(grid.lengths)), 1), rng.uniform(0.5, 2, 2), 1e-6
    q, v, a = grid.q[at], grid.slope[at] * np.sqrt(x), grid.slope[at] * u + grid.bend[at] * x
    change = (arm.jacobian(q + h * v) - arm.jacobian(q - h * v)) / (2 * h)
    np.testing.assert_allclose(grid.R_BT[at], arm.tool_pose(q)[:3, :3], atol=1e-12)
    np.testing.assert_allclose([u, x] @ grid.tool[at], arm.jacobian(q) @ a + change @ v, atol=1e-6)
    inertia, bias = arm.dynamics(q, v)
    np.testing.assert_allclose([u, x, 1] @ grid.torque[at], inertia @ a + bias, atol=1e-9)


def held_bar():
    """Gripped off its middle, so that both forces and torques count."""
    bar, X_OG = Box([0.12, 0.04, 0.04]), spatial.pose([0.01, 0, 0], spatial.rotation_from_rpy([np.pi, 0, 0]))
    (check,) = evaluate_grasps(bar, load_robot("panda").gripper, 0.5, [HandPose(X_OG)])
    return grip_force.held_body(Pick(shape=bar, mass=0.5, X_WO=np.eye(4)), check.grasp, 70.0)


def greatest_force(arm, held, trajectory):
    motion, hold = ToolMotion(arm, trajectory), held.holding
    loads = [grip_force.moving_wrench(held, motion, t) for t in np.linspace(0, trajectory.duration, 200)]
    return mechanics.required_force(list(hold.contacts), np.array(loads), hold.p_OM)


@pytest.mark.parametrize("seed", range(3))
def test_the_grasp_bounds_a_carry_and_costs_less_than_slowing_all_of_it(seed):
    (arm, home), held = preset_arm("panda"), held_bar()
    path = zigzag(home, np.random.default_rng(seed), 0.4)
    free = quickest(arm, path, Pace()).trajectory
    allowed = 0.7 * greatest_force(arm, held, free.slowed(100)) + 0.3 * greatest_force(arm, held, free)
    bounded = quickest(arm, path, Pace(payload=Payload(held, 2 * allowed, 2.0))).trajectory
    assert 0.95 * allowed < greatest_force(arm, held, bounded) < 1.01 * allowed
    assert greatest_force(arm, held, free.slowed(bounded.duration / free.duration)) > allowed


def test_no_timing_holds_what_would_slip_at_rest():
    (arm, home), held = preset_arm("panda"), held_bar()
    assert (
        quickest(arm, zigzag(home, np.random.default_rng(0)), Pace(payload=Payload(held, 1.0, 1.0))) is None
    )
