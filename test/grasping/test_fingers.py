"""Hands with fingers: their forces against a library solver, and their grasps in physics."""

import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog
from support.floating_hand import TABLE, FloatingHand, wide_object
from support.three_fingers import three_fingers

from grasp_planner import spatial
from grasp_planner.errors import InputError
from grasp_planner.geometry import Box, Cylinder, Obstacle, PointCloud, Sphere
from grasp_planner.grasping import HandPose, PlanOptions, evaluate_grasps, plan_grasps
from grasp_planner.grasping.fingers.field import Field, Surroundings, distances
from grasp_planner.mechanics import required_force
from grasp_planner.robot import load_gripper
from grasp_planner.sim import SceneObject

BRICK = SceneObject("brick", Box([0.075, 0.05, 0.05]), 0.2, friction=0.8)
ON_TABLE = spatial.pose([0, 0, 0.025])


@pytest.fixture(scope="module")
def allegro():
    return load_gripper("allegro_hand")


@pytest.fixture(scope="module")
def grasps(allegro):
    return plan_grasps(BRICK.shape, allegro, BRICK.mass, ON_TABLE, [TABLE]).grasps


def torques(hand, grasp, wrenches):
    """By virtual work, with the contacts' motions from finite differences of the joints' poses."""
    model, X_GO, posture = hand.model, spatial.invert(grasp.X_OG), grasp.closed_posture
    X_GJ, centers, found = model.joint_poses(posture), model.centers(posture), np.zeros(len(posture))
    for contact, wrench in zip(grasp.contacts, wrenches, strict=True):
        p_GC = spatial.transform_points(X_GO, contact.position)
        joint = model.balls.joints[(np.linalg.norm(centers - p_GC, axis=1) - model.balls.radii).argmin()]
        for motor, step in enumerate(1e-6 * np.eye(len(posture))):
            moved = (
                model.joint_poses(posture + step)[joint] @ spatial.invert(X_GJ[joint]) @ spatial.pose(p_GC)
            )
            twist = spatial.pose_error(spatial.pose(p_GC), moved) / 1e-6
            found[motor] += twist @ spatial.reexpress(X_GO[:3, :3], wrench)
    return found


def test_the_required_force_is_that_of_a_linear_program_with_the_motors_limits(allegro, grasps):
    ways = np.random.default_rng(0).normal(size=(600, 3))
    ways /= np.linalg.norm(ways, axis=1, keepdims=True)
    for grasp in grasps[:3]:
        columns, count = [], len(grasp.contacts)
        for index, contact in enumerate(grasp.contacts):
            R = contact.frame[:3, :3]
            unit = np.array(
                [torques(allegro, grasp, np.eye(count)[index][:, None] * axis) for axis in np.eye(6)]
            )
            forces = np.column_stack([contact.friction * ways[:, :2], np.ones(len(ways))]) @ R.T
            spins = contact.torsion * ways[:, 2:] * R[:, 2]
            on_object = np.hstack([forces, spins + np.cross(contact.position, forces)])
            pushes = np.tile(np.eye(count)[index], (len(ways), 1))
            columns.append(np.hstack([on_object, pushes, np.hstack([forces, spins]) @ unit]))
        balance, pushes, motors = np.split(np.vstack(columns).T, [6, 6 + count])
        rooms = allegro.model.upper - grasp.closed_posture, grasp.closed_posture - allegro.model.lower
        most = [np.minimum(0.9 * allegro.max_torque, allegro.stiffness * room)[:, None] for room in rooms]
        limits = np.vstack(
            [pushes, motors * allegro.max_force / most[0], -motors * allegro.max_force / most[1]]
        )
        found = linprog(
            np.eye(limits.shape[1] + 1)[-1],
            np.column_stack([limits, -np.ones(len(limits))]),
            np.zeros(len(limits)),
            np.pad(balance, ((0, 0), (0, 1))),
            [0, 0, 9.81 * BRICK.mass, 0, 0, 0],
        )
        assert grasp.required_force == pytest.approx(found.fun, rel=0.02)
        assert grasp.required_force > required_force(grasp.contacts, [[0, 0, -9.81 * BRICK.mass, 0, 0, 0]])


def test_the_hardest_squeeze_asks_no_motor_for_more_than_it_has(allegro, grasps):
    for grasp in grasps:
        needed = allegro.stiffness * np.abs(grasp.squeeze(allegro.max_force) - grasp.closed_posture)
        assert 0.5 < (needed / allegro.max_torque).max() < 0.901


def test_a_limit_on_the_force_is_kept_and_a_refusal_gives_newtons(allegro):
    plan = plan_grasps(BRICK.shape, allegro, 20.0, ON_TABLE, [TABLE])
    assert not plan.grasps
    assert "20 kg needs a grip of" in plan.summary


