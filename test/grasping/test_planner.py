import itertools

import coal
import numpy as np
import pytest
import trimesh
from support.shapes import FLOOR, as_mesh, pebble, tumbler

from grasp_planner import spatial
from grasp_planner.errors import InputError
from grasp_planner.geometry import (
    Box,
    Cylinder,
    Mesh,
    Obstacle,
    PointCloud,
    Sphere,
    load_surface,
    split_tabletop,
)
from grasp_planner.grasping import PlanOptions, plan_grasps, sample_fingertips
from grasp_planner.mechanics import Candidate, Load, score_grasps
from grasp_planner.robot.hands import load_gripper

PANDA = load_gripper("panda")
BRICK, ON_FLOOR = Box([0.1, 0.04, 0.05]), spatial.pose([0, 0, 0.025])
both_grippers = pytest.mark.parametrize(
    "gripper", [PANDA, load_gripper("robotiq_2f85")], ids=lambda g: g.name
)


def plan(shape, gripper=PANDA, mass=0.2, X_WO=None, obstacles=(), reachable=None, **options):
    options = PlanOptions(**{"search_points": 240, "max_grasps": 10} | options)
    return plan_grasps(shape, gripper, mass, X_WO, obstacles, options, reachable)


def poses(found):
    return np.array([grasp.X_OG for grasp in found.grasps])


def touches(gripper, X_OG, opening, solid):
    """By coal, on the triangles themselves."""
    model = coal.BVHModelOBBRSS()
    model.beginModel(len(solid.faces), len(solid.vertices))
    model.addVertices(np.array(solid.vertices))
    model.addTriangles(np.array(solid.faces, np.int64))
    model.endModel()
    for low, high in gripper.boxes(opening):
        place = coal.Transform3s(X_OG[:3, :3], spatial.transform_points(X_OG, (low + high) / 2))
        request, result = coal.CollisionRequest(), coal.CollisionResult()
        if coal.collide(coal.Box(*(high - low)), place, model, coal.Transform3s(), request, result):
            return True
    return False


def lowest_point(gripper, X_WG, width):
    corners = [corner for box in gripper.boxes(width) for corner in itertools.product(*box.T)]
    return spatial.transform_points(X_WG, np.array(corners))[:, 2].min()


@both_grippers
def test_the_best_grasp_pinches_a_brick_squarely_with_the_textbook_force(gripper):
    best = plan(BRICK, gripper, 0.5, ON_FLOOR, [FLOOR], friction=0.5, approach_angle=1).grasps[0]
    assert best.width == pytest.approx(0.04)
    assert abs(best.X_OG[1, 1]) == pytest.approx(1)
    assert best.X_OG[1, 3] == pytest.approx(0, abs=1e-6)
    assert best.required_force == pytest.approx(0.5 * 9.81 / (2 * 0.5), rel=0.1)
    assert best.robustness == 1


@pytest.mark.parametrize(("shape", "width"), [(Sphere(0.03), 0.06), (Cylinder(0.038, 0.12), 0.076)])
def test_round_things_are_held_across_a_diameter_even_near_the_full_opening(shape, width):
    assert plan(shape).grasps[0].width == pytest.approx(width, abs=0.0003)


@both_grippers
@pytest.mark.parametrize("solid", [pebble(), tumbler()], ids=["pebble", "tumbler"])
def test_the_open_hand_comes_in_freely_and_the_closed_one_touches(gripper, solid):
    grasps = plan(as_mesh(solid), gripper).grasps
    assert len(grasps) == 10
    for grasp in grasps:
        for back in (0, 0.01, 0.03):
            assert not touches(gripper, grasp.twin().X_OG @ spatial.pose([0, 0, -back]), grasp.opening, solid)
        assert touches(gripper, grasp.X_OG, grasp.width - 0.001, solid)
        positions = [contact.position for contact in grasp.contacts]
        assert trimesh.proximity.closest_point(solid, positions)[1].max() < 0.002


