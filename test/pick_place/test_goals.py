"""The separate goals, against physics."""

import dataclasses
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.pick_cell import HOME, Cell
from support.shapes import open_bin

from grasp_planner import spatial
from grasp_planner.errors import InputError
from grasp_planner.geometry import Box, Cylinder, Obstacle
from grasp_planner.grasping import HandPose
from grasp_planner.pick_place import Executor, Hooks, MoveTo, Outcome, Place, Straight
from grasp_planner.pick_place.placement.resting import resting_rotation
from grasp_planner.sim import load_scene
from grasp_planner.trials import exact_model
from grasp_planner.world import World
from grasp_planner.world.edit import Edit, Key


def assert_runs_along(plan, phase, arm, end, vector):
    """The tool keeps to the line from the phase's first or last pose, for the length of that vector."""
    step, part = next((step, part) for step in plan.motions for part in step.parts if part.phase == phase)
    times = np.linspace(part.start, part.end, 200)
    offsets = np.array([arm.tool_pose(q)[:3, 3] for q in step.trajectory.positions(times)])
    offsets -= offsets[end]
    shares = offsets @ vector / (vector @ vector)
    assert shares.max() > 0.99 and np.abs(offsets - np.outer(shares, vector))[shares < 1].max() < 5e-4


@pytest.mark.parametrize("name", ["panda", "ur5e"])
def test_a_named_body_is_picked_held_carried_home_and_placed_on_a_surface(name):
    cell = Cell(name)
    assert cell.do(cell.pick()).holding and cell.world.held.name == "brick"
    assert cell.run(cell.pick()).outcome is Outcome.STILL_HOLDING
    assert cell.do(HOME).holding
    np.testing.assert_allclose(cell.sim.joint_state().position, cell.sim.robot.home, atol=1e-3)
    np.testing.assert_allclose(cell.sim.link_pose() @ cell.world.held.X_WO, cell.brick, atol=0.01)
    assert not cell.do(Place(surface="target")).holding
    assert cell.sim.is_at_rest_in("brick", "target")
    np.testing.assert_allclose(cell.world.body("brick").X_WO[:3, 3], cell.brick[:3, 3], atol=0.002)


def test_an_object_that_is_no_body_stays_where_it_was_placed_but_the_goals_obstacles_do_not():
    cell = Cell()
    cell.ports.surroundings.edit(Edit(remove=(Key.of(cell.world.body("brick")),)))
    before = cell.world.bodies
    cell.do(
        dataclasses.replace(
            exact_model(cell.sim, cell.item),
            obstacles=[Obstacle("mug", Box([0.01] * 3), spatial.pose([0, 1, 0]))],
        )
    )
    *others, placed = cell.world.bodies
    assert tuple(others) == before and placed.X_WO[:3, 3] == pytest.approx(cell.brick[:3, 3], abs=0.002)


def test_planning_moves_nothing_and_two_threads_get_the_same_plan():
    cell = Cell()
    goal = cell.pick_place()
    shown = cell.run(goal, plan_only=True)
    assert (shown.outcome, shown.attempts, cell.sim.time) == (Outcome.SUCCEEDED, 0, 0)
    with ThreadPoolExecutor(2) as pool:
        for plan in pool.map(lambda _: cell.planner.plan_from(shown.plan.start, goal), range(4)):
            assert [step.trajectory.end.tolist() for step in plan.motions] == [
                step.trajectory.end.tolist() for step in shown.plan.motions
            ]


def test_a_goal_sets_its_approach_retreat_speed_and_safety_factor():
    cell, slant = Cell(mass=1.0), np.array([0.1, 0, -1]) / np.hypot(0.1, 1)
    usual = cell.run(cell.pick(), plan_only=True).plan
    speeds, poses = [], [cell.sim.link_pose()]
    cell.at_each_period = lambda: poses.append(cell.sim.link_pose())
    settings = {"approach": Straight(slant, 0.05), "retreat": Straight([0, 1, 2], 0.07), "speed": 0.15}
    plan = cell.do(cell.pick(**settings, safety_factor=6)).plan
    assert_runs_along(plan, "pick", cell.planner.arm, -1, -0.05 * slant)
    assert_runs_along(plan, "post_pick", cell.planner.arm, 0, 0.07 * np.array([0, 1, 2]) / 5**0.5)
    speeds = np.linalg.norm(np.diff(np.array(poses)[:, :3, 3], axis=0), axis=1) / cell.cell.period
    assert 0.1 < speeds.max() < 0.153
    assert plan.grip_force >= 6 * plan.required_force > usual.grip_force