BALL = Field.of(*Sphere(0.03).sample(0.0015)[:2], 0.003, 0.03)
NOTHING = Surroundings(
    np.empty((0, 4, 4)), np.empty((0, 3)), Field.of(np.empty((0, 3)), np.empty((0, 3)), 1.0, 0)
)


@given(st.lists(st.floats(-1, 1), min_size=3, max_size=3).filter(any), st.floats(0.025, 0.05))
def test_the_field_gives_a_balls_distance(way, radius):
    way = spatial.as_unit(np.array(way) / np.abs(way).max(), 3, "way")
    (distance,), (normal,), _ = distances(BALL, NOTHING, radius * way[None])
    assert distance == pytest.approx(radius - 0.03, abs=0.001 if radius > 0.04 else 3**0.5 * BALL.cell)
    assert radius < 0.04 or normal @ way > 0.95  # a fingertip's centre is never nearer


@pytest.mark.parametrize("item", [BRICK, wide_object(1)], ids=["brick", "wide_can"])
def test_the_allegro_holds_through_a_shaking_with_its_pose_off(item):
    rig = FloatingHand("allegro_hand", item)
    assert rig.shake(rig.plan().grasps[0], spatial.pose([0.003, 0.004, 0])) == "firm"


def test_it_holds_by_friction_alone():
    grasp = FloatingHand("allegro_hand", BRICK).plan().grasps[0]
    assert FloatingHand("allegro_hand", dataclasses.replace(BRICK, friction=0.03)).shake(grasp) == "dropped"


def test_a_heavy_can_is_enveloped(allegro):
    can = SceneObject("can", Cylinder(0.035, 0.2), 1.3, friction=0.8)
    rig = FloatingHand("allegro_hand", can)
    best = rig.plan().grasps[0]
    assert len(best.contacts) > len(allegro.fingertips)
    assert rig.slip_ratio(best) == pytest.approx(1, abs=0.25)


def test_another_hand_needs_only_its_files(tmp_path):
    rig = FloatingHand(three_fingers(tmp_path), BRICK)
    assert rig.shake(rig.plan().grasps[0]) == "firm"


def test_the_open_hand_stays_out_of_clutter(allegro):
    post = Obstacle("post", Box([0.03, 0.03, 0.2]), spatial.pose([0.0, 0.08, 0.1]))
    points = spatial.transform_points(post.X_WO, post.shape.sample(0.003).points)
    plan = plan_grasps(BRICK.shape, allegro, 0.2, ON_TABLE, [TABLE, Obstacle("seen", PointCloud(points))])
    assert plan.grasps
    for grasp in plan.grasps:
        centers = spatial.transform_points(ON_TABLE @ grasp.X_OG, allegro.model.centers(grasp.open_posture))
        outside = np.maximum(np.abs(centers - post.X_WO[:3, 3]) - post.shape.extents / 2, 0)
        assert (np.linalg.norm(outside, axis=1) > allegro.model.balls.radii).all()


def test_a_given_pose_is_checked_by_closing_the_fingers_from_it(allegro, grasps):
    near, far = HandPose(grasps[0].X_OG), HandPose(spatial.pose([0, 0, 0.2]) @ grasps[0].X_OG)
    checks = evaluate_grasps(BRICK.shape, allegro, 0.2, [near, far], ON_TABLE, [TABLE], PlanOptions())
    assert [check.rejection for check in checks] == [None, "no_contact"]
    np.testing.assert_allclose(checks[0].grasp.X_OG, near.X_OG, atol=1e-4)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"fingertips": ["thumb_3", "left_9"]}, "left_9"),
        ({"open": [0, -2.0, 0.5] * 3}, "outside its range"),
        ({"open": [0, 0.05, 0.3] * 3, "closed": [0, -0.7, 0.5] * 3}, "farther apart"),
        ({"stiffness": [1, 2]}, "one for each of the 9"),
    ],
)
def test_a_bad_file_names_its_fault(tmp_path, changes, words):
    with pytest.raises(InputError, match=words):
        load_gripper(three_fingers(tmp_path, **changes)).boxes(0.0)


def test_the_leap_preset_asks_for_its_urdf():
    with pytest.raises(InputError, match="give its path as the gripper's 'urdf'"):
        load_gripper("leap_hand").boxes(0.0)


def test_a_flat_thing_is_refused_as_too_low_with_a_remedy(allegro):
    plan = plan_grasps(Box([0.1, 0.03, 0.01]), allegro, 0.03, spatial.pose([0, 0, 0.005]), [TABLE])
    assert (plan.grasps, plan.rejected) == ([], {"too_thin": plan.candidates})
    assert plan.summary.startswith("it is 10 mm high") and "suction cup" in plan.summary
