"""The servo before a trajectory controller: streaming to it, and handing it trajectories whole."""

import numpy as np
import pytest
from support.arms import preset_arm
from support.servo_rig import Plant, Rig
from support.timing import timed

from grasp_planner import spatial
from grasp_planner.errors import InputError
from grasp_planner.geometry import Box, Obstacle
from grasp_planner.motion import Reason, Servo, ServoOptions, Trajectory
from grasp_planner.motion.following.execution import Tolerances
from grasp_planner.motion.kinematics.line import JointPath
from grasp_planner.robot import CollisionModel
from grasp_planner.world import World

CYCLE = 0.002  # s, of the controller
CURVE = np.array([[0, 0, 0, 0, 0, 0], [0.45, -0.15, 0, 0.2, 0, 0], [0.9, 0, 0, 0, 0, 0]])


def streamed_speeds(lag, on_the_wire, clock_error=0.0, jitter=0.0):
    """Of the controller's output at 0.5 rad/s. Steps come 10 ms apart, and both they and messages jitter."""
    (arm, home), rng = preset_arm("ur5e"), np.random.default_rng(0)
    servo, plant = Servo(arm, ServoOptions(output="trajectory", rate=100)), Plant(home, "trajectory", lag)
    outputs, due, in_transit = [], 0.0, []
    for now in 100 + np.arange(600) * CYCLE:
        if now >= due - 1e-9:
            due = now + 0.01 + jitter * rng.uniform(-1, 1)
            servo.update_joints(arm.joint_names, plant.q, now, now + clock_error)
            servo.command_jog(arm.joint_names[:1], [0.5], now)
            in_transit.append((now + jitter * rng.random(), now, on_the_wire(servo, servo.step(now))))
        while in_transit and in_transit[0][0] <= now:
            _, sent, waypoints = in_transit.pop(0)
            plant.controller.stream(waypoints, sent - clock_error if waypoints[0].time < 0 else None)
        plant.advance(now, CYCLE)
        outputs.append(plant.controller.output[0])
    return np.diff(outputs)[150:] / CYCLE


def test_the_model_makes_the_real_controllers_sawtooth_of_a_stream_with_no_first_point():
    speeds = streamed_speeds(0.02, lambda _, command: command.waypoints(0.1))
    assert speeds.min() < -2 and speeds.max() > 1.5


@pytest.mark.parametrize("lag", [0.0, 0.02, 0.05])
@pytest.mark.parametrize(
    ("clock_error", "jitter"), [(0, 0), (0, 0.004), (0.015, 0.004), (-0.015, 0.004), (-3, 0), (0.3, 0)]
)
def test_the_stream_is_smooth_whatever_the_lag_and_the_controllers_clock(lag, clock_error, jitter):
    np.testing.assert_allclose(streamed_speeds(lag, Servo.waypoints, clock_error, jitter), 0.5, rtol=0.01)


class Cell(Rig):
    def __init__(self, lag=0.02, shares_clock=True, **limits):
        arm, home = preset_arm("ur5e", **limits)
        super().__init__(arm, home, CollisionModel(arm), lag, output="trajectory", rate=100)
        self.servo.controller = self.controller = self.plant.controller
        self.lie, self.outputs = np.copy, []
        self.report = lambda: self._report(shares_clock)
        self.run(0.02)
        self.trajectory = timed(JointPath(home + CURVE), 2.0)

    def _report(self, shares_clock):
        self.servo.update_joints(
            self.arm.joint_names, self.lie(self.plant.q), self.now, self.now * shares_clock
        )
        self.outputs.append(self.controller.output)

    def start(self, tolerances=None):
        return self.servo.follow(self.trajectory, self.now, tolerances)

    def assert_smooth_and_on_path(self, acceleration=5.5):
        dense = self.trajectory.positions(np.linspace(0, self.trajectory.duration, 5000))
        assert max(np.abs(dense - q).max(axis=1).min() for q in self.outputs) < 3e-4
        assert np.abs(np.diff(self.outputs, 2, axis=0)).max() / self.dt**2 <= acceleration
        assert not self.controller.streamed_over_goal


@pytest.mark.parametrize("gives_feedback", [True, False])
@pytest.mark.parametrize("slider", [1.0, 0.2])
def test_it_goes_in_one_goal_once_the_stream_is_silent_and_takes_as_long_as_the_slider_makes_it(
    slider, gives_feedback
):
    cell = Cell()
    cell.twist([0] * 6, 0.05)
    cell.controller.slider, cell.controller.gives_feedback = slider, gives_feedback
    running = cell.start()
    status = cell.run(1.0 / slider)
    assert not any(cell.commands[12:]) and not cell.servo.is_silent
    assert str(status) == ("tracking" if slider == 1 else "slowed: speed_slider (20%)")
    cell.run(1.0 / slider + 0.3)
    assert (running.ending, running.is_done, len(cell.controller.goals)) == ("arrived", True, 1)
    cell.assert_smooth_and_on_path()
    assert cell.twist([0, 0.1, 0, 0, 0, 0], 0.3).state == "tracking"


def test_it_waits_at_a_slider_of_zero_and_a_cancel_there_is_final():
    cell = Cell()
    running = cell.start()
    cell.run(0.8)
    cell.controller.slider = 0.0
    assert str(cell.run(5.0)) == "blocked: speed_slider (0%)" and running.ending is None
    running.stop("canceled")
    cell.run(0.5)
    cell.controller.slider, there = 1.0, cell.plant.q
    cell.run(0.5)
    assert running.is_done and np.array_equal(cell.plant.q, there)


