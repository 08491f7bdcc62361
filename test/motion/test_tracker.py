"""The tracker against a tool that moves as it is told, but late."""

from collections import deque

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grasp_planner import spatial
from grasp_planner.motion.move import Move, MoveLimits
from grasp_planner.motion.tracker import Tracker

PERIOD = 0.02


def descend(depth, delay=0, lands=True, skipped=()):
    """The tool's depth at each period. `delay` is in periods, and in `skipped` ones the last twist stays."""
    move = Move.quickest(np.eye(4), spatial.pose([0, 0, -depth]), MoveLimits())
    tracker = Tracker(move, PERIOD, max_delay=0.15, lands=lands)
    depths, under_way = [0.0], deque([0.0] * delay)
    for tick in range(150):
        if tick not in skipped:
            speed = -tracker.step(spatial.pose([0, 0, -depths[-1]]), tick * PERIOD)[2]
        under_way.append(speed)
        depths.append(depths[-1] + under_way.popleft() * PERIOD)
    assert tracker.at_end
    assert depths[-1] == pytest.approx(depth, abs=1e-5)
    return np.array(depths)


@given(st.floats(0, 0.3), st.integers(0, 7), st.booleans())
def test_an_arm_that_answers_late_does_not_pass_the_end(depth, delay, lands):
    assert descend(depth, delay, lands).max() < depth + 0.0004


@pytest.mark.parametrize("delay", [0, 3])
def test_nor_does_a_landing_in_which_two_twists_are_lost(delay):
    def overshoot(lands):
        return max(descend(0.1, delay, lands, (tick, tick + 1)).max() for tick in range(1, 45, 2)) - 0.1

    assert overshoot(lands=True) < 0.001 < 0.0015 < overshoot(lands=False)


@pytest.mark.parametrize("depth", [0.02, 0.1, 0.3])
def test_a_landing_keeps_to_the_acceleration_that_the_grip_was_set_for(depth):
    assert np.abs(np.diff(descend(depth, 2), 2)).max() / PERIOD**2 < 1.05 * MoveLimits().linear_acceleration


def test_the_reference_waits_for_an_arm_that_is_held_back():
    tracker = Tracker(Move(np.eye(4), spatial.pose([1, 0, 0]), 2.0), 0.01)
    for tick in range(1000):
        tracker.step(np.eye(4), tick * 0.01)
    assert not tracker.at_end
    assert tracker.error == pytest.approx(0.02, rel=0.01)


@pytest.mark.parametrize("max_delay", [0, 0.15])
def test_an_arm_that_is_held_back_is_pulled_gently(max_delay):
    tracker = Tracker(Move(np.eye(4), spatial.pose([1, 0, 0]), 4.0), PERIOD, max_delay=max_delay)
    for tick in range(500):
        twist = tracker.step(np.eye(4), tick * PERIOD)
    assert tracker.time < 1
    assert twist == pytest.approx([0.12, 0, 0, 0, 0, 0], abs=0.001)
