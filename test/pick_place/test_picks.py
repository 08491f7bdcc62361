"""The planner and the executor against physics, with faults put in on purpose."""

import collections
import dataclasses
import functools

import numpy as np
import pytest

from grasp_planner import spatial
from grasp_planner.geometry import Box, Obstacle, Sphere
from grasp_planner.pick_place import Outcome, PickExecutor, PickOptions, PickPlanner, Stop
from grasp_planner.robot import load_robot
from grasp_planner.sim import SceneObject, Simulator, load_scene
from grasp_planner.trials import SimulatedCell, depth_views, exact_model, run_trial


@functools.cache
def planner(name="panda", **options):
    robot = load_robot(name)
    return PickPlanner(robot, robot.description(), PickOptions(**options))


def simulator(name="panda", seed=0, **changes):
    scene = load_scene()
    return Simulator(
        load_robot(name), scene.with_objects(dataclasses.replace(scene.objects[0], **changes)), seed
    )


def run(sim, cell=SimulatedCell, **changes):
    goal = dataclasses.replace(exact_model(sim, sim.scene.objects[0]), **changes)
    return PickExecutor(planner(), cell(sim, planner())).run(goal)


@pytest.mark.parametrize(("name", "seed"), [("panda", 1), ("panda", 2), ("ur5e", 3)])
def test_the_brick_is_placed_within_5_mm_and_the_joints_limits(name, seed):
    samples = []
    trial = run_trial(simulator(name, seed), planner(name), watch=samples.append)
    assert trial.success
    assert trial.placement_error < 0.005
    assert (np.abs([s.joint_velocity for s in samples]) < 0.9 * planner(name).arm.limits.velocity).all()


def test_depth_views_are_enough():
    assert run_trial(simulator(seed=4), planner(), depth_views).success


def test_the_grip_is_the_safety_factor_times_the_force_that_the_lift_needs():
    samples = []
    plan = run_trial(
        simulator(mass=1.5), planner(center_of_mass_error=0.01), watch=samples.append
    ).result.plan
    assert plan.required_force == pytest.approx(1.5 * (9.81 + 2.0) / (2 * 0.6), rel=0.1)
    assert plan.grip_force == pytest.approx(2.5 * plan.required_force)
    carried = [s.pad_force for s in samples if s.progress.phase == "clearance"]
    assert np.median(carried) == pytest.approx(plan.grip_force, rel=0.05)


def test_small_pads_at_the_center_of_mass_grip_hard_enough_for_an_error_in_it():
    plan = run_trial(simulator(shape=Sphere(0.03), mass=1.0), planner()).result.plan
    assert plan.grip_force > max(2.5 * plan.required_force, 30)


def test_a_fragile_object_caps_the_force_and_slows_the_carry():
    free, capped = (run_trial(simulator(mass=1.9), planner(), max_grip_force=cap) for cap in (None, 32.0))
    assert capped.success
    assert capped.result.plan.grip_force == 32
    assert capped.result.plan.moves["post_pick"].duration > 1.5 * free.result.plan.moves["post_pick"].duration


def test_a_heavy_slippery_object_needs_the_grasp_aware_timing():
    def outcome(slow_for_grasp):
        scene = load_scene().with_objects(SceneObject("ingot", Box([0.09, 0.05, 0.03]), 2.6, 0.2))
        brisk = planner(
            linear_speed=1.0,
            linear_acceleration=5.0,
            lift_height=0.2,
            max_attempts=1,
            slow_for_grasp=slow_for_grasp,
        )
        return run_trial(Simulator(load_robot("panda"), scene), brisk).outcome

    assert (outcome(False), outcome(True)) == ("dropped", "placed")


def test_a_miss_is_noticed_and_tried_again():
    looks = iter([spatial.pose([0, 0, 0.06]), np.eye(4)])

    def too_high_at_first(sim, item):
        goal = exact_model(sim, item)
        return dataclasses.replace(goal, X_WO=next(looks) @ goal.X_WO)

    trial = run_trial(simulator(), planner(), too_high_at_first)
    assert (trial.success, trial.result.attempts) == (True, 2)


class Butterfingers(SimulatedCell):
    """Lets the object slide out, once."""

    has_fumbled = False

    def report(self, progress):
        super().report(progress)
        if progress.phase == "clearance" and not self.has_fumbled:
            self.has_fumbled = True
            self.simulator.command_gripper(0.08)
            self.simulator.command_velocity(np.zeros(7))
            self.simulator.step(0.6)
            self.simulator.command_gripper(0.0)


def test_a_drop_ends_the_goal_unless_the_object_can_be_found_again():
    result = run(simulator(), Butterfingers)
    assert (result.outcome, result.holding) == (Outcome.DROPPED, False)

    sim = simulator()
    result = run(sim, functools.partial(Butterfingers, look=lambda: exact_model(sim, sim.scene.objects[0])))
    assert (result.outcome, result.attempts) == (Outcome.SUCCEEDED, 2)
    sim.step(0.5)
    assert sim.is_at_rest_in("brick", "target")


