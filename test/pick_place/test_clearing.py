"""Emptying a bin, against physics."""

import dataclasses
import functools
from pathlib import Path

import numpy as np
import pytest
import trimesh
from support.views import TABLE, camera_at, depth_of, penetration, solid

from grasp_planner import spatial
from grasp_planner.geometry import Box, Mesh, Obstacle, PointCloud
from grasp_planner.perception.lens import unproject
from grasp_planner.pick_place import Outcome, Pick, PickOptions, PickPlanner
from grasp_planner.pick_place.goal import Goal
from grasp_planner.pick_place.placement.hand_room import hand_room
from grasp_planner.robot import load_robot
from grasp_planner.sim import SceneObject, Simulator, load_scene, look_at
from grasp_planner.trials import run_clearing
from grasp_planner.world import Body, BodyState, World

SCENE = load_scene(Path(__file__).with_name("scenes") / "small_heap.yaml")


@functools.cache
def planner(name):
    return PickPlanner(robot := load_robot(name), robot.description(), PickOptions(full_speed=True))


def lying(name, size, y, mass=0.1):
    return SceneObject(name, Box(size), mass, X_WO=spatial.pose([0.47, y, 0.0101 + size[2] / 2]))


@pytest.mark.parametrize(
    ("name", "from_depth"), [("ur5e", True), ("panda+suction_cup", True), ("panda", False)]
)
def test_the_bin_is_emptied_from_the_top_with_any_hand(name, from_depth):
    sim, seen = Simulator(load_robot(name), SCENE), []
    trial = run_clearing(sim, planner(name), from_depth, seen.append)
    assert (trial.success, trial.result.outcome, trial.result.attempts) == (True, Outcome.SUCCEEDED, 2)
    assert [p.attempts for p in seen if p.phase == "step_aside"][-1] == 0  # the second was planned meanwhile


def test_what_no_hand_can_take_is_reported_with_its_reason():
    sim = Simulator(load_robot("panda"), SCENE.with_objects(lying("slab", [0.11, 0.12, 0.05], -0.22)))
    result = run_clearing(sim, planner("panda")).result
    assert (result.outcome, result.attempts) == (Outcome.NO_GRASP, 0)
    assert result.left[0].position == pytest.approx([0.47, -0.22, 0.035], abs=0.01)
    assert "within the gripper's opening" in result.left[0].reason


def test_a_grasp_that_fails_is_not_repeated():
    sim = Simulator(load_robot("panda"), SCENE.with_objects(lying("anvil", [0.04, 0.04, 0.04], -0.22, 30.0)))
    poses = {}
    result = run_clearing(
        sim,
        planner("panda"),
        watch=lambda p: p.phase == "grasp" and poses.setdefault(p.attempts, sim.link_pose()) is None,
    ).result
    assert (result.cleared, result.holding, len(result.left)) == (0, False, 1)
    assert len(poses) == result.attempts > 1
    first, second = poses[1], poses[2]
    assert np.linalg.norm((first - second)[:3, 3]) > 0.015 or abs(first[:3, 1] @ second[:3, 1]) < 0.85


@pytest.mark.parametrize(
    ("target", "cause"), [((0.62, -0.25, 5), "zero or NaN"), ((0.6, 0.6, 0), "nothing of the source")]
)
def test_a_camera_that_is_blind_or_looks_elsewhere_moves_nothing(target, cause):

    camera = dataclasses.replace(SCENE.cameras[0], X_WC=look_at([0.6, 0.55, 0.7], target))
    sim = Simulator(load_robot("panda"), dataclasses.replace(SCENE, cameras=(camera,)))
    trial = run_clearing(sim, planner("panda"))
    assert (trial.result.outcome, trial.duration) == (Outcome.CAMERA_UNAVAILABLE, 0)
    assert cause in trial.result.message


def test_with_look_from_each_look_is_taken_there():
    sim, there = Simulator(load_robot("panda"), SCENE), load_robot("panda").home + np.eye(7)[0]
    postures, picture = [], sim.depth_image
    sim.depth_image = lambda camera: postures.append(sim.joint_state().position) or picture(camera)
    assert run_clearing(sim, planner("panda"), look_from=there, max_picks=1).cleared == 1
    assert postures[1:] == [pytest.approx(there, abs=0.01)]


