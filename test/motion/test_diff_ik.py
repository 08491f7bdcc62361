import math
import os
import subprocess
import sys

import numpy as np
import pytest
from scipy.linalg import null_space
from scipy.optimize import lsq_linear
from support import servo_trials as trials
from support.arms import MIXED_URDF, finite_difference, planar_urdf, preset_arm

from grasp_planner.errors import InputError
from grasp_planner.motion import DiffIK, DiffIKOptions, linear, qp, task
from grasp_planner.robot import Arm, CollisionModel, LimitOptions

DT = 0.004
TWIST = np.array([0.05, -0.03, 0.04, 0.1, 0.0, -0.2])
METHODS = ["qp", "pseudo_inverse", "damped"]


@pytest.fixture(params=["panda", "ur5e"])
def robot(request):
    return preset_arm(request.param)


def steady(solver, q, twist):
    """The answer once acceleration is over, with the arm held at q."""
    v = np.zeros(len(q))
    for _ in range(200):
        solution = solver.track(q - v * DT / 2, v, twist, DT)
        v = solution.velocity
    return solution


def test_a_two_link_arm_gets_the_joint_speeds_worked_out_by_hand():
    solver = DiffIK(Arm(planar_urdf()), DiffIKOptions(axes=("x", "y")))
    solution = steady(solver, np.array([0, np.pi / 2]), np.array([0, 0.1, 0, 0, 0, 0]))
    np.testing.assert_allclose(solution.velocity, [0.1, -0.1], atol=1e-5)


@pytest.mark.parametrize("method", METHODS)
def test_away_from_limits_each_method_gives_its_closed_form(robot, method):
    arm, q = robot
    J, damping = arm.jacobian(q), 0.05**2 * (method == "damped")
    expected = np.linalg.lstsq(np.vstack([J, damping**0.5 * np.eye(len(q))]), [*TWIST, *0 * q], rcond=None)[0]
    solution = steady(DiffIK(arm, DiffIKOptions(method=method, centering=0)), q, TWIST)
    np.testing.assert_allclose(solution.velocity, expected, atol=2e-4)


@pytest.mark.parametrize("method", METHODS)
def test_no_state_or_command_breaks_the_solver_or_a_bound(robot, method):
    solver = DiffIK(robot[0], DiffIKOptions(method=method), CollisionModel(robot[0], trials.CLUTTER))
    assert not +trials.count_faults(solver, np.random.default_rng(0), 400)


@pytest.mark.parametrize("method", METHODS)
def test_wild_commands_cross_no_joint_limit_and_hit_nothing(robot, method):
    collision = CollisionModel(robot[0], trials.CLUTTER)
    solver = DiffIK(robot[0], DiffIKOptions(method=method), collision)
    room, distance = trials.wander(solver, collision, np.random.default_rng(3), 15.0, dt=0.02)
    assert room >= 0 and distance > 0


def test_from_rest_the_tool_sets_off_in_the_commanded_direction(robot):
    arm, rng = robot[0], np.random.default_rng(0)
    angles = trials.direction_errors(DiffIK(arm), [arm.random_positions(rng) for _ in range(300)], rng)
    assert len(angles) > 270 and np.percentile(angles, 95) < 1


def test_from_any_posture_a_fast_push_past_its_reach_stays_on_the_line(robot):
    solver, rng = DiffIK(robot[0]), np.random.default_rng(0)
    for direction in np.eye(3):
        assert max(trials.push_and_return(solver, robot[0].random_positions(rng), 0.5 * direction)) < 0.002


@pytest.mark.parametrize(
    ("q", "direction"),
    [
        ([0.027, -0.174, -0.465, -0.319, 2.453, 2.769, -2.624], [0.146, -0.63, -0.763]),
        ([0.96, -0.108, 1.253, -0.894, 2.14, 1.72, 0.172], [-0.125, 0.099, 0.987]),
        ([0.621, 0.223, 2.115, -0.852, -2.687, 1.786, 0.925], [-0.164, 0.916, 0.365]),
        ([0.236, -0.58, -1.566, -2.561, -2.146, 3.616, -1.238], [-0.396, -0.625, -0.672]),
        ([-2.653, 0.398, 2.698, -0.545, -2.862, 3.644, 2.42], [-0.068, 0.048, -0.493]),
        ([2.249, -0.382, 2.718, -1.712, 0.105, 2.436, -2.183], [0.176, 0.442, -0.879]),
    ],
)
def test_a_push_that_skirts_a_singularity_or_a_joint_limit_slows_on_the_line(q, direction):
    solver = DiffIK(preset_arm("panda")[0])
    assert max(trials.push_and_return(solver, np.array(q), 0.5 * np.array(direction))) < 0.0005


def test_a_speed_limit_slows_the_whole_twist_and_names_the_joint():
    arm, q = preset_arm("ur5e", max_velocity=0.1)
    exact, solution = np.linalg.solve(arm.jacobian(q), TWIST), steady(DiffIK(arm), q, TWIST)
    np.testing.assert_allclose(solution.velocity, exact * 0.1 / np.abs(exact).max(), atol=1e-4)
    assert solution.speed_fraction == pytest.approx(0.1 / np.abs(exact).max(), rel=1e-3)
    assert solution.reasons() == {"joint_velocity": arm.joint_names[np.abs(exact).argmax()]}


