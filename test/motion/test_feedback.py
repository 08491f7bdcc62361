"""Joint states that lie. The rig checks every command for steps in its velocity and its position."""

from collections import deque

import numpy as np
import pytest
from support.arms import MIXED_URDF, preset_arm
from support.ordeal import Ordeal
from support.servo_rig import Rig

from grasp_planner import spatial
from grasp_planner.geometry import Box, Obstacle
from grasp_planner.motion import Reason
from grasp_planner.robot import Arm, CollisionModel

OUTPUTS = ["velocity", "position", "trajectory"]
JOG = {"shoulder_pan_joint": 0.3}
TABLE = Obstacle("table", Box([3, 3, 0.1]), spatial.pose([0, 0, -0.05]))
DOWN = [0, 0, -0.2, 0, 0, 0]


class Liar(Rig):
    """`lie` turns the true positions into those that are reported, or into None to report nothing."""

    def __init__(self, output, arm=None, home=None, **options):
        arm, home = (arm, home) if arm else preset_arm("ur5e")
        super().__init__(arm, home, CollisionModel(arm, [TABLE]), output=output, **{"rate": 100} | options)
        self.lie, self.lateness, self.report = np.copy, 0.0, self._report
        self._true = deque(maxlen=200)
        self.sent = []

    def _report(self):
        self._true.append(self.plant.q)
        late = self._true[max(len(self._true) - 1 - round(self.lateness / self.dt), 0)]
        if (q := self.lie(late)) is not None:
            self.servo.update_joints(self.arm.joint_names, q, self.now, self.now - self.lateness)

    def _on_the_wire(self, command):
        if self.sent and self.plant.output != "velocity":
            step = command.position - self.sent[-1].position
            assert np.abs(step - command.velocity * self.dt).max() < self.allowed_step
        self.sent.append(command)
        return super()._on_the_wire(command)

    allowed_step = 1e-9

    def least_gap(self):
        return min(self.servo.collision.nearest(q).distance for q in self.path)


@pytest.mark.parametrize("output", OUTPUTS)
@pytest.mark.parametrize(
    ("lie", "count"), [(np.zeros_like, 1), (lambda q: q + np.eye(6)[2], 5)], ids=["zeros", "off"]
)
@pytest.mark.parametrize("before", [0.01, 0.5], ids=["at rest", "moving"])
def test_a_few_states_that_the_arm_cannot_have_reached_are_set_aside(output, lie, count, before):
    rig = Liar(output)
    rig.run(0.05)
    start = rig.plant.q
    rig.jog(JOG, before)
    rig.lie = lie
    rig.jog(JOG, count * rig.dt)
    rig.lie = np.copy
    assert str(rig.jog(JOG, 0.3)) == "tracking"
    np.testing.assert_allclose(rig.plant.q[1:], start[1:], atol=1e-9)


@pytest.mark.parametrize("output", OUTPUTS)
def test_if_they_persist_the_arm_stops_and_stays_stopped(output):
    rig = Liar(output)
    rig.jog(JOG, 0.5)
    rig.lie = lambda q: q + np.eye(6)[2]
    assert str(rig.jog(JOG, 3.0)) == "halted: implausible_joint_states (elbow_joint)"
    assert not any(rig.commands[50:])
    assert rig.run(0.5).state == ("idle" if output == "velocity" else "halted")
    rig.servo.hold(Reason.PAUSED)
    rig.run(0.02)
    np.testing.assert_allclose(rig.servo.measured_positions, rig.lie(rig.plant.q))


@pytest.mark.parametrize("output", OUTPUTS)
def test_all_zeros_are_never_believed(output):
    rig = Liar(output)
    rig.run(0.1)
    rig.lie = np.zeros_like
    rig.run(2.0)
    assert rig.jog(JOG, 1.0).state == "halted" and not rig.sent


@pytest.mark.parametrize("output", OUTPUTS)
@pytest.mark.parametrize("start", [0.3, 1.6])
def test_frozen_positions_stop_the_arm_and_no_number_of_tries_reaches_the_table(output, start):
    rig = Liar(output)
    rig.twist(DOWN, start)
    frozen = rig.plant.q
    rig.lie = lambda _: frozen
    assert rig.twist(DOWN, 1.5).state == "halted" and "not_following" in rig.servo.status.reasons
    assert np.linalg.norm(rig.tool[:3, 3] - rig.arm.tool_pose(frozen)[:3, 3]) < 0.06
    for _ in range(25):
        rig.run(0.3)
        rig.twist(DOWN, 0.3)
        assert rig.least_gap() > 0.0095


