import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.views import BLOCK, TABLE, camera_at, depth_of, penetration, solid, view_of

from grasp_planner import spatial
from grasp_planner.errors import InputError
from grasp_planner.grasping.clearance.unseen import collision_risks
from grasp_planner.grasping.heap import plan_heap
from grasp_planner.perception import Space, View, perceive
from grasp_planner.perception.updates import view_edit
from grasp_planner.robot import load_robot
from grasp_planner.world import Body, BodyState, World
from grasp_planner.world.scene import Bin

HAND = load_robot("panda").gripper
DOWN = np.diag([1.0, -1.0, -1.0])


def test_space_is_empty_before_a_surface_and_unseen_behind_it_or_out_of_the_picture():
    points = [(0, 0, 0.1), (0, 0, 0.06), (0, 0, 0.03), (0.04, -0.005, 0.005), (3, 0, 0.1), (-0.5, 0.2, 1.1)]
    expected = [Space.EMPTY, Space.OCCUPIED, *[Space.UNSEEN] * 4]
    assert view_of([TABLE, BLOCK]).classify(points).tolist() == expected


@settings(max_examples=15)
@given(st.floats(0, 1.0), st.floats(-3, 3), st.floats(0.02, 0.06), st.floats(0.03, 0.1))
def test_a_boxs_centre_and_volume_are_estimated_from_any_side(slant, heading, width, height):
    eye = 0.6 * np.array([np.sin(slant) * np.cos(heading), np.sin(slant) * np.sin(heading), np.cos(slant)])
    (thing,) = perceive(
        view_of([TABLE, solid((-0.04, 0.04), (-width / 2, width / 2), (0, height))], eye)
    ).objects
    assert thing.center_of_mass == pytest.approx([0, 0, height / 2], abs=0.006)
    assert thing.volume == pytest.approx(0.08 * width * height, rel=0.3)


@settings(max_examples=10)
@given(st.floats(-1.5, 1.5), st.floats(0.03, 0.15), st.floats(0.005, 0.015))
def test_a_bin_is_measured_and_never_taken_for_an_object(yaw, height, wall):
    X_WB = spatial.pose([0, 0, wall], spatial.rotation_from_rpy([0, 0, yaw]))
    parts = Bin("bin", np.array([0.36, 0.26, height]), X_WB, wall).obstacles()
    heap = perceive(view_of([TABLE, BLOCK, *parts], (-0.15, 0.05, 0.8), width=400))
    (container,), (thing,) = heap.containers, heap.objects
    assert sorted(container.size[:2] - 2 * container.wall) == pytest.approx([0.26, 0.36], abs=0.008)
    assert container.X_WB[2, 3] + container.size[2] == pytest.approx(wall + height, abs=0.003)
    assert heap.support.band < 0.004  # the table and the floor were not taken for one rough plane
    assert thing.in_container


@pytest.mark.parametrize("yaw", [0.45, 0.6, 2.6])
def test_a_bin_with_two_corners_out_of_the_picture_is_one_bin_and_hides_nothing(yaw):
    X_WB = spatial.pose([0, 0, 0.01], spatial.rotation_from_rpy([0, 0, yaw]))
    parts = Bin("bin", np.array([0.4, 0.3, 0.12]), X_WB, 0.01).obstacles()
    heap = perceive(view_of([TABLE, BLOCK, *parts], (-0.03, 0, 0.7), width=400))
    (container,), (thing,) = heap.containers, heap.objects
    assert sorted(container.size[:2] - 2 * container.wall) == pytest.approx([0.3, 0.4], abs=0.015)
    assert thing.center_of_mass[:2] == pytest.approx([0, 0], abs=0.005)


def test_what_lies_on_top_is_told_from_what_it_covers_and_is_grasped_first():
    under = solid((-0.025, 0.025), (-0.07, 0.07), (0, 0.04))
    over = solid((-0.06, 0.06), (-0.018, 0.018), (0.04, 0.07))
    heap = perceive(view_of([TABLE, under, over]))
    plan = plan_heap(heap, HAND)
    on_top = heap.objects[plan.object_indices[0]]
    assert on_top.top == pytest.approx(0.07, abs=0.003)
    assert on_top.covered == 0 < min(thing.covered for thing in heap.objects if thing is not on_top)


@pytest.mark.parametrize("gripper", ["panda", "robotiq_2f85", "suction_cup"])
def test_no_hand_enters_a_solid_between_close_neighbours(gripper):
    hand = load_robot(f"panda+{gripper}").gripper
    boxes = [TABLE, BLOCK, solid((-0.06, 0.06), (0.028, 0.15), (0, 0.09))]
    heap = perceive(view_of(boxes))
    grasps = plan_heap(heap, hand, among=[1]).grasps + plan_heap(heap, hand).grasps
    assert grasps
    assert max(penetration(hand, g.X_OG, g.opening, boxes) for g in grasps) < 0.003


