"""A cup's search on one camera's view, against closed forms."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.views import TABLE, solid, view_of

from grasp_planner import spatial
from grasp_planner.geometry import Sphere
from grasp_planner.grasping.heap import plan_heap
from grasp_planner.grasping.suction.faces import fit_faces
from grasp_planner.perception import perceive
from grasp_planner.perception.completion import Patch
from grasp_planner.robot import load_gripper

CUP = load_gripper("suction_cup")


@settings(max_examples=15)
@given(st.floats(0.03, 0.2), st.floats(-1, 1), st.floats(-3, 3))
def test_a_cylinder_bends_the_lip_by_half_its_sagitta_either_way(radius, tilt, turn):
    x, y = np.mgrid[-0.028:0.028:0.002, -0.028:0.028:0.002].reshape(2, -1)
    z, R = np.sqrt(radius**2 - x**2), spatial.rotation_from_rpy([tilt, 0, turn])
    noise = np.random.default_rng(0).normal(0, 0.0005, len(z))
    seen = Patch(np.column_stack([x, y, z + noise]) @ R.T, np.column_stack([x, 0 * y, z]) / radius @ R.T)
    face = fit_faces(seen, radius * R[None, :, 2], CUP.radius, 0.01)
    half_sagitta = CUP.radius**2 / (4 * radius)
    assert [*face.waves, *face.bulges] == pytest.approx([half_sagitta] * 2, abs=0.00025)
    assert face.normals[0] == pytest.approx(R[:, 2], abs=0.02)
    assert face.roughness[0] == pytest.approx(0.0005, rel=0.25)


def test_a_balls_face_bulges_and_does_not_bend_the_lip():
    points, normals, _ = Sphere(0.04).sample(0.002)
    face = fit_faces(Patch(points, normals), np.array([[0, 0, 0.04]]), CUP.radius, 0.01)
    assert [*face.waves, *face.bulges] == pytest.approx([0, CUP.radius**2 / 0.08], abs=0.0002)


def test_the_lip_lands_over_the_centre_of_mass_of_a_noisy_carton():
    heap = perceive(view_of([TABLE, solid((-0.06, 0.06), (-0.04, 0.04), (0, 0.03))]))
    best = plan_heap(heap, CUP, 0.3).grasps[0]
    assert best.robustness > 0.8 and np.abs(best.X_OG[:2, 3]).max() < 0.025
    assert 0.03 - CUP.stroke < best.X_OG[2, 3] < 0.03 - CUP.stroke / 2


def test_a_face_narrower_than_the_lip_gives_no_seal():
    heap = perceive(view_of([TABLE, solid((-0.06, 0.06), (-0.008, 0.008), (0, 0.02))], (0, 0.01, 0.5)))
    plan = plan_heap(heap, CUP, 0.05)
    assert not plan.grasps and max(plan.rejected, key=plan.rejected.get) == "no_seal"


def test_a_large_carton_is_planned_for_what_the_cup_holds_unless_it_is_known_to_be_heavier():
    heap = perceive(view_of([TABLE, solid((-0.1, 0.1), (-0.07, 0.07), (0, 0.09))]))  # 2.5 kg of water
    plan, by_pull = plan_heap(heap, CUP), CUP.max_force / 9.81
    assert 0.25 < plan.masses[0] < by_pull and plan.grasps[0].required_force <= CUP.max_force
    assert 0.5 < plan.grasps[0].robustness < 0.75
    heavy = plan_heap(heap, CUP, 1.1 * by_pull)
    assert not heavy.grasps and heavy.rejected["too_heavy"]