def test_a_cancel_in_mid_carry_stops_the_arm_and_keeps_hold():
    class Canceling(SimulatedCell):
        def read(self):
            if (
                self.progress.phase == "clearance"
                and np.abs(self.simulator.joint_state().velocity).max() > 0.3
            ):
                self.progress = dataclasses.replace(self.progress, phase="canceled")
                raise Stop(Outcome.CANCELED, "canceled")
            return super().read()

    sim = simulator()
    result = run(sim, Canceling)
    sim.step(1.0)
    assert (result.outcome, result.holding) == (Outcome.CANCELED, True)
    assert np.abs(sim.joint_state().velocity).max() < 1e-3
    assert sim.object_pose("brick")[2, 3] > 0.1


def test_a_dead_gripper_and_a_stuck_arm_have_their_own_outcomes():
    class DeadGripper(SimulatedCell):
        def grip(self, width, force):
            pass

    class StuckArm(SimulatedCell):
        def move(self, V_WG_W):
            return super().move(np.zeros(6))

    assert run(simulator(), DeadGripper).outcome is Outcome.GRIPPER_UNAVAILABLE
    assert run(simulator(), StuckArm).outcome is Outcome.ARM_BLOCKED


class Late(SimulatedCell):
    """Acts on each twist 0.1 s after it is sent."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.under_way = collections.deque([np.zeros(6)] * 5)

    def move(self, V_WG_W):
        self.under_way.append(V_WG_W)
        return super().move(self.under_way.popleft())


class Slow(SimulatedCell):
    """Has its speed slider at a tenth for the approach."""

    def move(self, V_WG_W):
        return super().move(0.1 * V_WG_W if self.progress.phase == "pick" else V_WG_W)


@pytest.mark.parametrize("cell", [Late, Slow])
def test_an_arm_that_is_late_or_slow_places_a_low_object_and_keeps_off_the_floor(cell):
    sim = simulator(shape=Box([0.04, 0.04, 0.02]))
    result = run(sim, cell)
    assert (result.outcome, result.attempts, sim.collisions) == (Outcome.SUCCEEDED, 1, [])


def test_a_gripper_that_shuts_on_any_narrowing_is_opened_again():
    class Shutting(SimulatedCell):
        def grip(self, width, force):
            super().grip(width if width >= self.simulator.gripper_width else 0.0, force)

    assert run(simulator(shape=Box([0.03] * 3)), Shutting).outcome is Outcome.SUCCEEDED


def test_a_gripper_whose_calibrated_stroke_is_a_little_short_still_lets_go():
    class Short(SimulatedCell):
        def grip(self, width, force):
            if width <= 0.0795:
                super().grip(width, force)

    result = run(simulator(shape=Box([0.06] * 3)), Short)
    assert (result.outcome, result.plan.grasp.opening) == (Outcome.SUCCEEDED, 0.08)


def test_an_object_that_fills_the_opening_is_not_taken_for_a_dead_gripper():
    class TightFit(SimulatedCell):
        def read(self):
            reading = super().read()
            is_held = self.progress.phase == "grasp"
            return reading._replace(width=self.progress.plan.grasp.opening) if is_held else reading

    class Snug(PickPlanner):
        def plan(self, *arguments):
            plan = super().plan(*arguments)
            grasp = dataclasses.replace(plan.grasp, width=plan.grasp.opening - 0.002)
            return dataclasses.replace(plan, grasp=grasp)

    sim = simulator()
    snug = Snug(sim.robot, sim.robot.description())
    result = PickExecutor(snug, TightFit(sim, snug)).run(exact_model(sim, sim.scene.objects[0]))
    assert result.outcome is Outcome.SUCCEEDED


def test_the_carry_rises_over_a_wall():
    sim = simulator()
    wall = Obstacle("wall", Box([0.3, 0.01, 0.16]), spatial.pose([0.5, 0, 0.08]))
    sim = Simulator(sim.robot, dataclasses.replace(sim.scene, fixtures=(*sim.scene.fixtures, wall)))
    trial = run_trial(sim, planner())
    assert trial.success
    assert trial.result.plan.moves["clearance"].X_WB[2, 3] > 0.2


@pytest.mark.parametrize(
    ("changes", "outcome", "reason"),
    [
        ({"mass": 30.0}, Outcome.NO_GRASP, "more than the force limit"),
        ({"max_grip_force": 5.0}, Outcome.NO_GRASP, "the gripper's least is 30 N"),
        ({"X_WO": spatial.pose([2, 0, 0.3])}, Outcome.NO_GRASP, "out of the arm's reach"),
        (
            {"X_WO_placed": spatial.pose([0.45, 0.2, 0.01])},
            Outcome.NO_MOTION,
            "the object would hit target/floor",
        ),
    ],
)
def test_a_refusal_gives_its_reason_and_the_arm_never_moves(changes, outcome, reason):
    sim = simulator()
    result = run(sim, **changes)
    assert (result.outcome, result.attempts, sim.time) == (outcome, 0, 0)
    assert reason in result.message
