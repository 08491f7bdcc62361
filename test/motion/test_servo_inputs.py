"""Faults in commands, time and joint states."""

import numpy as np
import pytest
from support.arms import MIXED_URDF, preset_arm
from support.servo_rig import Rig

from grasp_planner.motion import Reason, Servo
from grasp_planner.motion.servo.watchdog import Watchdog, WatchdogOptions
from grasp_planner.robot import Arm

FORWARD = np.array([0.1, 0, 0, 0, 0, 0])
OUTPUTS = ["velocity", "position", "trajectory"]


def moving_rig(output="velocity", **options):
    rig = Rig(*preset_arm("ur5e"), output=output, **options)
    assert rig.twist(FORWARD, 0.2).state == "tracking"
    return rig


def assert_ramped_to_rest_then_silent(rig):
    """The rig itself checks the acceleration limit."""
    assert rig.velocities[0].any() and not rig.velocities[-5:].any()
    assert rig.commands[-1] is None and rig.servo.is_silent and not rig.plant.v.any()


def test_it_waits_in_silence_for_every_joint():
    arm, home = preset_arm("ur5e")
    servo = Servo(arm)
    servo.update_joints(arm.joint_names[:5], home[:5], 0.0)
    servo.command_twist(FORWARD, 0.0)
    assert servo.step(0.0) is None
    assert str(servo.status) == "waiting: no_joint_states (wrist_3_joint)"


def test_shutting_down_ramps_to_zero_whatever_is_commanded():
    rig = moving_rig()
    rig.servo.hold(Reason.SHUTTING_DOWN)
    rig.twist(FORWARD, 0.3)
    assert_ramped_to_rest_then_silent(rig)


def test_the_last_trajectory_stops_the_arm_within_the_acceleration_limit():
    rig = moving_rig("trajectory")
    speeds = [rig.plant.v]
    for step in range(1, 30):
        rig.plant.advance(rig.now + step * rig.dt, rig.dt)
        speeds.append(rig.plant.v)
    assert not speeds[-1].any()
    assert np.abs(np.diff(speeds, axis=0)).max() <= 5 * rig.dt * 1.001


def freeze(rig, duration, watchdog=None, backlog=0.0):
    """The arm and the watchdog go on, and the servo hears of them only after its first step.

    For `backlog` seconds after that, it hears joint states from the start of the freeze.
    """
    old, wakes_at = rig.plant.q, rig.now + duration
    rig.servo.has_watchdog = bool(watchdog)
    if watchdog:
        watchdog.observe(rig.velocities[-1], rig.now)
    while True:
        rig.now += rig.dt
        if watchdog and (velocity := watchdog.step(rig.now)) is not None:
            rig.plant.receive(velocity, rig.now)
        if rig.now > wakes_at:
            if command := rig.servo.step(rig.now):
                return command
            if watchdog and watchdog.is_at_rest:
                rig.servo.note_watchdog_stop(rig.now)
            reported = old if rig.now < wakes_at + backlog else rig.plant.q
            rig.servo.update_joints(rig.arm.joint_names, reported, rig.now)
        rig.plant.advance(rig.now, rig.dt)


@pytest.mark.parametrize("output", ["position", "trajectory"])
def test_after_a_freeze_it_starts_again_from_rest_where_the_arm_stopped(output):
    rig = moving_rig(output)
    command = freeze(rig, 2.0)
    assert not command.velocity.any()
    np.testing.assert_allclose(command.position, rig.plant.q, atol=0.005)


@pytest.mark.parametrize("duration", [0.06, 0.16, 0.3, 0.6, 2.0])
@pytest.mark.parametrize("timeout", [None, 0.1, 0.4])
def test_after_a_freeze_it_goes_on_from_the_velocity_that_the_controller_holds(timeout, duration):
    rig = Rig(*preset_arm("ur5e", max_acceleration=1))
    rig.jog({"shoulder_pan_joint": 0.4}, 0.5)
    watchdog = timeout and Watchdog(WatchdogOptions(timeout=timeout, max_acceleration=(1,)))
    command = freeze(rig, duration, watchdog)
    assert np.abs(command.velocity - rig.plant.v).max() <= 0.025 * 1.001  # one step, at its longest
    np.testing.assert_allclose(command.position, rig.plant.q, atol=0.011)