def test_a_finger_risks_more_the_more_of_it_is_hidden_just_behind_a_surface():
    view = view_of([TABLE, solid((-0.06, 0.06), (-0.15, 0.15), (0, 0.1))], (-0.3, 0, 0.5))
    frames = np.array([spatial.pose([x, 0, z], DOWN) for x, z in ((-0.12, 0.07), (0.125, 0.02), (0.0, 0.07))])
    in_the_open, in_its_shadow, inside = collision_risks(
        view, frames, HAND.boxes(np.full(3, 0.04))[:, 1:], 0.1
    )
    assert in_the_open == 0 < in_its_shadow < inside - 0.2


def test_a_grasp_that_failed_is_not_offered_again():
    heap = perceive(view_of([TABLE, BLOCK]))
    failed = plan_heap(heap, HAND).grasps[0].X_OG
    again = plan_heap(heap, HAND, failed=[failed])
    assert again.grasps
    assert again.rejected["failed_before"]
    for grasp in again.grasps:
        assert (
            np.linalg.norm((grasp.X_OG - failed)[:3, 3]) > 0.02
            or abs(grasp.X_OG[:3, 1] @ failed[:3, 1]) < 0.83
        )


def test_a_view_clears_what_has_gone_and_keeps_what_it_cannot_see():
    far = solid((0.45, 0.5), (0, 0.04), (0, 0.05))
    placed = [
        Body(name, BLOCK.shape, spatial.pose([0, y, 0.03]), BodyState.FREE)
        for name, y in (("here", 0), ("taken", 0.1))
    ]
    world = World([TABLE, *placed])
    world = view_edit(world, perceive(view_of([TABLE, far], (0.45, 0, 0.3), target=(0.47, 0, 0)))).applied_to(
        world
    )
    assert world.body("view/object_0").shape.bounds == pytest.approx(
        np.array([[0.45, 0, 0], [0.5, 0.04, 0.05]]), abs=0.005
    )
    world = view_edit(world, perceive(view_of([TABLE, BLOCK], (-0.05, 0, 0.5)))).applied_to(world)
    assert {body.name for body in world.bodies} - {"view/points"} == {
        "box",
        "here",
        "view/earlier",
    }
    assert world.body("view/earlier").shape.bounds[1] == pytest.approx([0.5, 0.04, 0.05], abs=0.005)


@pytest.mark.parametrize(
    ("scale", "cause"), [(0, "zero or NaN"), (np.nan, "zero or NaN"), (1000, "millimetres"), (0.001, "twice")]
)
def test_a_bad_depth_image_is_refused_with_its_cause(scale, cause):
    camera = camera_at((0, 0, 0.6))
    with pytest.raises(InputError, match=cause):
        View.from_depth(scale * depth_of([TABLE], camera), camera.sensor.K)


@settings(max_examples=20)
@given(st.integers(1, 40), st.integers(1, 40), st.floats(0, 1), st.sampled_from([0.0, 0.002, 0.3]))
def test_any_small_image_gives_a_plan_or_a_clear_error(rows, columns, holes, roughness):
    rng = np.random.default_rng(rows)
    depth = (0.5 + roughness * rng.random((rows, columns))) * (rng.random((rows, columns)) >= holes)
    K, X_WC = [[100, 0, columns / 2], [0, 100, rows / 2], [0, 0, 1]], spatial.pose([0, 0, 1], DOWN)
    if depth.any():
        assert all(
            0 < g.robustness <= 1 for g in plan_heap(perceive(View.from_depth(depth, K, X_WC)), HAND).grasps
        )


def test_a_lift_may_brush_a_neighbour_and_never_a_wall():
    walls = Bin("bin", np.array([0.36, 0.26, 0.1]), spatial.pose([0, 0, 0.01]), 0.01).obstacles()
    lower = solid((-0.03, 0.03), (0.025, 0.1), (0, 0.035))
    heap = perceive(view_of([TABLE, BLOCK, lower, *walls], (-0.1, 0.15, 0.8), width=400))
    index = int(np.abs(heap.centers[:, 1]).argmin())
    *slabs, cloud = heap.obstacles_to_lifting(index, np.empty((0, 3)))
    beside = cloud.shape.points[(np.abs(cloud.shape.points[:, :2]) < 0.11).all(axis=1)]
    assert beside[:, 1].min() == pytest.approx(0.035, abs=0.005) and beside[:, 1].max() > 0.095
    assert slabs == list(heap.slabs)