@pytest.mark.parametrize("output", OUTPUTS)
@pytest.mark.parametrize("lateness", [0.2, 0.6])
def test_late_positions_with_their_own_stamps_keep_the_clearance(output, lateness):
    rig = Liar(output)
    rig.lateness = lateness
    for _ in range(3):
        rig.twist(DOWN, 1.2)
        assert rig.least_gap() > 0.0095
        rig.run(0.35)
    assert rig.least_gap() < 0.011 or lateness > 0.5  # by when the arm seems stuck


@pytest.mark.parametrize("output", ["position", "trajectory"])
def test_a_wrapped_joint_that_rests_past_pi_goes_on_from_there(output):
    rig = Liar(output, Arm(MIXED_URDF), [3.0, 0.5, 0.1, 0.5], axes=("x", "y", "z"))
    rig.lie = lambda q: np.r_[(q[0] + np.pi) % (2 * np.pi) - np.pi, q[1:]]
    for _ in range(2):
        rig.jog({"j1": 0.5}, 1.0)
        rig.run(1.0)
    assert rig.plant.q[0] == pytest.approx(4.1, abs=0.01)


@pytest.mark.parametrize("output", OUTPUTS)
@pytest.mark.parametrize("slider", [1.0, 0.2])
def test_a_healthy_arm_with_noise_lag_lost_states_and_a_speed_slider_is_never_stopped(output, slider):
    rig, rng = Liar(output, lag=0.04), np.random.default_rng(0)
    rig.allowed_step, rig.plant.speed_cap = 0.005, 0.6 * slider if slider < 1 else np.inf
    rig.lie = lambda q: None if rng.random() < 0.05 else rng.normal(q, 0.001)
    rig.run(0.1)
    for speed in (0.6, -0.01, 0.0, -0.6, 0.1) * 2:
        rig.jog({"shoulder_pan_joint": speed, "wrist_1_joint": speed / 2}, 2.0)
        assert "halted" not in {status.state for status in rig.statuses}


@pytest.mark.parametrize("output", ["position", "trajectory"])
def test_a_small_false_move_at_rest_is_not_where_the_next_command_starts(output):
    rig = Liar(output)
    rig.run(0.2)
    start, rig.lie = rig.plant.q, lambda q: q + 0.05 * np.eye(6)[2]
    assert "unsteady_joint_states" in rig.jog(JOG, 5 * rig.dt).reasons
    rig.lie = np.copy
    assert str(rig.jog(JOG, 0.5)) == "tracking"
    np.testing.assert_allclose(rig.plant.q[1:], start[1:], atol=1e-9)


@pytest.mark.parametrize("output", ["position", "trajectory"])
def test_an_arm_that_always_sits_a_little_off_its_command_is_neither_slowed_nor_walked_away(output):
    rig, rng = Liar(output), np.random.default_rng(0)
    rig.plant.bias, rig.lie, start = -0.025, lambda q: rng.normal(q, 1e-5), rig.plant.q
    for _ in range(3):
        assert str(rig.jog(JOG, 0.6)) == "tracking"
        rig.run(0.6)
    np.testing.assert_allclose(rig.plant.q[1:], start[1:] - 0.025, atol=1e-4)


@pytest.mark.parametrize("output", OUTPUTS)
def test_no_mix_of_faults_breaks_a_limit_touches_an_obstacle_or_lets_go(output):
    ordeal = Ordeal(output, seed=0)
    ordeal.run(8000)
    assert ordeal.travel > 10 and ordeal.events["trajectory begun"] > 3


@pytest.mark.parametrize("has_watchdog", [True, False])
def test_a_tool_that_skims_the_table_keeps_room_for_the_watchdogs_delay(has_watchdog):
    rig = Liar("velocity", preset_arm("ur5e")[0], [-0.253, -1.348, 1.942, -1.229, -1.115, -0.572])
    rig.servo.has_watchdog = has_watchdog
    rig.twist([0.58, 0.05, -0.23, 0.44, 0.56, -0.37], 1.2)
    stops = np.array(rig.path) + rig.velocities * (0.11 + np.abs(rig.velocities).max(axis=1)[:, None] / 5 / 2)
    assert (min(rig.servo.collision.nearest(q).distance for q in stops) > 0) == has_watchdog
