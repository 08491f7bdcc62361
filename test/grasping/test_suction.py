"""Where a cup seals, and why it does not."""

from pathlib import Path

import numpy as np
import pytest
import trimesh
from support.shapes import FLOOR, as_mesh

from grasp_planner import spatial
from grasp_planner.geometry import Box, Cylinder, Mesh, PointCloud, Sphere, load_surface
from grasp_planner.grasping import HandPose, PlanOptions, evaluate_grasps, plan_grasps
from grasp_planner.mechanics import Candidate, Contact, Load, score_grasps
from grasp_planner.robot import load_gripper

CUP = load_gripper("suction_cup")
CARTON, LYING = Box([0.2, 0.15, 0.06]), spatial.pose(rotation=spatial.rotation_from_rpy([np.pi / 2, 0, 0]))
FROM_ABOVE = PlanOptions(approach_angle=0.6, search_points=150, max_grasps=8)


def plan(shape, mass=0.3, X_WO=None, obstacles=()):
    return plan_grasps(shape, CUP, mass, X_WO, obstacles, FROM_ABOVE)


def down(x=0.0, y=0.0, z=0.03, tilt=0.0):
    return HandPose(spatial.pose([x, y, z], spatial.rotation_from_rpy([np.pi + tilt, 0, 0])))


def ribbed(height, wavelength):
    slab = trimesh.creation.box([0.08, 0.08, 0.02]).subdivide_to_size(0.0015)
    x, y, z = slab.vertices.T
    ribs = height / 2 * np.sin(2 * np.pi * x / wavelength) * (z > 0.0099)
    slab.vertices = np.column_stack([x, y, z + ribs])
    return as_mesh(slab)


@pytest.mark.parametrize("shape", [CARTON, CARTON.mesh], ids=["box", "mesh"])
def test_a_carton_is_lifted_over_its_centre_of_mass_with_its_weight(shape):
    best = plan(shape, X_WO=spatial.pose([0, 0, 0.03]), obstacles=[FLOOR]).grasps[0]
    assert best.contacts[0].position == pytest.approx([0, 0, 0.03], abs=1e-5)
    assert best.X_OG[:3, 2:] == pytest.approx(np.array([[0, 0], [0, 0], [-1, 0.026]]), abs=1e-5)
    assert best.required_force == pytest.approx(0.3 * 9.81, rel=0.01)
    (verdict,) = score_grasps([Candidate("", best.contacts)], Load(0.3))
    assert (verdict.failure, verdict.required_force) == ("pull", pytest.approx(best.required_force, rel=1e-4))


@pytest.mark.parametrize("viewpoint", [None, (0, 0, 0.6)])
def test_one_noisy_view_of_a_carton_is_enough(viewpoint):
    points, normals, _ = CARTON.sample(0.0012)
    top = points[normals[:, 2] > 0.5]
    top[:, 2] += np.random.default_rng(0).normal(0, 0.0007, len(top))
    best = plan(PointCloud(top, viewpoint=viewpoint)).grasps[0]
    # Its centre of mass is a guess.
    assert best.contacts[0].position == pytest.approx([0, 0, 0.03], abs=0.012)
    assert best.X_OG[2, 2] < -0.998


def test_a_can_takes_the_preload_that_bends_the_lip_round_it_and_a_ball_takes_none():
    angles = np.linspace(0, 2 * np.pi, 1000)
    sag = 0.033 - np.sqrt(0.033**2 - (CUP.radius * np.sin(angles)) ** 2)
    expected = (sag.max() - sag.mean()) * CUP.lip_stiffness / CUP.max_force
    assert plan(Cylinder(0.033, 0.12), X_WO=LYING).grasps[0].contacts[0].preload == pytest.approx(
        expected, abs=0.03
    )
    assert plan(Sphere(0.04)).grasps[0].contacts[0].preload < 0.03


@pytest.mark.parametrize(
    ("reason", "arguments"),
    [
        ("too_heavy", {"shape": CARTON, "mass": 3.1}),
        ("too_curved", {"shape": Sphere(0.012)}),
        ("too_curved", {"shape": Cylinder(0.015, 0.2), "X_WO": LYING}),
        ("too_rough", {"shape": ribbed(0.002, 0.012)}),
        ("too_rough", {"shape": ribbed(0.0008, 0.005)}),
        ("no_seal", {"shape": Box([0.2, 0.02, 0.02])}),
    ],
)
def test_what_a_cup_cannot_lift_is_refused_with_the_reason(reason, arguments):
    found = plan(**arguments)
    assert not found.grasps and found.rejected[reason] > 0.3 * found.candidates
    assert reason.replace("_", " ").replace("no seal", "not seal") in found.summary


def test_given_poses_are_pressed_on_and_judged():
    on_contact = Candidate("", [Contact([0.02, 0, 0.03], [0, 0, -1])])
    poses = [
        down(z=0.035),
        down(x=0.02),
        on_contact,
        down(x=0.095),
        down(z=0.2),
        down(tilt=0.5),
        down(x=0.08),
    ]
    checks = evaluate_grasps(CARTON, CUP, 0.3, poses)
    assert [check.rejection for check in checks] == [None] * 3 + [
        "no_seal",
        "no_contact",
        "hits_object",
        "too_heavy",
    ]
    assert checks[0].grasp.X_OG[2, 3] == pytest.approx(0.026)
    peeling = 0.3 * 9.81 * (1 + 0.02 / (CUP.radius / 2))
    assert [check.grasp.required_force for check in checks[1:3]] == pytest.approx([peeling] * 2, rel=1e-4)
    assert "of vacuum force" in checks[0].reason


def slotted(slots):
    """A plate 16 mm thick, with slots 10 mm deep along y. Each is its x and its width."""
    edges = np.r_[-0.04, [x + side * width / 2 for x, width in slots for side in (-1, 1)], 0.04]
    outline = [(x, z) for k, x in enumerate(edges) for z in ((0.016, 0.006) if k % 2 else (0.006, 0.016))][
        1:-1
    ]
    top = np.array([(x, y, z) for x, z in [(-0.04, 0), *outline, (0.04, 0)] for y in (-0.04, 0.04)])
    rows = np.arange(0, len(top), 2)
    return Mesh(top, np.vstack([np.c_[rows, rows + 2, rows + 3], np.c_[rows, rows + 3, rows + 1]]) % len(top))


@pytest.mark.parametrize("width", [0.001, 0.003, 0.01])
def test_no_lip_lies_across_a_groove(width):
    grasps = plan(slotted([(0.003, width)]), 0.1).grasps
    on_top = [grasp.X_OG[0, 3] for grasp in grasps if grasp.X_OG[2, 2] < -0.9]
    assert on_top and np.abs(np.array(on_top) - 0.003).min() >= 0.0124 + width / 2


def test_a_perforated_plate_gives_no_seal():
    found = plan(load_surface(Path(__file__).with_name("files") / "perforated.obj"), 0.1)
    assert "no_seal" in found.rejected and not found.grasps