@pytest.mark.parametrize(("width", "has_grasps"), [(0.04, True), (0.12, False)])
def test_a_pick_of_one_cameras_cloud_keeps_out_of_its_far_side(width, has_grasps):
    camera, box = camera_at((0.1, -0.2, 0.4), (0.45, 0, 0)), solid((0.39, 0.51), (0, width), (0, 0.1))
    cloud = PointCloud(unproject(depth_of([box], camera), camera.sensor.K).reshape(-1, 3))
    state = planner("panda").state(World([TABLE]), planner("panda").robot.home)
    found = planner("panda").attempt(state, Pick(shape=cloud, X_WO=camera.X_WC, mass=0.2)).grasps
    assert bool(found.grasps) == has_grasps
    for grasp in found.grasps:
        assert (
            penetration(planner("panda").gripper, camera.X_WC @ grasp.X_OG, grasp.opening, [TABLE, box])
            < 0.003
        )


def test_a_hand_that_lands_on_something_backs_out_and_goes_on():
    scene = SCENE.with_objects(lying("cube", [0.04, 0.04, 0.04], -0.22))
    sim = Simulator(load_robot("panda"), scene)
    first = []

    drive, arm, attempts = sim.command_velocity, planner("panda").arm, []

    def resist(v):
        """As if an unseen plate lay over the cube, during the first approach."""
        is_sinking = arm.jacobian(sim.joint_state().position)[2] @ v < 0
        if is_pressing := is_sinking and attempts[-1:] == [1] and sim.link_pose()[2, 3] < 0.07:
            first.append(sim.time)
        drive(0 * v if is_pressing else v)

    sim.command_velocity = resist
    trial = run_clearing(sim, planner("panda"), watch=lambda progress: attempts.append(progress.attempts))
    assert first and (trial.cleared, trial.result.attempts, trial.result.outcome) == (1, 2, Outcome.SUCCEEDED)


@pytest.mark.parametrize(("allow_drop", "cleared"), [(False, 0), (True, 2)])
def test_with_no_touch_what_may_lie_on_others_is_moved_only_if_it_may_fall(allow_drop, cleared):
    sim = Simulator(load_robot("panda"), SCENE, force_sensor=None)
    trial = run_clearing(sim, planner("panda"), allow_drop=allow_drop)
    assert trial.cleared == cleared
    assert any("allow_drop" in left.reason for left in trial.result.left) != allow_drop


def test_what_is_too_heavy_for_its_seen_size_goes_to_the_middle_unless_the_others_were_too():
    cubes = lying("first", [0.04] * 3, -0.27, 0.3), lying("second", [0.04] * 3, -0.17, 0.3)
    sim = Simulator(load_robot("panda"), SCENE.with_objects(*cubes))
    assert run_clearing(sim, planner("panda")).success
    near, far = sorted(np.linalg.norm(sim.object_pose(cube.name)[:2, 3] - [0.47, 0.22]) for cube in cubes)
    assert near < 0.01 and far > 0.04


def test_a_bin_that_is_empty_because_its_object_fell_outside_is_no_success():
    sim = Simulator(load_robot("panda"), SCENE.with_objects(lying("cube", [0.04] * 3, -0.22)))

    def fumble(progress):
        if (
            progress.phase in ("clearance", "pre_place")
            and sim.link_pose()[1, 3] > 0.0
            and sim.is_in_hand("cube")
        ):
            sim.command_gripper(0.08)
            sim.step(0.3)
            sim.command_gripper(0.0)

    result = run_clearing(sim, planner("panda"), watch=fumble).result
    assert (result.outcome, result.left) == (Outcome.DROPPED, []), result.message


@pytest.mark.parametrize(("eye", "is_hidden"), [((0.47, -0.25, 0.78), False), ((1.0, -0.25, 0.5), True)])
def test_a_floor_that_a_wall_hides_is_not_called_empty(eye, is_hidden):
    camera = dataclasses.replace(SCENE.cameras[0], X_WC=look_at(eye, [0.47, -0.22, 0.01]))
    sim = Simulator(load_robot("panda"), dataclasses.replace(SCENE, cameras=(camera,), objects=()))
    assert ("out of the camera's sight" in run_clearing(sim, planner("panda")).result.message) == is_hidden


def test_fingers_that_reach_below_an_object_stop_short_of_the_floor():
    post = lying("post", [0.022, 0.022, 0.04], -0.22, 0.3)
    lid = SceneObject("lid", Box([0.06, 0.06, 0.008]), 0.03, X_WO=spatial.pose([0.47, -0.22, 0.0542]))
    sim = Simulator(load_robot("panda"), SCENE.with_objects(post, lid))
    trial = run_clearing(sim, planner("panda"), max_picks=1)
    assert (trial.result.outcome, trial.cleared, trial.collisions) == (Outcome.SUCCEEDED, 1, [])