@both_grippers
@pytest.mark.parametrize(
    "floor", [FLOOR, Obstacle("mesh", FLOOR.shape.mesh, FLOOR.X_WO)], ids=["box", "mesh"]
)
def test_a_thin_strip_is_taken_off_the_floor_without_touching_it(gripper, floor):
    X_WO = spatial.pose([0.1, 0, 0.0025], spatial.rotation_from_rpy([0, 0, 0.7]))
    grasps = plan(Box([0.15, 0.015, 0.005]), gripper, 0.03, X_WO, [floor]).grasps
    assert grasps[0].width == pytest.approx(0.015, abs=0.0005)
    for grasp in grasps:
        for width in (grasp.opening, grasp.width):
            assert lowest_point(gripper, X_WO @ grasp.X_OG, width) > 0.0014


def test_a_wall_on_the_way_in_is_avoided():
    lid = trimesh.creation.box([0.1, 0.3, 0.01], spatial.pose([0.05, 0, 0.17]))
    obstacle = Obstacle("lid", Box(lid.extents), spatial.pose(lid.centroid))
    grasps = plan(BRICK, obstacles=[obstacle], approach_angle=1.2).grasps
    assert grasps
    for grasp, back in itertools.product(grasps, (0, 0.03, 0.06, 0.1)):
        assert not touches(PANDA, grasp.X_OG @ spatial.pose([0, 0, -back]), grasp.opening, lid)


def test_a_heavy_bar_is_held_where_it_balances():
    found = plan_grasps(Box([0.3, 0.03, 0.03]), PANDA, 2.0, center_of_mass=[0.09, 0, 0])
    assert found.grasps[0].contacts[0].position[0] == pytest.approx(0.09, abs=0.006)
    assert found.rejected["too_heavy"] > 0


def test_the_scorer_agrees_with_the_planner_about_its_contacts():
    mesh, R_WO = as_mesh(pebble()), spatial.rotation_from_rpy([0.4, 1, 0])
    grasps = plan(mesh, X_WO=spatial.pose([1, 2, 3], R_WO)).grasps
    candidates = [Candidate(str(i), grasp.contacts) for i, grasp in enumerate(grasps)]
    for verdict in score_grasps(candidates, Load(0.2, mesh.center_of_mass, R_WO)):
        assert verdict.required_force == pytest.approx(grasps[verdict.index].required_force, rel=1e-3)


def test_approaches_stay_inside_a_cone_that_is_given_in_the_world():
    X_WO = spatial.pose(rotation=spatial.rotation_from_rpy([1, 2, 3]))
    found = plan(Sphere(0.02), X_WO=X_WO, approach_axis=(2, 0, 0), approach_angle=0.3)
    assert (X_WO @ poses(found))[:, 0, 2].min() >= np.cos(0.3) - 1e-9


def test_a_grasp_out_of_reach_is_turned_into_its_twin():
    free, limited = plan(BRICK), plan(BRICK, reachable=lambda X_WG: X_WG[:3, 1].sum() > 0)
    assert poses(limited)[:, :3, 2:] == pytest.approx(poses(free)[:, :3, 2:])
    assert (poses(limited)[:, :3, 1].sum(axis=1) > 0).all()
    assert not (poses(free)[:, :3, 1].sum(axis=1) > 0).all()


def test_grasps_are_unlike_each_other_best_first_and_follow_the_seed():
    found = plan(BRICK)
    qualities = [grasp.quality for grasp in found.grasps]
    assert qualities == sorted(qualities, reverse=True)
    for a, b in itertools.combinations(found.grasps, 2):
        errors = [spatial.pose_error(a.X_OG, other.X_OG) for other in (b, b.twin())]
        assert min(np.linalg.norm(e[:3]) / 0.008 + np.linalg.norm(e[3:]) / 0.2 for e in errors) > 0.7
    assert np.array_equal(poses(found), poses(plan(BRICK)))
    assert not np.array_equal(poses(found), poses(plan(BRICK, seed=1)))