def test_a_goals_clearance_decides_whether_it_may_pass_a_post():
    cell = Cell()
    X_WG = spatial.pose([0, 0.2, 0]) @ cell.sim.link_pose()
    cell.add(Obstacle("post", Box([0.02] * 3), spatial.pose([0, 0, -0.05]) @ X_WG))
    assert "would hit post" in cell.run(MoveTo(X_WG=X_WG, clearance=0.05)).message
    cell.do(MoveTo(X_WG=X_WG, approach=Straight(distance=0.04), retreat=Straight(distance=0.02)))
    assert cell.phases == ["planning", "retreat", "move", "approach"]
    np.testing.assert_allclose(cell.sim.link_pose(), X_WG, atol=1e-3)


@pytest.mark.parametrize(
    ("goal", "message"),
    [
        (MoveTo(named="hom"), "did you mean 'home'"),
        (MoveTo(joints=[0] * 6), "expected 7 positions"),
        (MoveTo(joints=[0] * 7), "panda_joint4 must be from"),
        (Place(surface="target"), "holds nothing"),
    ],
)
def test_a_bad_goal_is_named(goal, message):
    result = Cell().run(goal)
    assert result.outcome is Outcome.INVALID_GOAL and message in result.message


def test_a_callers_grasp_is_checked_and_the_first_good_one_is_run():
    cell = Cell()
    X_WO = cell.brick
    long_way = X_WO[:3, 0] if abs(X_WO[2, 0]) < 0.5 else X_WO[:3, 1]
    down = spatial.pose(X_WO[:3, 3], np.column_stack([long_way, np.cross([0, 0, -1], long_way), [0, 0, -1]]))
    high, low, good = (
        HandPose(spatial.invert(X_WO) @ spatial.pose([0, 0, z]) @ down) for z in (0.1, -0.03, 0.005)
    )
    refused = cell.run(cell.pick(grasps=[high, low]))
    assert (refused.outcome, cell.sim.time) == (
        Outcome.NO_GRASP,
        0,
    ) and "1 closed on nothing" in refused.message
    np.testing.assert_allclose(
        cell.do(cell.pick(grasps=[high, good])).plan.grasp.X_OG[:3, 3], good.X_OG[:3, 3], atol=1e-5
    )


def test_a_place_in_the_air_is_refused_unless_it_asks_for_a_drop_or_nothing_is_known_beneath():
    cell = Cell()
    high = spatial.pose([0, 0, 0.06]) @ exact_model(cell.sim, cell.item).X_WO_placed
    refused = cell.run(cell.pick_place(X_WO_placed=high))
    assert (refused.outcome, cell.sim.time) == (
        Outcome.INVALID_GOAL,
        0,
    ) and "set allow_drop" in refused.message
    shown = cell.run(cell.pick_place(X_WO_placed=high, allow_drop=True), plan_only=True)
    assert "it would fall 60 mm onto target/floor" in shown.message
    cell.do(cell.pick())
    refused = cell.run(Place(X_WO=high))
    assert refused.outcome is Outcome.INVALID_GOAL and "60 mm above target/floor" in refused.message
    bare = World([cell.world.held])
    assert cell.planner.plan_goal(bare, cell.sim.joint_state().position, Place(X_WO=high)).landing is None
    assert "with a drop" in cell.do(Place(X_WO=high, allow_drop=True)).message


def test_a_spot_is_free_wholly_supported_and_inside_its_region():
    cell = Cell()
    cell.do(cell.pick())
    cell.add(Obstacle("mug", Cylinder(0.04, 0.1), spatial.pose([0.45, 0.225, 0.06])))
    cell.add(Obstacle("peg", Box([0.02, 0.02, 0.1]), spatial.pose([0.3, 0.5, 0.05])))
    refusal = cell.run(Place(surface="peg")).message
    assert "no free, level spot on peg" in refusal and "would overhang" in refusal
    region = Obstacle("region", Box([0.3, 0.12, 0.04]), spatial.pose([0.45, 0.225, 0.01]))
    cell.do(Place(region=region, allow_turn=True))
    x, y, _ = cell.brick[:3, 3] - region.X_WO[:3, 3]
    assert cell.sim.is_at_rest_in("brick", "target") and 0.07 < abs(x) < 0.125 and abs(y) < 0.035


def test_a_tilted_object_is_set_down_on_its_nearest_stable_face():
    box, tilted = Box([0.1, 0.2, 0.3]), spatial.rotation_from_rpy([0.3, -0.2, 1.0])
    assert resting_rotation(box.hull_points(), np.zeros(3), tilted)[2] == pytest.approx([0, 0, 1])