def test_a_bounded_step_is_the_one_that_scipy_finds():
    arm, q = preset_arm("panda")
    J, rest = arm.jacobian(q), np.zeros(7)
    limits = arm.limits.table()
    problem, bounds, _, _ = qp.prepare(
        J, TWIST, q, rest, rest, 0.06, math.inf, limits, J[:0], rest[:0], 0.0, DT
    )
    L = np.linalg.cholesky(problem[0])
    expected = lsq_linear(L.T, -np.linalg.solve(L, problem[1]), (bounds[0], bounds[1]), "bvls").x
    np.testing.assert_allclose(qp.solve(problem, bounds[2])[0], expected, atol=1e-6)


@pytest.mark.parametrize("method", METHODS)
def test_centring_acts_only_in_the_null_space_toward_mid_range_and_not_at_rest(method):
    arm, q = preset_arm("panda")
    q[0] = 2.0
    on, off = (DiffIK(arm, DiffIKOptions(method=method, centering=gain)) for gain in (1, 0))
    extra = steady(on, q, TWIST).velocity - steady(off, q, TWIST).velocity
    assert abs(extra @ null_space(arm.jacobian(q))[:, 0]) == pytest.approx(np.linalg.norm(extra))
    assert extra[0] < -0.01
    assert not on.track(q, np.zeros(7), np.zeros(6), DT).velocity.any()


def test_a_solver_breakdown_brakes_and_says_so(robot, monkeypatch):
    arm, q = robot
    solver, v = DiffIK(arm), np.full(len(q), 0.5)
    monkeypatch.setattr(qp.daqp, "solve", lambda *_, **__: (np.full(len(q), np.nan), 0.0, -2, {"lam": v}))
    solution = solver.track(q, v, TWIST, DT)
    np.testing.assert_allclose(solution.velocity, 0.5 - 5 * DT)
    assert "solver_failed" in solution.reasons()


def test_no_kernel_is_left_to_compile_or_load_once_the_servo_is_built():
    code = """
import gc, numba
from support.arms import preset_arm
from support.servo_rig import Rig
from support.servo_trials import CLUTTER
from grasp_planner.robot import CollisionModel

def loaded():
    kernels = [o for o in gc.get_objects() if isinstance(o, numba.core.registry.CPUDispatcher)]
    return {(kernel.__name__, signature) for kernel in kernels for signature in kernel.signatures}

arm, home = preset_arm("ur5e")
rig = Rig(arm, home, CollisionModel(arm, CLUTTER), rate=50, workspace=(-1, -1, -1, 1, 1, 1))
before = loaded()
rig.twist([0, 0, -2, 0, 0, 0], 2)
rig.jog({"elbow_joint": -1}, 0.2)
rig.run(0.5, lambda: rig.servo.command_pose(arm.tool_pose(home), rig.now))
rig.run(0.5)
assert before and loaded() == before, loaded() - before
"""
    subprocess.run(
        [sys.executable, "-c", code], check=True, env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    )


def test_too_few_joints_for_the_axes_is_refused():
    with pytest.raises(InputError, match="2 joints cannot track 6 axes; set axes"):
        DiffIK(Arm(planar_urdf()))


@pytest.mark.parametrize("axes", [[0, 1, 2, 3, 4, 5], [0, 2, 4], [0, 1, 2]])
def test_conditioning_and_its_gradient_match_the_svd(axes):
    arm = (
        preset_arm("panda")[0] if len(axes) == 6 else Arm(MIXED_URDF, limits=LimitOptions(max_acceleration=1))
    )
    q = arm.random_positions(np.random.default_rng(0))

    def conditioning(q):
        return np.sum(np.linalg.svd(arm.jacobian(q)[axes], compute_uv=False) ** -2.0) ** -0.5

    limits = np.full((4, len(q)), math.inf)
    arguments = arm.chain_jacobian(q), arm.coupling, np.array(axes), TWIST[axes], q, 0 * q, limits
    _, _, s, _, guard, *_ = task.analyze(*arguments, 0.0, 0.01, 0.0, DT)
    assert s == pytest.approx(conditioning(q))
    np.testing.assert_allclose(guard[1], finite_difference(conditioning, q), atol=1e-6)


def test_the_top_speed_uses_a_fixed_share_of_the_acceleration_to_hold_the_line(robot):
    arm, q = robot
    J = arm.jacobian(q)
    v = np.linalg.pinv(J) @ TWIST
    needed = np.linalg.pinv(J) @ (finite_difference(arm.jacobian, q) @ v @ v)
    limits = arm.limits.table()
    top_speed = task.analyze(
        arm.chain_jacobian(q), arm.coupling, np.arange(6), TWIST, q, v, limits, 0.0, 0.01, 0.0, DT
    )[-1]
    assert np.abs(needed).max() * (top_speed / np.linalg.norm(TWIST)) ** 2 == pytest.approx(0.4 * 5)


def test_the_compiled_linear_algebra_matches_numpy():
    A, x = np.random.default_rng(0).normal(size=(6, 7)), np.arange(7.0)
    np.testing.assert_allclose(linear.apply(A, x), A @ x)
    np.testing.assert_allclose(linear.product(A, A.T), A @ A.T)
    inverse, trace = linear.gram_inverse(A @ A.T)
    np.testing.assert_allclose(inverse, np.linalg.inv(A @ A.T))
    assert trace == pytest.approx(inverse.trace())
    np.testing.assert_allclose(
        linear.inverse_factor(A @ A.T), np.linalg.inv(np.linalg.cholesky(A @ A.T)), atol=1e-12
    )
