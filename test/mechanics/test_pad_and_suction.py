"""The passive models, against closed forms and a brute-force limit surface."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from support.random_grasps import contact_of, unit

from grasp_planner.cli.main import main
from grasp_planner.errors import InputError
from grasp_planner.mechanics import (
    Candidate,
    Contact,
    ForceOutcome,
    GraspBatch,
    Load,
    ScoreOptions,
    required_force,
    score_grasps,
    solve_equilibria,
)
from grasp_planner.mechanics.distribution import distribute

R, MU = 0.01, 0.5
AREA = np.pi * R**2
generators = st.integers(0, 2**32).map(np.random.default_rng)


def pads(points, model="pad"):
    return [
        Contact(None, (-s, 0, 0), model, MU, vertices=[(0.02 * s, y, z) for y, z in points]) for s in (-1, 1)
    ]


def cup(x=0.0, radius=R, **more):
    return Contact((x, 0, 0), (0, 0, -1), "suction", MU, radius=radius, **more)


def verdict_on(contacts, wrench, **options):
    return score_grasps([Candidate("", contacts)], Load(0, wrench=wrench), ScoreOptions(**options))[0]


@pytest.mark.parametrize("pivot", [0.002, 0.008, 0.02, 0.1])
def test_pads_slip_under_the_friction_of_turning_about_any_pivot(pivot):
    points = np.array([(-0.01, -0.005), (0.01, -0.005), (0.01, 0.005), (-0.01, 0.005)])
    arms = points - [pivot, 0]
    rubbing = MU * unit(arms[:, ::-1] * [-1, 1]) / len(points)
    torque = (points[:, 0] * rubbing[:, 1] - points[:, 1] * rubbing[:, 0]).sum()
    wrench = 2 * np.array([0, *rubbing.sum(axis=0), torque, 0, 0])  # of two pads that press with 1 N
    assert required_force(pads(points), wrench) == approx(1, rel=1e-5)
    assert required_force(pads(points, "planar"), wrench) < 1


def test_a_grid_of_points_twists_like_a_square_under_even_pressure():
    ticks = (np.arange(8) - 3.5) * 0.02 / 8
    mean_radius = 0.02 * (np.sqrt(2) + np.arcsinh(1)) / 6
    force = required_force(pads([(y, z) for y in ticks for z in ticks]), [0, 0, 0, 1, 0, 0])
    assert force == approx(1 / (2 * MU * mean_radius), rel=0.01)


@pytest.mark.parametrize("radius", [1e-6, 0.004, 0.01])
def test_a_pads_radius_bounds_the_couple_of_its_normal_force(radius):
    contacts = pads([(0, -0.01), (0, 0.01)])
    for contact in contacts:
        contact.radius = radius
    (verdict,) = score_grasps([Candidate("", contacts)], Load(0, wrench=[0, 0, 0, 0, 1, 0]))
    assert verdict.required_force == approx(1 / (2 * radius + 0.04 * MU), rel=1e-4)
    arms = np.array([contact.position for contact in contacts])
    forces, torques = np.hsplit(verdict.contact_wrenches, 2)
    assert (torques + np.cross(arms, forces)).sum(axis=0) == approx([0, -1, 0], abs=1e-6)


def test_pads_share_a_load_evenly():
    found = distribute(pads([(-0.01, 0), (0.01, 0), (0, 0.01)]), Load(1, (0, 0, 0.01 / 3)))
    assert found.normal_forces == approx([9.81 / (2 * MU)] * 2, rel=1e-3)


@pytest.mark.parametrize(
    ("failure", "wrench", "force"),
    [
        ("pull", [0, 0, -3, 0, 0, 0], 3),
        ("shear", [3, 4, -1, 0, 0, 0], 1 + 5 / MU),
        ("peel", [0, 0, -1, 0.03, 0.04, 0], 1 + 0.05 / (R / 2)),
        ("twist", [0, 0, 0, 0, 0, 0.05], 0.05 / (MU * R)),
    ],
)
def test_a_cup_names_each_way_of_failing_and_the_vacuum_that_it_needs(failure, wrench, force):
    verdict = verdict_on([cup()], wrench)
    assert (verdict.failure, verdict.required_force) == (failure, approx(force, rel=1e-5))
    assert verdict.required_vacuum == approx(force / AREA, rel=1e-5)
    assert verdict.contact_wrenches[0] == approx(-np.array(wrench), abs=1e-6)
    weak = verdict_on([cup()], wrench, max_vacuum=0.99 * force / AREA)
    assert weak.outcome is ForceOutcome.TOO_HEAVY and failure in weak.reason and "kPa" in weak.reason


@given(generators)
def test_one_cup_has_a_closed_form(rng):
    wrench, preload = rng.normal(size=6) * [5, 5, 5, 0.05, 0.05, 0.05], rng.uniform(0, 0.5)
    rubbing = np.hypot(np.hypot(*wrench[:2]) / MU, wrench[5] / (MU * R))
    tilting = np.hypot(*wrench[3:5]) / (R / 2)
    expected = max(rubbing - wrench[2], (tilting - wrench[2]) / (1 - preload))
    if expected > 0.2:
        assert required_force([cup(preload=preload)], wrench) == approx(expected, rel=1e-4)


def test_cups_share_one_vacuum_by_their_areas():
    small, large = cup(-0.04), cup(0.01, 2 * R)  # their pulls balance about the origin
    assert verdict_on([small, large], [0, 0, -10, 0, 0, 0]).required_vacuum == approx(
        10 / (5 * AREA), rel=1e-5
    )


def test_two_cups_resist_a_tilt_as_a_lever():
    """One pulls with all its vacuum, and the other pushes as hard and tilts with its doubled lip force."""
    verdict = verdict_on([cup(-0.05), cup(0.05)], [0, 0, 0, 0, 1, 0])
    assert (verdict.failure, verdict.required_force) == ("peel", approx(1 / (0.1 + R), rel=1e-5))


def test_the_most_that_a_cup_lifts_allows_for_a_fixed_load():
    load = Load(0.1, wrench=[0, 0, -2, 0, 0, 0])
    (verdict,) = score_grasps([Candidate("", [cup()])], load, ScoreOptions(max_vacuum=60e3))
    assert verdict.max_mass == approx((60e3 * AREA - 2) / 9.81, rel=1e-4)


@pytest.mark.parametrize("model", ["pad", "suction"])
@settings(max_examples=20)
@given(generators)
def test_the_twist_gives_the_force_and_bounds_that_of_any_other_load(model, rng):
    axis = unit(rng.normal(size=3))
    batch = GraspBatch.from_contacts([[contact_of(model, 0.03 * s * axis, -s * axis) for s in (1, -1)]])
    first, second = rng.normal(size=(2, 6)) * [5, 5, 5, 0.1, 0.1, 0.1]
    found = solve_equilibria(batch, first)
    assert found.twists[0] @ first == approx(found.required_force[0], rel=1e-4)
    assert found.twists[0] @ second <= solve_equilibria(batch, second).required_force[0] * (1 + 1e-4)


CUP_FILE = """
object: {mass: 0.5}
max_vacuum: 60000
candidates:
  - contacts:
      - {position: [0.005, 0, 0.03], normal: [0, 0, -1], model: suction, friction: 0.5, radius: 0.01}
"""


def test_a_file_is_scored_with_cups(tmp_path, capsys):
    (path := tmp_path / "cup.yaml").write_text(CUP_FILE.replace("0.005", "0.008"))
    assert main(["score", str(path), "--json"]) == 0
    (grasp,) = json.loads(capsys.readouterr().out)["grasps"]
    assert (grasp["failure"], grasp["required_vacuum"]) == ("peel", approx(4.905 * 2.6 / AREA, rel=1e-5))


@pytest.mark.parametrize(
    ("old", "new", "field"),
    [
        (", radius: 0.01", "", "radius"),
        ("0.01}", "10}", "radius"),
        ("60000", "60", "max_vacuum"),
        ("60000", "2e5", "max_vacuum"),
    ],
)
def test_an_impossible_cup_is_named_in_a_file(tmp_path, capsys, old, new, field):
    (path := tmp_path / "cup.yaml").write_text(CUP_FILE.replace(old, new))
    assert main(["score", str(path)]) == 2
    assert field in capsys.readouterr().err


def test_a_cup_needs_a_radius_and_takes_no_share():
    with pytest.raises(InputError, match="radius"):
        cup(radius=0)
    with pytest.raises(InputError, match="suction cup"):
        distribute([cup()], Load(1))