@pytest.mark.parametrize("form", ["sheets", "solid", "cloud"])
def test_the_arm_picks_from_a_bin_that_is_one_mesh_or_points(form):
    scene = load_scene()
    tote = Obstacle("tote", open_bin(form, [0.4, 0.4, 0.1]), scene.bins[0].X_WB)
    scene = dataclasses.replace(scene, fixtures=(*scene.fixtures, tote), bins=scene.bins[1:])
    cell = Cell(scene=scene, X_WO=spatial.pose([0.45, -0.2, 0.036]))
    cell.sim.step(0.2)
    cell.add(Obstacle("brick", cell.item.shape, cell.brick))
    cell.do(cell.pick(retreat=Straight(distance=0.2)))
    cell.do(Place(surface="tote"))
    x, y, z = cell.brick[:3, 3] - tote.X_WO[:3, 3]
    assert max(abs(x), abs(y)) < 0.18 and z == pytest.approx(0.025, abs=0.003)


@pytest.mark.parametrize("name", ["the object", "table", "panda_link6", "brick"])
def test_no_name_hides_an_obstacle(name):
    cell = Cell()
    goal = cell.pick_place()
    there, elsewhere = (
        Obstacle(name, Box([0.03] * 3), X) for X in (goal.X_WO_placed, spatial.pose([0, 2, 0]))
    )
    result = cell.run(dataclasses.replace(goal, obstacles=[there, elsewhere]))
    assert result.outcome is Outcome.NO_MOTION and f"would hit {name}" in result.message


def test_an_arm_that_was_moved_during_planning_is_planned_for_again():
    cell, moved = Cell(), []

    def shove():
        if not moved:
            moved.append(cell.sim.command_velocity([0.5, 0, 0, 0, 0, 0, 0]))
            cell.sim.step(0.6)
            cell.sim.command_velocity(np.zeros(7))
            cell.sim.step(0.1)
        return False

    hooks = Hooks(
        Hooks().services._replace(should_stop=shove), report=lambda now: cell.phases.append(now.phase)
    )
    result = Executor(cell.planner, cell.ports).run(cell.pick_place(), hooks)
    assert (result.outcome, cell.phases[:4]) == (
        Outcome.SUCCEEDED,
        ["planning", "pre_pick", "planning", "pre_pick"],
    )


@pytest.mark.parametrize(
    ("height", "motion", "outcome"),
    [
        (0.15, "straight", Outcome.SUCCEEDED),
        (2.0, "straight", Outcome.NO_MOTION),
        (2.0, "planned", Outcome.SUCCEEDED),
    ],
)
def test_a_wall_that_appears_in_mid_carry_is_gone_over_gone_round_or_named(height, motion, outcome):
    cell, gaps = Cell(), []
    cell.planner = cell.planner.with_options(motion=motion)
    wall = Obstacle("wall", Box([0.3, 0.01, height]), spatial.pose([0.55, 0.07, height / 2]))
    check = cell.planner.collision.in_world(World([wall]))

    def appear():
        cell.add(wall)
        check.set_world(World([wall, cell.world.held]))
        cell.at_each_period = lambda: gaps.append(check.nearest(cell.sim.joint_state().position).distance)

    cell.once_in("clearance", appear)
    result = cell.run(cell.pick_place())
    assert (result.outcome, result.holding) == (outcome, outcome is Outcome.NO_MOTION), result.message
    assert min(gaps) > 0.005 and ("would hit wall" in result.message) == result.holding


@pytest.mark.parametrize(("pause", "outcome"), [(0.8, Outcome.SUCCEEDED), (9, Outcome.ARM_BLOCKED)])
def test_a_short_pause_is_waited_out(pause, outcome):
    cell = Cell()

    def begin():
        until = cell.sim.time + 0.3 + pause
        cell.at_each_period = lambda: cell.cell.servo.hold("paused", until - pause < cell.sim.time < until)

    cell.once_in("clearance", begin)
    result = cell.run(cell.pick_place())
    assert (result.outcome, "paused" in result.message) == (outcome, pause > 1), result.message


def test_a_hand_that_someone_opened_holds_nothing():
    cell = Cell()
    cell.do(cell.pick())
    cell.sim.command_gripper(0.08, 30)
    assert not cell.do(HOME).holding and cell.world.held is None


def test_a_goal_checks_itself():
    with pytest.raises(InputError, match="exactly one of"):
        MoveTo(named="home", X_WG=np.eye(4))
    with pytest.raises(InputError, match="speed: must be at least"):
        Place(surface="table", speed=-1)


def test_one_false_reading_of_closed_fingers_does_not_open_them_in_the_carry():
    cell, lied_at = Cell(), []
    read = cell.ports.hand.read
    is_lying = lambda: lied_at and 0 <= cell.sim.time - lied_at[0] < cell.cell.period  # noqa: E731
    cell.ports.hand.read = lambda: read()._replace(**{"width": 0.0} if is_lying() else {})
    cell.once_in("clearance", lambda: lied_at.append(cell.sim.time))
    cell.do(cell.pick_place())
    assert lied_at and cell.phases.count("post_pick") == 1
    assert cell.sim.is_at_rest_in("brick", "target")
