"""Goals that follow one another, and what each leaves in the world."""

import dataclasses

import numpy as np
import pytest
from support.pick_cell import HOME, Cell, planner

from grasp_planner import spatial
from grasp_planner.geometry import Box, Obstacle, PointCloud
from grasp_planner.pick_place import CloseHand, MoveTo, OpenHand, Outcome, Pick, Place
from grasp_planner.sim import SceneObject, load_scene
from grasp_planner.world import World

TABLE = Obstacle("table", Box([3, 3, 0.1]), spatial.pose([0, 0, -0.051]))
CUBE = Box([0.04] * 3)


def down(position, yaw=0.0):
    return spatial.pose(position, spatial.rotation_from_rpy([np.pi, 0, yaw]))


def after_pick(chosen, position=(0.5, 0, 0.039), **more):
    goal = Pick(shape=Box([0.04, 0.04, 0.08]), X_WO=spatial.pose(position), mass=0.1, **more)
    return chosen.plan_goal(World([TABLE]), chosen.robot.home, goal).end


def among(state, *bodies):
    return state._replace(world=World([*bodies, state.world.held]))


def greatest_tilt(plan, arm):
    q = np.vstack([step.trajectory.positions(step.trajectory.sample_times()) for step in plan.motions])
    ups = np.array([arm.tool_pose(row)[2, :3] for row in q])
    return np.arccos(np.clip(ups @ ups[0], -1, 1)).max()


def two_cubes():
    cubes = [
        SceneObject(name, CUBE, 0.1, X_WO=spatial.pose([0.45, y, 0.0301]))
        for name, y in (("brick", -0.15), ("second", -0.3))
    ]
    cell = Cell(scene=load_scene().with_objects(*cubes))
    cell.ports.surroundings.world = World(cell.sim.scene.obstacles)
    return cell, [Pick(shape=CUBE, mass=0.1, X_WO=cube.X_WO) for cube in cubes]


def test_a_plan_ends_in_the_state_that_running_it_gives():
    cell = Cell()
    state = cell.planner.state(cell.world, cell.sim.joint_state().position)
    for goal in (cell.pick(), HOME, Place(surface="target")):
        plan = cell.planner.plan_from(state, goal)
        assert cell.run(goal, plan=plan).outcome is Outcome.SUCCEEDED and "planning" not in cell.phases
        state = plan.end
        assert state.q(cell.planner.arm.joint_names) == pytest.approx(
            cell.sim.joint_state().position, abs=0.01
        )
    assert state.world.body("brick").X_WO[:3, 3] == pytest.approx(cell.brick[:3, 3], abs=0.002)


def test_a_hinted_pick_takes_a_grasp_with_which_the_part_can_be_laid_on_its_side():
    lying = Place(X_WO=spatial.pose([0.45, 0.3, 0.019], spatial.rotation_from_rpy([0, np.pi / 2, 0])))
    state = after_pick(planner(), (0.45, -0.2, 0.039), place_hint=lying)
    assert state.world.held
    assert planner().plan_from(state, lying).X_WO_placed == pytest.approx(lying.X_WO)


def test_a_second_object_is_placed_beside_the_first():
    cell, picks = two_cubes()
    for pick in picks:
        cell.do(pick)
        cell.do(Place(surface="target"))
    first, second = (cell.sim.object_pose(name)[:3, 3] for name in ("brick", "second"))
    assert np.linalg.norm(first - second) > 0.045 and [first[2], second[2]] == pytest.approx(
        [0.03] * 2, abs=0.001
    )


def test_a_callers_pose_on_a_placed_object_is_approached_slowly_and_takes_its_place():
    chosen, there = planner(), Place(X_WO=spatial.pose([0.45, 0.3, 0.039]))
    first = chosen.plan_from(after_pick(chosen), there)
    (placed,) = first.end.world.bodies[1:]
    second = chosen.plan_from(among(after_pick(chosen), TABLE, placed), there)
    assert second.duration > first.duration + 3
    assert len(second.end.world.bodies) == 2 and placed not in second.end.world.bodies
    again = chosen.plan_from(first.end, Pick(shape=placed.shape, X_WO=placed.X_WO, mass=0.1))
    assert [body.name for body in again.end.world.obstacles] == ["table"]


