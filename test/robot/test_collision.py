import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import trimesh
from support.arms import LIMIT, finite_difference, preset_arm, serial_urdf
from support.servo_trials import CLUTTER
from support.shapes import open_bin

from grasp_planner import spatial
from grasp_planner.errors import InputError
from grasp_planner.geometry import Box, Obstacle, PointCloud, Sphere
from grasp_planner.robot import Arm, CollisionModel
from grasp_planner.world import Body, BodyState, World

TURN = ("revolute", "0 0 0", "0 0 1", LIMIT)


def collision_xml(shape, xyz="1 0 0"):
    return f'<collision><origin xyz="{xyz}"/><geometry>{shape}</geometry></collision>'


@pytest.fixture
def ball():
    """A ball of radius 0.1 on an arm 1 m long."""
    return CollisionModel(Arm(serial_urdf(TURN, link=collision_xml('<sphere radius="0.1"/>'))))


@pytest.fixture(params=["panda", "ur5e"])
def cluttered(request):
    arm, home = preset_arm(request.param)
    return CollisionModel(arm, CLUTTER), home


@pytest.mark.parametrize("angle", [0.0, 0.5, 1.4])
@pytest.mark.parametrize(
    "shape",
    [Box([4, 2, 4]), Box([4, 2, 4]).mesh],
    ids=["box", "convex mesh"],
)
def test_the_distance_to_a_wall_is_the_closed_form_even_inside_it(ball, shape, angle):
    ball.set_world(World([Obstacle("wall", shape, spatial.pose([0, 2, 0]))]))
    assert ball.nearest([angle]) == ("l1", "wall", pytest.approx(0.9 - np.sin(angle), abs=1e-5))


def test_a_flat_cloud_still_blocks(ball):
    ball.set_world(
        World([Obstacle("sheet", PointCloud([[x, 1, z] for x in range(-2, 3) for z in range(-2, 3)]))])
    )
    assert ball.nearest([0.0]).distance == pytest.approx(0.9, abs=1e-3)


def test_a_model_in_another_world_leaves_the_first_as_it_was(ball):
    thin, thick = (
        ball.in_world(World([Obstacle("post", Sphere(radius), spatial.pose([2, 0, 0]))]))
        for radius in (0.1, 0.3)
    )
    assert [model.nearest([0.0]).distance for model in (thin, thick)] == pytest.approx([0.8, 0.6])
    assert thick.nearest([0.0], within=0.5) is None and thick.nearest([0.0], within=0.7)
    thick.allow("post", "l1")
    assert thick.nearest([0.0]) is None and ball.nearest([0.0]) is None and thin.nearest([0.0])


def test_a_held_shape_is_checked_against_obstacles_and_not_against_its_holder(ball):
    world = World([Obstacle("post", Sphere(0.1), spatial.pose([0, 2, 0]))])
    load = Body("load", Sphere(0.2), spatial.pose([1.2, 0, 0]), BodyState.HELD)
    assert ball.in_world(world.adding(load)).nearest([np.pi / 2]) == ("load", "post", pytest.approx(0.5))
    assert ball.in_world(world).nearest([np.pi / 2]).first == "l1"


def test_a_robot_standing_on_its_table_is_clear_with_no_list_of_allowed_pairs(cluttered):
    model, home = cluttered
    assert not model.warnings
    assert model.nearest(home).distance > 0.01


def test_links_that_touch_in_most_postures_are_left_out():
    urdf = serial_urdf(TURN, TURN, TURN, link=collision_xml('<sphere radius="0.1"/>', "0.01 0 0"))
    assert CollisionModel(Arm(urdf)).nearest([0, 0, 0]) is None
    assert CollisionModel(Arm(urdf.replace("0.01 0 0", "1 0 0"))).nearest([0, 0, 0])[:2] == ("l1", "l3")


def test_fingers_follow_their_joint_and_its_mimic():
    arm, home = preset_arm("panda")
    model = CollisionModel(arm, [Obstacle("pea", Sphere(0.03), arm.tool_pose(home))])
    assert model.nearest(home).distance < 0
    model.set_joints({"panda_finger_joint1": 0.04, "unknown": 1.0})
    assert model.nearest(home).distance > 0.005