@pytest.mark.parametrize("after", [0.01, 0.1, 0.45, 0.8, 1.0, 1.55, 1.99])
@pytest.mark.parametrize(("slider", "shares_clock"), [(1.0, True), (1.0, False), (0.5, True)])
def test_a_stop_is_a_ramp_along_the_path_and_never_the_controllers_dead_stop(after, slider, shares_clock):
    cell = Cell(shares_clock=shares_clock)
    cell.controller.slider, running = slider, cell.start()
    cell.run(after / slider)
    running.stop("canceled")
    cell.run(0.45 / slider)
    assert (running.message, running.is_done, cell.plant.v.any()) == ("canceled", True, False)
    # The model takes a goal at once, where 10 ms are allowed for one that has no stamp.
    cell.assert_smooth_and_on_path(5.5 if shares_clock and slider == 1 else 110)
    assert cell.controller.cancels <= (after == 0.01)


def test_the_speed_scale_slows_stops_and_resumes_it():
    cell = Cell()
    running = cell.start()
    for scale, duration in ((1, 0.8), (0.25, 0.6), (0, 3.0), (1, 1.6)):
        cell.servo.speed_scale = scale
        cell.run(duration)
        np.testing.assert_allclose(cell.plant.v, scale * cell.trajectory.velocities(running.time), atol=0.01)
    assert running.ending == "arrived" and not cell.controller.cancels
    cell.assert_smooth_and_on_path()


def test_a_path_that_doubles_back_is_followed_to_its_end():
    cell = Cell(lag=0.05)
    cell.trajectory = Trajectory([0, 1, 2], cell.plant.q + np.outer([0, 0.4, 0], np.ones(6)))
    running, rng = cell.start(), np.random.default_rng(0)
    cell.lie = lambda q: rng.normal(q, 0.001)
    cell.run(1.5)
    assert running.time == pytest.approx(1.45, abs=0.05)
    cell.run(1.2)
    assert running.ending == "arrived"


def test_something_new_across_the_path_or_a_pause_stops_it_in_time():
    cell = Cell()
    X_BT, collision = cell.arm.tool_pose(cell.trajectory.positions(1.3)), cell.servo.collision
    running = cell.start()
    cell.run(0.6)
    collision.set_world(
        collision.world.adding(
            Obstacle("wire", Box([0.001, 0.001, 0.2]), spatial.pose(X_BT[:3, 3] + [0, 0, 0.05]))
        )
    )
    cell.run(1.0)
    assert running.is_done and "would hit wire" in running.message
    assert min(collision.nearest(q).distance for q in cell.path) > 0
    collision.set_world(World())
    running = cell.servo.follow(cell.trajectory.resumed(running.time), cell.now)
    cell.run(0.8)
    cell.servo.hold(Reason.PAUSED)
    cell.run(0.5)
    assert running.is_done and "paused" in running.message
    cell.assert_smooth_and_on_path()


@pytest.mark.parametrize("fault", ["held back", "pushed aside", "past the goal's own tolerance"])
def test_an_arm_that_deviates_gets_a_cancel(fault):
    cell = Cell()
    running = cell.start(Tolerances(path=0.005) if "tolerance" in fault else None)
    cell.run(0.02 if "tolerance" in fault else 0.8)
    cell.plant.speed_cap = 0.0 if fault == "held back" else np.inf
    cell.plant.bias = 0.03 * np.eye(6)[4] * (fault == "pushed aside")
    cell.run(1.0 if "tolerance" in fault else 0.3)
    assert (running.ending, cell.controller.cancels) == ("blocked", 1)
    cell.run(2.0)  # it backs off
    assert running.is_done


def test_a_goal_that_succeeds_in_the_wrong_place_does_not():
    cell = Cell()
    running = cell.start()
    cell.run(1.0)
    cell.controller.stream([(0.05, cell.controller.output, np.zeros(6))])  # another sender's
    cell.run(3.3)
    assert (cell.controller.result, running.ending, running.is_done) == ("", "blocked", True)


def test_a_controller_that_gives_up_or_goes_silent_ends_it_with_that_reason():
    cell = Cell()
    running = cell.start()
    cell.run(0.02)
    cell.controller.abort("path tolerance")
    cell.run(0.02)
    assert running.is_done and running.message == "the controller gave up: path tolerance"
    cell.controller.slider, cell.controller.gives_feedback, running = 0.0, False, cell.start()
    cell.run(2.4)
    assert running.is_done and running.message == "the controller does not answer"


def test_joint_states_that_freeze_stop_it_and_nothing_starts_from_them():
    cell = Cell()
    running = cell.start()
    cell.run(0.8)
    frozen = cell.plant.q
    cell.lie = lambda _: frozen
    cell.run(1.0)
    assert running.is_done and "frozen" in running.message
    assert cell.twist([0.1, 0, 0, 0, 0, 0], 0.3).state == "halted" and not any(cell.commands)
    with pytest.raises(InputError, match="implausible_joint_states"):
        cell.servo.follow(cell.trajectory.resumed(running.time), cell.now)
    cell.assert_smooth_and_on_path()
    cell.lie = np.copy
    assert cell.twist([0.1, 0, 0, 0, 0, 0], 0.6).state == "tracking"


def test_a_jump_that_began_during_a_goal_is_not_believed_afterward():
    cell = Cell()
    running = cell.start()
    cell.run(0.8)
    cell.lie = lambda q: q + np.eye(6)[2]
    cell.run(2.0)
    assert running.is_done and "implausible_joint_states" in running.message
    assert cell.twist([0.1, 0, 0, 0, 0, 0], 0.5).state == "halted" and not any(cell.commands)
    cell.assert_smooth_and_on_path()


def test_under_a_low_jerk_limit_it_is_streamed():
    cell = Cell(max_jerk=200)
    running = cell.start()
    cell.run(2.3)
    assert (running.ending, cell.controller.goals) == ("arrived", [])
