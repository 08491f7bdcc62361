"""The last stage, alone and under a servo whose solver misbehaves; and the limits that it brought."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.arms import LIMIT, preset_arm, serial_urdf
from support.servo_rig import Rig, distance_from_line

from grasp_planner.errors import InputError
from grasp_planner.motion import ServoOptions, Trajectory
from grasp_planner.motion.servo.guard import CommandGuard
from grasp_planner.motion.servo.output import Waypoint
from grasp_planner.motion.solver.diff_ik import Solution
from grasp_planner.robot import Arm, LimitOptions, load_robot

OUTPUTS = ["velocity", "position", "trajectory"]
FORWARD = [0.1, 0, 0, 0, 0, 0]
ONE_JOINT = serial_urdf(("revolute", "0 0 0", "0 0 1", LIMIT))
# libfranka's: the bounds, v, a and c of each joint.
FR3 = [
    (-2.7501, 2.7501, 2.62, 6, 0.3),
    (-1.7918, 1.7918, 2.62, 2.585, 0.2),
    (-2.9065, 2.9065, 2.62, 3.5, 0.2),
    (-3.0481, -0.1458, 2.62, 4, 0.3),
    (-2.8101, 2.8101, 5.26, 17, 0.35),
    (0.54092, 4.5205, 4.18, 5.5, 0.35),
    (-3.0196, 3.0196, 5.26, 17, 0.35),
]


def guard_at(q, output="position", **limits):
    guard = CommandGuard(Arm(ONE_JOINT, limits=LimitOptions(**limits)), ServoOptions(output=output))
    assert guard.restart(np.array([q]), np.zeros(1), np.array([q]), 0.0)
    return guard


@given(st.integers(0, 2**32), st.sampled_from([100.0, 1000.0]))
def test_whatever_it_is_asked_for_at_whatever_intervals_its_commands_keep_every_limit(seed, max_jerk):
    rng, guard, rows = np.random.default_rng(seed), guard_at(2.0, max_jerk=max_jerk), [(2.0, 0.0, 0.01)]
    for push in np.repeat(rng.choice([-5, 5, 5, 5, 0, 50, np.nan], 60), 8):
        dt = rng.uniform(0.002, 0.02)
        guard.step(np.array([-99.0]), guard.unsmoothed + push * dt, dt)
        rows.append((*guard.position, *guard.velocity, dt))
    q, v, dt = np.transpose(rows)
    acceleration = np.diff(v) / dt[1:]
    np.testing.assert_allclose(np.diff(q), (v * dt)[1:], atol=1e-12)
    assert np.abs(q).max() <= 3 and np.abs(v).max() <= 2 + 1e-6 and np.abs(acceleration).max() <= 5 + 1e-6
    assert np.abs(2 * np.diff(acceleration) / (dt[1:-1] + dt[2:])).max() <= max_jerk + 1e-3


def test_after_a_gap_it_goes_on_only_from_where_the_arm_can_be():
    there, elsewhere, rest = np.array([1.0]), np.array([1.5]), np.zeros(1)
    guard = guard_at(1.0)
    assert not guard.restart(elsewhere, rest, there, 9.0) and guard.violation == "a step in j1's position"
    assert guard.restart(there, np.ones(1), there, 9.0) and not guard.velocity.any()
    assert guard.restart(elsewhere, rest, elsewhere, 9.0) and guard.position == elsewhere


@pytest.mark.parametrize(
    ("duration", "end", "last_speed", "violation"),
    [
        (2.0, 1.0, 0, ""),
        (0.5, 0.5, 0, "j1's acceleration"),
        (2.0, 2.9, 0, "j1's velocity"),
        (9.0, 3.1, 0, "j1's position"),
        (2.0, 1.0, 0.1, "it does not end at rest"),
    ],
)
def test_a_whole_trajectory_is_checked_too(duration, end, last_speed, violation):
    waypoints = [
        Waypoint(0, np.zeros(1), np.zeros(1)),
        Waypoint(duration, np.array([end]), np.array([last_speed])),
    ]
    assert guard_at(0.0, "trajectory").check_whole(waypoints) == violation


def fail(*_):
    raise ZeroDivisionError("oops")


@pytest.mark.parametrize("output", OUTPUTS)
@pytest.mark.parametrize(
    ("track", "status"),
    [
        (fail, "halted: internal_error (ZeroDivisionError('oops'))"),
        (
            lambda *_: Solution(np.full(6, np.nan), 1.0),
            "halted: unsafe_command (shoulder_pan_joint's acceleration)",
        ),
        (
            lambda q, v, *_: Solution(v + 0.02 * np.eye(6)[5], 1.0),
            "halted: unsafe_command (wrist_3_joint's velocity)",
        ),
    ],
)
def test_a_solver_that_raises_or_runs_wild_stops_the_arm_until_the_sender_lets_go(output, track, status):
    rig = Rig(*preset_arm("ur5e"), output=output)
    rig.twist(FORWARD, 0.3)
    rig.expects_faults, rig.servo.solver.track = True, track
    assert str(rig.twist(FORWARD, 2.0)) == status and rig.servo.is_silent and not rig.plant.v.any()
    del rig.servo.solver.track
    assert rig.twist(FORWARD, 0.2).state == "halted"
    rig.run(0.2)
    assert rig.twist(FORWARD, 0.2).state == "tracking"


def test_a_low_jerk_limit_keeps_the_line_and_the_distance_and_lowers_the_acceleration_if_it_must():
    rig = Rig(*preset_arm("ur5e", max_jerk=40))
    assert rig.arm.limits.acceleration.tolist() == [2.0] * 6
    start = rig.tool[:3, 3]
    rig.twist(FORWARD, 1.0)
    assert distance_from_line(rig.points, start, FORWARD) < 1e-4
    rig.twist([0] * 6, 0.5)
    assert rig.tool[0, 3] - start[0] == pytest.approx(0.1, abs=0.002) and not rig.plant.v.any()


@pytest.mark.parametrize("way", [-1, 1])
@pytest.mark.parametrize("joint", range(7))
@pytest.mark.parametrize("stated_in", ["preset", "urdf"])
def test_the_fr3s_speed_limits_hold_all_the_way_to_each_stop(stated_in, joint, way):
    lower, upper, top, a, c = FR3[joint]
    tags = f'<limit lower="{lower}" upper="{upper}" velocity="{top}" effort="87"/>'
    driver, limits = load_robot("fr3").driver, {"max_acceleration": 10}
    if stated_in == "urdf":
        tags += f'<position_based_velocity_limits deceleration_limit="{a}" velocity_offset="{c}"/>'
    else:
        limits |= {name: getattr(driver, name)[joint] for name in ("deceleration_limit", "velocity_offset")}
    arm = Arm(serial_urdf(("revolute", "0 0 0", "0 0 1", tags)), limits=LimitOptions(**limits))
    rig = Rig(arm, [(lower + upper) / 2], axes=("rz",), rate=100, max_angular_speed=np.inf)
    rig.jog({"j1": 9 * way}, 2.5)
    distances = np.abs(np.ravel(rig.path) - (upper if way > 0 else lower))
    allowed = np.minimum(top, np.maximum(0, np.sqrt(2 * a * distances) - c)) - 0.001
    speeds = np.abs(rig.velocities[:, 0])
    assert (speeds <= np.maximum(allowed, 0) + 1e-9).all() and speeds.max() > 1.9 and distances[-1] < 0.025


def test_half_of_such_a_limit_is_refused():
    with pytest.raises(InputError, match="set deceleration_limit"):
        Arm(ONE_JOINT, limits=LimitOptions(velocity_offset=0.2))


def test_a_trajectory_that_nears_a_stop_too_fast_for_them_is_refused():
    arm = Arm(ONE_JOINT, limits=LimitOptions(deceleration_limit=1, velocity_offset=0.2))
    rig = Rig(arm, [2.0], axes=("rz",))
    rig.run(0.02)
    with pytest.raises(InputError, match="j1's velocity"):
        rig.servo.follow(Trajectory([0, 1.5], [[2.0], [2.95]]), rig.now)
    assert rig.servo.follow(Trajectory([0, 4.0], [[2.0], [2.95]]), rig.now).ending is None
