import copy
import os
import subprocess
import sys

import daqp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import null_space
from support import servo_trials as trials
from support.arms import MIXED_URDF, finite_difference, planar_urdf, preset_arm

from grasp_planner.errors import InputError
from grasp_planner.motion import DiffIK, DiffIKOptions
from grasp_planner.motion.constraints import Constraint
from grasp_planner.motion.options import AXES
from grasp_planner.motion.solver import qp, task
from grasp_planner.motion.solver.braking import limit_records
from grasp_planner.motion.step import JointState, Rows, joint_task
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


def linearized(arm, q, v, twist=TWIST, **options):
    """With q at the middle of the step."""
    state = JointState(q - v * DT / 2, v, limit_records(arm.limits, 0.0))
    tracking = task.new_tracking(arm.chain, state, DiffIKOptions(**options))
    tracking.value.twist[:] = twist
    return tracking.value, *tracking.bind(task.linearize)(0.0, DT)


@given(st.integers(0, 2**32), st.integers(0, 30), st.booleans())
def test_the_compiled_solver_finds_the_minimum_that_daqp_finds(seed, rows, is_jog):
    rng, arm = np.random.default_rng(seed), preset_arm("panda", max_acceleration=100)[0]
    q, v, twist = arm.random_positions(rng), rng.normal(size=7) * 0.3, trials.random_twist(rng)
    tracking = linearized(arm, q, v, twist)[0]
    goal = joint_task(7)._replace(V=rng.normal(size=7)) if is_jog else tracking.task
    first = qp.first_constraint_row(goal)
    pinned = qp.new_problem(tracking.state, goal, first + rows)
    program = pinned.value.program
    program.A[first:], program.upper[first:] = rng.normal(size=(rows, 7)), rng.uniform(0, 1, rows)
    program.A[first + 1 :: 4] = 2 * program.A[first : first + 1]  # parallel rows, as a flat face gives
    pinned.bind(qp.solve)(first + rows, 0.06, np.inf, True, 0.0, DT)

    H, f, A, lower, upper, x, _ = program
    H = np.tril(H) + np.tril(H, -1).T
    expected, _, outcome, _ = daqp.solve(
        H, f, A[7:], upper.clip(max=1e30), lower.clip(min=-1e30), primal_tol=1e-9, sing_tol=1e-14
    )
    assert (lower - 1e-7 <= A @ x).all() and (A @ x <= upper + 1e-7).all()
    if outcome > 0:  # DAQP gives up on a few
        np.testing.assert_allclose(x, expected, atol=1e-5)


@pytest.mark.parametrize("method", METHODS)
def test_centring_acts_only_in_the_null_space_toward_mid_range_and_not_at_rest(method):
    arm, q = preset_arm("panda")
    q[0] = 2.0
    on, off = (DiffIK(arm, DiffIKOptions(method=method, centering=gain)) for gain in (1, 0))
    extra = steady(on, q, TWIST).velocity - steady(off, q, TWIST).velocity
    assert abs(extra @ null_space(arm.jacobian(q))[:, 0]) == pytest.approx(np.linalg.norm(extra))
    assert extra[0] < -0.01
    assert not on.track(q, np.zeros(7), np.zeros(6), DT).velocity.any()


def test_a_solver_breakdown_brakes_and_says_so(robot):
    class Broken(Constraint):
        reason = "broken"

        def rows(self, step):
            return Rows(np.full((1, len(step.q)), np.nan), np.zeros(1), str)

    arm, q = robot
    solution = DiffIK(arm, extra_constraints=[Broken]).track(q, np.full(len(q), 0.5), TWIST, DT)
    np.testing.assert_allclose(solution.velocity, 0.5 - 5 * DT)
    assert "solver_failed" in solution.reasons()


def test_an_answer_and_its_reasons_outlast_later_steps_and_a_copy_gives_the_same():
    arm, q = preset_arm("ur5e", max_velocity=0.1)
    solver = DiffIK(arm)
    first = steady(solver, q, TWIST)
    velocity, reasons = first.velocity.copy(), first.reasons()
    solver.track(q + 0.5, np.full(6, np.nan), -TWIST, DT)
    solver.track(q + 0.5, 0 * q, -TWIST, DT)
    assert (first.velocity == velocity).all() and first.reasons() == reasons
    for other in (solver, copy.deepcopy(solver)):
        assert (steady(other, q, TWIST).velocity == velocity).all()


def test_arrays_of_the_wrong_length_and_a_stray_constraint_are_refused():
    arm, q = preset_arm("ur5e")
    with pytest.raises(InputError, match="expected 6 joint positions"):
        DiffIK(arm).track(np.zeros(7), np.zeros(7), TWIST, DT)
    with pytest.raises(InputError, match="expected 6 joint positions"):
        DiffIK(arm).jog(q, 0 * q, np.ones(5), DT)
    with pytest.raises(InputError, match="expected subclasses of Constraint"):
        DiffIK(arm, extra_constraints=[print])


def test_no_kernel_is_left_to_compile_or_load_once_the_servo_is_built():
    code = """
import gc, numba, numpy as np
from support.arms import preset_arm
from support.servo_rig import Rig
from support.servo_trials import CLUTTER
from grasp_planner.motion import Trajectory
from grasp_planner.robot import CollisionModel
from grasp_planner.world import Body, BodyState, World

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
rig.servo.follow(Trajectory([0, 2], [rig.plant.q, rig.plant.q - 0.1]), rig.now)
rig.run(0.5)
rig.servo.collision.set_world(World())
rig.servo.collision.set_world(World([Body("part", CLUTTER[3].shape, state=BodyState.HELD)]))
rig.run(0.5)
home.flags.writeable = False
rig.servo.solver.track(home, np.zeros(12, int)[::2], np.ones(6, np.float32), 1)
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

    tracking, _, s, *_ = linearized(arm, q, 0 * q, axes=[AXES[axis] for axis in axes])
    np.testing.assert_allclose(tracking.J_tool, arm.jacobian(q), atol=1e-12)
    assert s == pytest.approx(conditioning(q))
    np.testing.assert_allclose(tracking.task.A[1], finite_difference(conditioning, q), atol=1e-6)


def test_the_top_speed_uses_a_fixed_share_of_the_acceleration_to_hold_the_line(robot):
    arm, q = robot
    J = arm.jacobian(q)
    v = np.linalg.pinv(J) @ TWIST
    needed = np.linalg.pinv(J) @ (finite_difference(arm.jacobian, q) @ v @ v)
    *_, top_speed, _ = linearized(arm, q, v)
    assert np.abs(needed).max() * (top_speed / np.linalg.norm(TWIST)) ** 2 == pytest.approx(0.4 * 5)