def test_a_hand_is_stopped_above_a_rim_and_above_the_floor():
    picks, target = planner("panda"), SCENE.bins[1]
    context = picks.context(picks.state(World(SCENE.obstacles), picks.robot.home), Goal())
    held, down = Body("crumb", Box([0.01] * 3), np.eye(4), BodyState.HELD), np.diag([1.0, -1, -1])
    over_middle = target.X_WB @ spatial.pose([0, 0, 0.2], down)
    middle = hand_room(context, held, over_middle, 0.3)
    assert middle.ends_at_floor and 0.2 - middle.depth == pytest.approx(0.009 + 0.001, abs=0.001)

    over_edge = over_middle @ spatial.pose([0, target.size[1] / 2 - 0.07, 0])  # the palm is 0.2 m wide
    edge = hand_room(context, held, over_edge, 0.3)
    assert not edge.ends_at_floor and edge.depth < middle.depth - 0.015

    seen = Obstacle("view/support", Box([1, 1, 0.02]), target.X_WB @ spatial.pose([0.505, 0, -0.002]))
    both = picks.context(picks.state(World([seen, *SCENE.obstacles]), picks.robot.home), Goal())
    assert hand_room(both, held, over_middle, 0.3).ends_at_floor


def test_a_bin_is_not_called_empty_with_something_flat_in_it():
    ridge = trimesh.convex.convex_hull(
        [[x, y, z] for x in (-0.08, 0.08) for y, z in ((-0.03, 0), (0.03, 0), (0, 0.014))]
    )
    flat = SceneObject(
        "flat", Mesh(ridge.vertices, ridge.faces), 0.05, X_WO=spatial.pose([0.47, -0.22, 0.0101])
    )
    result = run_clearing(Simulator(load_robot("panda"), SCENE.with_objects(flat)), planner("panda")).result
    assert result.outcome is Outcome.NO_GRASP and "too flat" in result.left[0].reason
    assert result.left[0].position[:2] == pytest.approx([0.47, -0.22], abs=0.02)


def test_a_flat_thing_that_was_seen_and_not_picked_is_left_even_if_the_last_frames_miss_it():
    scene = SCENE.with_objects(lying("cube", [0.04] * 3, -0.13), lying("tile", [0.11, 0.11, 0.012], -0.3))
    sim, empty = Simulator(load_robot("panda"), scene), Simulator(load_robot("panda"), SCENE.with_objects())
    picture = sim.depth_image

    def blind_once_the_cube_has_gone(camera):
        empty.reset(q=sim.joint_state().position)
        return (picture if sim.object_pose("cube")[1, 3] < 0 else empty.depth_image)(camera)

    sim.depth_image = blind_once_the_cube_has_gone
    result = run_clearing(sim, planner("panda")).result
    assert (result.outcome, result.cleared) == (Outcome.NO_GRASP, 1), result.message
    assert result.left[0].position[:2] == pytest.approx([0.47, -0.3], abs=0.01)


def test_after_a_fall_the_next_object_is_lowered_slowly_from_higher_up():
    cubes = lying("first", [0.04] * 3, -0.27), lying("second", [0.04] * 3, -0.17)
    sim, heights, fumbled = Simulator(load_robot("panda"), SCENE.with_objects(*cubes)), [], []

    def fumble_the_first(progress):
        if progress.phase == "place" and progress.attempts == 1 and not fumbled:
            fumbled.append(True)
            sim.command_velocity(np.zeros(7))
            sim.command_gripper(0.08)
            sim.step(0.6)
            sim.command_gripper(0.0)
            sim.step(1.0)
        elif progress.phase == "place" and progress.attempts == 2:
            heights.append((sim.time, sim.link_pose()[2, 3]))

    result = run_clearing(sim, planner("panda"), watch=fumble_the_first).result
    assert (result.outcome, result.cleared) == (Outcome.DROPPED, 1), result.message
    times, z = np.transpose(heights)
    assert np.abs(np.gradient(z, times))[z < 0.09].max() < 0.02


def test_an_object_that_the_closing_jaw_jams_against_a_wall_is_released_and_not_lifted():
    sim, phases = Simulator(load_robot("panda"), SCENE.with_objects(lying("cube", [0.04] * 3, -0.22))), []

    def jam(progress):
        """As a wall would push back, during the first grip."""
        phases.append((progress.attempts, progress.phase))
        sim.data.xfrc_applied[sim.model.body("panda_leftfinger").id, 0] = 60.0 * (phases[-1] == (1, "grasp"))

    trial = run_clearing(sim, planner("panda"), watch=jam)
    assert (1, "post_pick") not in phases and (trial.success, trial.result.attempts) == (True, 2)