def test_a_place_where_the_object_already_is_only_releases_it():
    state = after_pick(planner())
    X_WO = planner().arm.tool_pose(state.q(planner().arm.joint_names)) @ state.world.held.X_WO
    plan = planner().plan_from(state, Place(X_WO=X_WO, allow_drop=True))
    assert [step.phase for step in plan.steps] == ["release", "post_place"]


def test_the_hand_opens_over_a_drop_only_if_that_is_allowed():
    cell = Cell()
    lay = cell.brick[2, 3]
    cell.do(cell.pick(retreat=dataclasses.replace(cell.pick().retreat, distance=0.03)))
    refused = cell.run(OpenHand())
    assert (refused.outcome, refused.holding) == (
        Outcome.INVALID_GOAL,
        True,
    ) and "30 mm above" in refused.message
    assert not cell.do(OpenHand(allow_drop=True)).holding
    cell.sim.step(0.3)
    assert cell.sim.gripper_width > 0.07 and cell.brick[2, 3] == pytest.approx(lay, abs=0.001)


def test_a_body_that_the_hand_closes_on_is_held_and_can_be_placed():
    cell = Cell()
    X_WG = cell.run(cell.pick(), plan_only=True).plan.X_WG
    cell.do(MoveTo(X_WG=X_WG, approach=dataclasses.replace(HOME.approach, distance=0.08)))
    assert cell.do(CloseHand(mass=0.2)).holding and cell.world.held.name == "brick"
    assert not cell.do(OpenHand()).holding
    cell.do(CloseHand(body="brick", mass=0.2))
    cell.do(Place(surface="target"))
    assert cell.sim.is_at_rest_in("brick", "target")
    assert cell.do(CloseHand()).message == "closed on nothing" and cell.world.held is None


@pytest.mark.parametrize("name", ["panda", "panda+suction_cup"])
def test_after_a_restart_a_hand_that_holds_something_stays_shut(name):
    cell = Cell(name)
    cell.do(cell.pick())
    cell.ports = cell.cell.ports(World(cell.sim.scene.obstacles))
    other = Pick(shape=CUBE, mass=0.1, X_WO=spatial.pose([0.45, 0.2, 0.03]))
    for goal, outcome in [
        (other, "still_holding"),
        (OpenHand(), "invalid_goal"),
        (Place(surface="target"), "invalid_goal"),
    ]:
        result = cell.run(goal)
        assert (result.outcome, result.holding, cell.brick[2, 3] > 0.12) == (outcome, True, True), (
            result.message
        )


def test_after_a_restart_an_empty_hand_that_is_half_open_picks():
    cell = Cell()
    cell.sim.command_gripper(0.05, 30)
    cell.sim.step(0.5)
    assert cell.do(cell.pick()).holding


@pytest.mark.parametrize(("size", "x"), [([1.2, 1.2, 0.05], 0), ([2.4, 0.8, 0.05], 1.05)])
def test_a_place_is_found_on_a_bench_whose_middle_is_out_of_reach(size, x):
    bench = Obstacle("bench", Box(size), spatial.pose([x, 0, -0.026]))
    plan = planner("ur5e").plan_from(among(after_pick(planner("ur5e")), bench), Place(surface="bench"))
    assert plan.X_WO_placed[2, 3] == pytest.approx(0.039, abs=0.001)


def test_a_move_keeps_to_max_tilt():
    chosen = planner(max_tilt=0.1)
    plan = chosen.plan_from(after_pick(chosen), MoveTo(X_WG=down([-0.17, 0.31, 0.36], 2.2)))
    assert greatest_tilt(plan, chosen.arm) < 0.11


def test_a_seen_object_is_placed_though_the_fingers_reach_below_what_was_seen():
    picks, floor, height = planner("panda"), 0.01, 0.02
    seen = PointCloud(*Box([0.04, 0.04, height]).sample(0.002)[:2])
    X_WO = spatial.pose([0.45, -0.225, floor + 0.008 + height / 2])  # the camera missed its lowest 8 mm
    world = World(load_scene().obstacles)
    pick = picks.plan_goal(world, picks.robot.home, Pick(shape=seen, mass=0.05, X_WO=X_WO))
    foot = picks.plan_from(pick.end, Place(surface="target")).X_WO_placed[2, 3] - height / 2
    assert floor < foot < floor + 0.01