def test_a_watchdog_that_never_acts_is_not_waited_for_for_ever():
    rig = moving_rig()
    start = rig.now
    command = freeze(rig, 0.2, Watchdog(WatchdogOptions(timeout=60)))
    assert rig.now - start < 1 and np.abs(command.velocity - rig.plant.v).max() <= 5 * 0.025 * 1.001


def test_joint_states_that_queued_during_a_freeze_do_not_pass_for_a_stopped_arm():
    rig = moving_rig()
    assert np.abs(freeze(rig, 0.5, backlog=0.2).velocity - rig.plant.v).max() <= 5 * 0.025 * 1.001


def test_an_arm_that_something_else_stopped_during_a_freeze_is_not_set_going_again():
    rig = moving_rig()
    rig.plant.speed_cap = 0.0
    assert not freeze(rig, 1.0).velocity.any()


def test_word_of_a_stop_that_comes_while_the_servo_is_running_changes_nothing():
    rig = moving_rig()
    rig.servo.note_watchdog_stop(rig.now)
    assert np.abs(freeze(rig, 0.06).velocity - rig.plant.v).max() < 0.01


FAULTS = {
    "command_timeout": lambda rig: rig.run(0.6),
    "invalid_command": lambda rig: rig.twist([np.nan, 0, 0, 0, 0, 0], 0.6),
    "unknown_frame": lambda rig: rig.twist(FORWARD, 0.6, "nowhere"),
    "paused": lambda rig: rig.servo.hold(Reason.PAUSED) or rig.twist(FORWARD, 0.6),
    "stale_joint_states": lambda rig: setattr(rig, "report", lambda: None) or rig.twist(FORWARD, 0.6),
}


@pytest.mark.parametrize("output", OUTPUTS)
@pytest.mark.parametrize("reason", FAULTS)
def test_an_input_fault_ramps_to_rest_with_its_own_reason_and_holds_position(reason, output):
    rig = moving_rig(output)
    before = rig.plant.q
    status = FAULTS[reason](rig)
    assert_ramped_to_rest_then_silent(rig)
    assert list(status.reasons) == [reason]
    assert status.state == ("idle" if reason == "command_timeout" else "halted")
    assert max(np.abs(command.position - before).max() for command in rig.commands if command) < 0.1


@pytest.mark.parametrize(
    ("send", "message"),
    [
        (lambda servo, now: servo.command_twist([1e300] * 6, now), "within"),
        (lambda servo, now: servo.command_twist([1, 2], now), "6 numbers"),
        (lambda servo, now: servo.command_jog(["elbow"], [1.0], now), "did you mean 'elbow_joint'"),
        (lambda servo, now: servo.command_jog(["elbow_joint"] * 2, [1.0, -1.0], now), "twice"),
        (lambda servo, now: servo.command_jog(["elbow_joint"], [], now), "1 numbers"),
        (lambda servo, now: servo.command_pose(np.zeros((4, 4)), now), "rigid pose"),
    ],
)
def test_a_malformed_command_stops_the_arm_and_the_next_good_one_moves_it(send, message):
    rig = moving_rig()
    assert message in rig.run(0.3, lambda: send(rig.servo, rig.now)).reasons["invalid_command"]
    assert_ramped_to_rest_then_silent(rig)
    assert rig.twist(FORWARD, 0.2).state == "tracking"


def test_every_active_reason_is_reported_at_once():
    rig = moving_rig()
    rig.servo.hold(Reason.PAUSED)
    rig.report = lambda: None
    status = rig.twist(FORWARD, 0.3, "nowhere")
    assert set(status.reasons) == {"paused", "stale_joint_states", "unknown_frame"}
    assert (status.command_age, status.joint_state_age) == pytest.approx((0, 0.3))


def test_a_command_from_before_a_pause_ends_does_not_move_the_arm():
    rig = Rig(*preset_arm("ur5e"))
    rig.servo.hold(Reason.PAUSED)
    rig.twist(FORWARD, 0.1)
    rig.servo.hold(Reason.PAUSED, False)
    assert rig.run(0.1).state == "idle" and not any(rig.commands)


