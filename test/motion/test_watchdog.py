import numpy as np
import pytest

from grasp_planner.motion.servo.watchdog import Watchdog, WatchdogOptions

DT = 0.01


def run(watchdog, start, duration, echo_after=0):
    """What it sends. It hears each of its own commands again, `echo_after` steps later."""
    sent = []
    for step in range(round(duration / DT)):
        now = start + step * DT
        sent.append(watchdog.step(now))
        if len(sent) > echo_after and sent[-1 - echo_after] is not None:
            watchdog.observe(sent[-1 - echo_after], now)
    return sent


@pytest.mark.parametrize("echo_after", [0, 3])
def test_silence_in_motion_brings_a_straight_ramp_to_zero_and_then_silence(echo_after):
    watchdog = Watchdog(WatchdogOptions(max_acceleration=(5, 1)))
    watchdog.step(-0.005)
    watchdog.observe([1.0, -0.5], 0.0)
    sent = run(watchdog, 0.005, 1.5, echo_after)
    ramp = np.array([command for command in sent if command is not None])
    assert all(command is None for command in sent[:10] + sent[70:])
    np.testing.assert_allclose(ramp[:50], np.outer(1 - np.arange(1, 51) / 50, [1.0, -0.5]), atol=1e-9)
    assert not ramp[-1].any() and watchdog.is_at_rest


def test_it_leaves_a_resting_arm_alone():
    watchdog = Watchdog()
    watchdog.observe([0.0, 0.0], 0.0)
    assert all(command is None for command in run(watchdog, 0.0, 1.0))


def test_it_gives_way_when_the_sender_is_back():
    watchdog = Watchdog()
    watchdog.observe([2.0], 0.0)
    assert run(watchdog, 0.0, 0.2)[-1] is not None
    watchdog.observe([1.0], 0.2)
    assert watchdog.step(0.21) is None


@pytest.mark.parametrize("dropped", [[np.nan], []])
def test_a_command_that_the_controller_drops_does_not_count(dropped):
    watchdog = Watchdog()
    watchdog.step(0.0)
    watchdog.observe([1.0], 0.0)
    watchdog.observe(dropped, 0.1)
    assert 0 < watchdog.step(0.15)[0] < 1


def test_a_clock_set_back_does_not_blind_it():
    watchdog = Watchdog()
    watchdog.step(1000.0)
    watchdog.observe([1.0], 1000.0)
    assert run(watchdog, 0.0, 0.15)[-1] is not None


def test_a_command_heard_before_the_clock_gets_the_whole_timeout():
    watchdog = Watchdog()
    watchdog.observe([1.0], 0.0)
    sent = run(watchdog, 1000.0, 0.15)
    assert all(command is None for command in sent[:10])
    assert sent[-1] is not None
