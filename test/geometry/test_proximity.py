"""The compiled distances against coal, brute force and closed forms."""

import coal
import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import ConvexHull
from support.shapes import open_bin

from grasp_planner import spatial
from grasp_planner.geometry import Box, Cylinder, Mesh, Obstacle, PointCloud, Sphere
from grasp_planner.geometry.proximity.probe import Probe


def random_pose(rng, spread, aligned=False):
    """Aligned poses give parallel faces and edges, where nearest points are not unique."""
    if aligned:
        turn = spatial.rotation_from_rpy(rng.integers(4, size=3) * np.pi / 2)
        return spatial.pose(np.round(rng.normal(size=3) * spread, 1), turn)
    return spatial.pose(rng.normal(size=3) * spread, spatial.rotation_from_rotvec(rng.normal(size=3) * 2))


def for_coal(vertices, faces, convex):
    points, triangles = coal.StdVec_Vec3s(), coal.StdVec_Triangle()
    points.extend(vertices)
    triangles.extend(coal.Triangle(*face) for face in faces.tolist())
    if convex:
        return coal.Convex(points, triangles)
    model = coal.BVHModelOBBRSS()
    model.beginModel(len(faces), len(vertices))
    model.addSubModel(points, triangles)
    model.endModel()
    return model


def random_solid(rng):
    size, kind = np.round(rng.uniform(0.05, 0.5, 3), 1) + 0.02, rng.integers(4)
    if kind == 0:
        return Box(size), coal.Box(*size)
    if kind == 1:
        return Sphere(size[0] / 2), coal.Sphere(size[0] / 2)
    if kind == 2:
        return Cylinder(size[0] / 2, size[1]), coal.Cylinder(size[0] / 2, size[1])
    points = rng.normal(size=(rng.integers(4, 300), 3)) * size / 4
    points = points[ConvexHull(points).vertices]
    faces = ConvexHull(points).simplices
    return Mesh(points, faces), for_coal(points, faces, convex=True)


def coal_distance(first, X_WA, second, X_WB):
    request = coal.DistanceRequest()
    request.gjk_tolerance = request.epa_tolerance = 1e-8
    request.epa_max_iterations = 500
    poses = [coal.Transform3s(X[:3, :3], X[:3, 3]) for X in (X_WA, X_WB)]
    return coal.distance(first, poses[0], second, poses[1], request, coal.DistanceResult())


def distance(first, X_WA, second, X_WB=None):
    return Probe(first, [Obstacle("b", second, np.eye(4) if X_WB is None else X_WB)]).distances(X_WA)[0]


@given(st.integers(0, 2**32), st.booleans())
def test_solids_are_as_far_apart_as_coal_says(seed, aligned):
    rng = np.random.default_rng(seed)
    (a, coal_a), (b, coal_b) = random_solid(rng), random_solid(rng)
    for _ in range(20):
        X_WA, X_WB = random_pose(rng, 0.15, aligned), random_pose(rng, 0.15, aligned)
        expected = coal_distance(coal_a, X_WA, coal_b, X_WB)
        assert max(distance(a, X_WA, b, X_WB), 0) == pytest.approx(max(expected, 0), abs=1e-6)


@given(st.integers(0, 2**32), st.booleans())
def test_an_overlap_is_as_deep_as_the_origin_lies_in_the_minkowski_difference(seed, aligned):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(30, 3)) * 0.1
    b = Cylinder(0.1, 0.2) if seed % 2 else Mesh(points, ConvexHull(points).simplices)
    a, X_WA = Box([0.1, 0.2, 0.4]), random_pose(rng, 0.04, aligned)
    difference = spatial.transform_points(X_WA, a.hull_points())[:, None] - b.hull_points()
    expected = min(ConvexHull(difference.reshape(-1, 3)).equations[:, 3].max(), 0)
    assert min(distance(a, X_WA, b), 0) == pytest.approx(expected, abs=2e-4 if seed % 2 else 2e-6)


@given(st.integers(0, 2**32))
def test_a_concave_mesh_is_its_triangles(seed):
    rng, ring = np.random.default_rng(seed), trimesh.creation.torus(0.4, 0.05, 24, 8)
    mesh, reference = Mesh(ring.vertices, ring.faces), for_coal(ring.vertices, ring.faces, convex=False)
    for other, coal_other in (random_solid(rng), (mesh, reference)):
        X_WA, X_WB = random_pose(rng, 0.2), random_pose(rng, 0.2)
        expected = coal_distance(reference, X_WA, coal_other, X_WB)
        for found in (distance(mesh, X_WA, other, X_WB), distance(other, X_WB, mesh, X_WA)):
            assert found == pytest.approx(expected, abs=6e-5) if expected > 0.0031 else found <= 0.0032


@given(st.integers(0, 2**32))
def test_a_dense_cloud_is_its_points(seed):
    rng = np.random.default_rng(seed)
    points, X_WA = rng.normal(size=(rng.integers(1, 3000), 3)) ** 3, random_pose(rng, 0.5)
    points = np.repeat(points, 3, axis=0) + rng.uniform(0, 0.001, (3 * len(points), 3))
    local = np.abs(spatial.transform_points(spatial.invert(X_WA), points)) - [0.02, 0.05, 0.1]
    expected = (np.linalg.norm(np.maximum(local, 0), axis=1) + np.minimum(local.max(axis=1), 0)).min()
    assert distance(Box([0.04, 0.1, 0.2]), X_WA, PointCloud(points)) == pytest.approx(expected, abs=6e-5)


@pytest.mark.parametrize("form", ["sheets", "solid", "cloud"])
def test_a_bin_has_no_lid_and_is_not_full(form):
    bin_ = open_bin(form, [0.4, 0.4, 0.2])
    assert distance(Sphere(0.05), spatial.pose([0, 0, 0.18]), bin_) == pytest.approx(0.13, abs=2e-4)
    landing = Probe(Box([0.1] * 3), [Obstacle("bin", bin_)]).fall(spatial.pose([0, 0, 0.5]))
    assert landing.height == pytest.approx(0.45, abs=3e-4)


def test_a_hollow_shape_that_crosses_a_cloud_overlaps_it():
    sunk = spatial.pose([0.001, 0.002, -0.01])
    assert distance(open_bin("sheets", [0.05] * 3), sunk, open_bin("cloud", [0.4] * 3)) == pytest.approx(
        -0.01
    )


@pytest.mark.parametrize(
    "solid",
    [
        trimesh.creation.cylinder(0.1, 0.2, sections=256),
        trimesh.creation.cone(0.1, 0.2, sections=256),
        trimesh.creation.uv_sphere(0.1, count=[8, 128]),
    ],
)
def test_a_shape_of_256_sides_works(solid):
    above = spatial.pose([0, 0, solid.bounds[1, 2] + 0.08])
    assert distance(Box([0.1] * 3), above, Mesh(solid.vertices, solid.faces)) == pytest.approx(0.03, abs=1e-4)