@pytest.mark.parametrize(
    ("reason", "arguments"),
    [
        ("too_wide", {"shape": Sphere(0.1)}),
        ("too_heavy", {"mass": 50}),
        ("too_heavy", {"max_force": 0.1}),
        ("slips", {"friction": 0, "approach_angle": 0.5}),
        ("hits_obstacle", {"obstacles": [Obstacle("block", Box([1, 1, 1]))]}),
        ("unreachable", {"reachable": lambda X_WG: False}),
        ("outside_approach_cone", {"shape": Box([0.3, 0.3, 0.02]), "approach_angle": 0.5}),
    ],
)
def test_an_empty_result_explains_itself(reason, arguments):
    found = plan(**{"shape": BRICK} | arguments)
    assert not found.grasps
    assert 0 < found.rejected[reason] <= sum(found.rejected.values()) <= found.candidates
    assert found.summary.partition("(")[2].startswith("no grasp")
    assert f"{found.rejected[reason]:,} " in found.summary


@pytest.mark.parametrize("solid", [pebble(), trimesh.creation.box([0.07, 0.04, 0.05]).subdivide()])
@pytest.mark.parametrize("fault", ["inside out", "mixed winding", "open", "non-manifold", "far away"])
def test_a_faulty_mesh_gives_the_same_grasps(solid, fault):
    faces, offset = np.array(solid.faces), np.array([120.0, -45.0, 7.0]) * (fault == "far away")
    faces = {
        "inside out": faces[:, ::-1],
        "mixed winding": np.vstack([faces[::2], faces[1::2, ::-1]]),
        "open": np.delete(faces, [3, 40], axis=0),
        "non-manifold": np.vstack([faces, faces[:9, ::-1]]),
    }.get(fault, faces)
    found = poses(plan(Mesh(solid.vertices + offset, faces)))
    assert spatial.pose(-offset) @ found == pytest.approx(poses(plan(as_mesh(solid))), abs=1e-5)


@pytest.mark.parametrize("fault", ["fins", "inner wall", "no bottom"])
def test_sheets_that_bound_nothing_and_a_missing_side_change_no_grasp(fault):
    solid = trimesh.creation.box([0.07, 0.04, 0.05]).subdivide().subdivide()
    vertices, edges = np.array(solid.vertices), solid.edges_unique
    if fault == "fins":
        tips = vertices[edges[::50, 0]] * 1.5
        extra = np.column_stack([edges[::50], len(vertices) + np.arange(len(tips))])
        mesh = Mesh(np.vstack([vertices, tips]), np.vstack([solid.faces, extra]))
    elif fault == "inner wall":
        ring = edges[np.isclose(vertices[edges, 0], 0.0175).all(axis=1)]
        extra = np.column_stack([ring, np.full(len(ring), len(vertices))])
        mesh = Mesh(np.vstack([vertices, [0.0175, 0, 0]]), np.vstack([solid.faces, extra]))
    else:
        mesh = Mesh(vertices, solid.faces[solid.face_normals[:, 2] > -0.5])
    assert mesh.center_of_mass == pytest.approx([0, 0, 0], abs=1e-9)
    assert poses(plan(mesh)) == pytest.approx(poses(plan(as_mesh(solid))), abs=1e-5)


def test_a_mesh_in_millimetres_is_named_as_such():
    with pytest.raises(InputError, match=r"millimetres.*--units"):
        plan(Box([70, 40, 50]))


@both_grippers
def test_a_noisy_cloud_of_only_the_top_of_a_thing_is_enough(gripper):
    points, normals, _ = Box([0.12, 0.03, 0.01]).sample(0.001)
    top = points[normals[:, 2] > 0.5] + [0, 0, 0.005]
    top += np.random.default_rng(0).normal(0, 0.0003, top.shape)
    top[::7] = np.nan
    best = plan(PointCloud(top), gripper, 0.05, None, [FLOOR], approach_angle=1).grasps[0]
    assert best.width == pytest.approx(0.03, abs=0.002)
    assert abs(best.X_OG[1, 1]) > 0.98