@pytest.mark.parametrize(("skew", "moves"), [(None, True), (0.4, True), (3600, False), (-900, False)])
def test_one_twist_lasts_the_timeout_from_its_arrival_unless_its_stamp_is_far_off(skew, moves):
    rig = Rig(*preset_arm("ur5e"))
    start = rig.tool
    rig.servo.command_twist(FORWARD, rig.now, stamp=0.0 if skew is None else rig.now + skew)
    status = rig.run(0.5)
    assert (rig.tool - start)[0, 3] == pytest.approx(0.01 * moves, abs=0.001)
    assert list(status.reasons) == ["command_timeout" if moves else "stamp_skew"]


@pytest.mark.parametrize("output", OUTPUTS)
def test_a_slow_or_paused_clock_gives_the_right_speed(output):
    rig = moving_rig(output)
    start = rig.tool
    for _ in range(50):
        rig.twist(FORWARD, rig.dt)
        assert [rig.servo.step(rig.now) for _ in range(4)] == [
            None
        ] * 4  # five wake-ups for each tick of the clock
    assert (rig.tool - start)[0, 3] == pytest.approx(0.1 * 50 * rig.dt, rel=1e-3)


def test_late_steps_are_not_blamed_on_an_arm_that_kept_its_velocity():
    rig = moving_rig()
    for _ in range(5):
        rig.plant.advance(rig.now, 0.08)
        rig.now += 0.08
        assert str(rig.twist(FORWARD, 2 * rig.dt)) == "tracking"


def test_lost_time_is_not_made_up_with_a_jump():
    rig = moving_rig("position")
    before = rig.commands[-1]
    after = rig.servo.step(rig.now + 0.09)
    assert 0 < np.abs(after.position - before.position).max() <= np.abs(before.velocity).max() * 0.025


@pytest.mark.parametrize("output", OUTPUTS)
def test_a_rewind_forgets_the_command_and_the_old_pose(output):
    rig = moving_rig(output)
    servo, q = rig.servo, rig.plant.q + 0.5
    command = servo.step(1.0) or servo.step(1.004)
    assert command is None if output != "velocity" else not command.velocity.any()
    assert servo.status.state == "waiting"
    servo.update_joints(rig.arm.joint_names, q, 1.008)
    servo.command_twist(FORWARD, 1.008)
    np.testing.assert_allclose(servo.step(1.008).position, q, atol=1e-3)


def test_shuffled_split_and_padded_joint_states_give_the_same_commands():
    tidy, untidy, rng = moving_rig(), moving_rig(), np.random.default_rng(0)
    names = np.array([*untidy.arm.joint_names, "conveyor"])

    def report(joints):
        positions = np.append(untidy.plant.q, 7.0)
        for part in np.array_split(rng.permutation(joints), 3):
            untidy.servo.update_joints(names[part].tolist(), positions[part], untidy.now)
        untidy.servo.update_joints(names.tolist(), [np.nan] * 7, untidy.now)
        untidy.servo.update_joints(names.tolist(), [0.0], untidy.now)

    untidy.report = lambda: report(7)
    for rig in (tidy, untidy):
        rig.twist(FORWARD, 0.3)
    assert np.array_equal(tidy.velocities, untidy.velocities)
    untidy.report = lambda: report([0, 1, 3, 4, 5, 6])
    assert untidy.twist(FORWARD, 0.6).reasons == {"stale_joint_states": "elbow_joint"}
    assert_ramped_to_rest_then_silent(untidy)


@pytest.mark.parametrize("output", OUTPUTS)
def test_wrapped_feedback_spins_no_continuous_joint_and_a_two_turn_joint_is_never_wrapped(output):
    rig = Rig(Arm(MIXED_URDF), [3.0, 3.0, 0.1, 0.5], axes=("x", "y", "z"), output=output)

    def report():
        q = rig.plant.q.copy()
        q[0] = (q[0] + np.pi) % (2 * np.pi) - np.pi
        rig.servo.update_joints(rig.arm.joint_names, q, rig.now)

    rig.report = report
    assert str(rig.jog({"j1": 0.5, "j2": 0.5}, 1.0)) == "tracking"
    np.testing.assert_allclose(rig.plant.q[:2], 3.474, atol=0.002)  # less half the ramp, and the smoothing
    assert (np.diff([command.position[:2] for command in rig.commands], axis=0) > 0).all()
    np.testing.assert_allclose(rig.arm.difference(np.full(4, 6.0), np.zeros(4))[:2], [6 - 2 * np.pi, 6])
