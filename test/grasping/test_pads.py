import numpy as np
import pytest

from grasp_planner import spatial
from grasp_planner.geometry import Box, Cylinder, Sphere
from grasp_planner.grasping.clearance.blocks import make_blocks
from grasp_planner.grasping.jaw.pads import Pad, close_pads
from grasp_planner.robot.hands.jaw import PRESSURE_DECAY

PAD, COMPLIANCE = 0.02, 0.0005


def close_on(shape, position=(0, 0, 0), rpy=(0, 0, 0)):
    frame = spatial.pose(position, spatial.rotation_from_rpy(rpy))[None]
    blocks = make_blocks(*shape.sample(0.0005))
    return close_pads(frame, np.array([0.08]), np.zeros(1), Pad(PAD / 2, PAD / 2, COMPLIANCE), blocks, 0.0005)


def test_a_flat_face_touches_the_whole_pad():
    patches = close_on(Box([0.05, 0.04, 0.05]))
    assert patches.width == pytest.approx(0.04)
    mean_radius = PAD * (np.sqrt(2) + np.arcsinh(1)) / 6
    assert np.linalg.norm(patches.vertices()[0, :, :, ::2], axis=-1).mean(axis=1) == pytest.approx(
        mean_radius, rel=0.01
    )
    assert patches.normals()[0] == pytest.approx(np.array([[0, 1, 0], [0, -1, 0]]))


def test_the_pressure_on_a_sphere_is_gaussian():
    deviation = np.sqrt(0.03 * PRESSURE_DECAY * COMPLIANCE)
    patches = close_on(Sphere(0.03))
    assert np.sqrt(patches.spread[0, :, ::2]) == pytest.approx(deviation, rel=0.03)
    assert patches.radius == pytest.approx(deviation * np.sqrt(np.pi / 2), rel=0.03)


def test_a_rod_touches_along_a_line():
    vertices = close_on(Cylinder(0.002, 0.1)).vertices()[0, 0]
    assert np.ptp(vertices[:, 2]) > 4 * np.ptp(vertices[:, 0])


def test_pads_short_of_a_spheres_equator_touch_at_their_tips_and_push_it_away():
    patches = close_on(Sphere(0.03), position=[0, 0, -0.025])
    assert patches.center[0, :, 1] == pytest.approx(PAD / 2, abs=0.0006)
    assert patches.normals()[0, :, 2] == pytest.approx(0.015 / 0.03, abs=0.05)


def test_an_edge_inside_the_pad_takes_the_pads_normal():
    patches = close_on(Box([0.03, 0.03, 0.1]), rpy=(0, 0, np.pi / 4))
    assert patches.slope == pytest.approx(0)
    assert patches.facing == pytest.approx(np.sqrt(0.5), abs=1e-4)


def test_pads_that_miss_have_no_width():
    assert np.isnan(close_on(Sphere(0.01), position=[0.03, 0, 0]).width).all()