def test_the_broad_phase_misses_no_near_pair(cluttered):
    model, rng = cluttered[0], np.random.default_rng(0)
    for _ in range(12):
        q = model.arm.random_positions(rng)
        every, some = model.near(q, 0.0, 0.0, within=np.inf), model.near(q, 0.0, 0.0, within=0.05)
        assert set(every.pairs[every.spare < 0.05]) <= set(some.pairs)
        assert len(some.pairs) < len(every.pairs)
        sweep = rng.normal(size=len(q)) * 0.02
        assert set(every.pairs[every.spare + every.gradients @ sweep < 0]) <= set(
            model.near(q, 0, 0, 0, sweep).pairs
        )


def test_distance_gradients_match_finite_differences(cluttered):
    model = cluttered[0]
    q = cluttered[1] + np.random.default_rng(0).normal(size=len(cluttered[1])) * 0.1
    numerical = finite_difference(lambda moved: model.near(moved, 0.0, 0.0, np.inf).spare, q, step=1e-4)
    errors = np.abs(model.near(q, 0.0, 0.0, np.inf).gradients - numerical).max(axis=1)
    assert np.percentile(errors, 95) < 0.005  # the rest have two nearest points, and so no gradient


@pytest.mark.parametrize("content", [None, b"not a mesh"])
def test_a_mesh_that_cannot_be_had_is_refused_unless_its_link_is_left_out(tmp_path, content):
    if content:
        (tmp_path / "part.stl").write_bytes(content)
    urdf = serial_urdf(TURN, link=collision_xml('<mesh filename="part.stl"/>'))
    with pytest.raises(InputError, match=r"'l1' cannot be checked.*part\.stl"):
        CollisionModel(Arm(urdf), package_dirs=[tmp_path])
    assert CollisionModel(Arm(urdf), allowed_pairs=[("l1", "*")]).warnings


@pytest.mark.parametrize("form", ["sheets", "solid", "cloud"])
def test_a_link_inside_a_bin_is_as_far_from_it_as_from_its_nearest_wall(ball, form):
    ball.set_world(World([Obstacle("bin", open_bin(form, [0.5, 0.6, 0.4]), spatial.pose([1, 0, -0.35]))]))
    assert ball.nearest([0.0]).distance == pytest.approx(0.15, abs=2e-4)


def test_a_concave_link_is_not_its_hull(tmp_path):
    trimesh.creation.annulus(0.2, 0.3, 0.1, sections=256).export(tmp_path / "ring.stl")
    urdf = serial_urdf(TURN, link=collision_xml('<mesh filename="ring.stl"/>'))
    model = CollisionModel(Arm(urdf), [Obstacle("pea", Sphere(0.05), spatial.pose([1, 0, 0]))], [tmp_path])
    assert model.nearest([0.0]).distance == pytest.approx(0.15, abs=1e-4)


def test_two_obstacles_of_one_name_both_count(ball):
    ball.set_world(World(Obstacle("post", Sphere(0.1), spatial.pose([x, 0, 0])) for x in (2, -3)))
    assert [ball.nearest([angle]).distance for angle in (0.0, np.pi)] == pytest.approx([0.8, 1.8])


def test_threads_that_share_a_model_get_their_own_answers(cluttered):
    model, rng = cluttered[0], np.random.default_rng(0)
    postures = [model.arm.random_positions(rng) for _ in range(400)]

    def ask(q):
        return model.nearest(q), model.arm.tool_pose(q).tolist()

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(2) as pool:
            assert list(pool.map(ask, postures)) == list(map(ask, postures))
    finally:
        sys.setswitchinterval(interval)


def test_a_path_collides_exactly_when_a_dense_check_says_so(cluttered):
    (model, home), rng, verdicts = cluttered, np.random.default_rng(0), set()
    model.set_world(
        model.world.adding(Obstacle("sheet", Box([0.3, 1e-5, 0.3]), spatial.pose([0.4, 0.3, 0.6])))
    )
    for _ in range(30):
        path = np.array([home, home + rng.normal(size=len(home)) * 0.6])
        least = min(model.nearest(q).distance for q in np.linspace(*path, 300))
        hit = model.first_collision(path, model.limits_from(home, 0, 0))
        assert abs(least) < 0.002 or bool(hit) == (least < 0)
        verdicts.add(bool(hit))
    assert verdicts == {True, False}