@pytest.mark.parametrize(
    "shape",
    [PointCloud([[0, 0, 0]]), PointCloud(np.eye(3) * 0.01), Box([1e-5] * 3), Mesh(np.eye(3), [[0, 1, 2]])],
)
def test_a_degenerate_shape_gets_an_answer_with_a_reason_or_a_warning(shape):
    found = plan(shape)
    assert found.rejected or found.warnings
    assert np.isfinite(poses(found)).all()


def test_stray_points_do_not_change_a_clouds_grasps():
    points = as_mesh(pebble()).sample(0.002).points
    found = plan(PointCloud(np.vstack([points, [[0, 0, 5], [0.1, 0, 0], [0, -0.2, 0.1]]])))
    assert poses(found) == pytest.approx(poses(plan(PointCloud(points))))
    assert "3 stray points" in found.warnings[0]


def test_one_view_of_a_can_is_spanned_rather_than_pinched_at_its_unseen_inside():
    points, normals, _ = Cylinder(0.03, 0.1).sample(0.001)
    found = plan(PointCloud(points[normals @ [1, 0, 1] > 0.05]))
    assert found.grasps[0].width == pytest.approx(0.06, abs=0.003)
    assert "thin wall" in plan(PointCloud(points[np.abs(normals[:, 2]) < 0.5] * [2, 2, 1])).warnings[0]


def test_a_real_scene_gives_grasps_on_the_mug_and_none_through_the_table(real_data):
    scene = split_tabletop(load_surface(real_data / "clouds" / "table_scene_mug_stereo_textured.pcd"))
    X_WC = spatial.pose([0, 0, -scene.table.shape.extents[2] / 2]) @ spatial.invert(scene.table.X_WO)
    mug, obstacles = scene.single_out(0, X_WC)
    assert spatial.transform_points(X_WC, mug.points)[:, 2].max() == pytest.approx(0.11, abs=0.02)
    grasps = plan(mug, PANDA, 0.3, X_WC, obstacles, max_grasps=30).grasps
    assert len(grasps) == 30
    clutter = np.vstack([obstacle.shape.points for obstacle in obstacles[1:]])
    for grasp in grasps:
        low, high = PANDA.boxes(grasp.opening).transpose(1, 0, 2)
        p_G = spatial.transform_points(spatial.invert(grasp.X_OG), clutter)[:, None]
        assert not ((low < p_G) & (p_G < high)).all(axis=-1).any()
        assert lowest_point(PANDA, X_WC @ grasp.X_OG, grasp.opening) > 0
        assert np.linalg.norm(mug.points - grasp.contacts[0].position, axis=1).min() < 0.006


@pytest.mark.parametrize("fingers", [3, 4, 5])
def test_fingertips_press_inward_on_the_surface_and_mostly_hold(fingers):
    solid = pebble()
    sets = sample_fingertips(as_mesh(solid), fingers, 20)
    contacts = [contact for found in sets for contact in found.contacts]
    assert len(contacts) == 20 * fingers
    _, distances, faces = trimesh.proximity.closest_point(solid, [c.position for c in contacts])
    assert distances.max() < 1e-5
    assert np.einsum("ij,ij->i", [c.normal for c in contacts], solid.face_normals[faces]).max() < -0.95
    assert sum(verdict.force_closure for verdict in score_grasps(sets, Load(0.1))) > 10


def test_obstacles_with_too_much_surface_near_the_object_are_refused():
    balls = [Obstacle(f"ball {i}", Sphere(0.55), spatial.pose([0, 0.6, i / 1000])) for i in range(100)]
    with pytest.raises(InputError, match="past the limit of 27 m²"):
        plan(Box([1.0, 0.02, 0.02]), obstacles=balls)
