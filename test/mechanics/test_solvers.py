"""The fast solvers against the libraries, and what happens when a check fails."""

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from pytest import approx
from support.known_grasps import pinch, tripod, verdict_on
from support.random_grasps import ORIGIN, compare_with_libraries, spread_grasps

from grasp_planner import spatial
from grasp_planner.errors import SolverError
from grasp_planner.mechanics import (
    Contact,
    ForceOutcome,
    GraspBatch,
    Load,
    ScoreOptions,
    compiled,
    reference,
    required_force,
    score_batch,
    solve_equilibria,
    tolerances,
)
from grasp_planner.mechanics.closure import solve_epsilons
from grasp_planner.mechanics.cones import Cones
from grasp_planner.mechanics.kernels import force_check


@pytest.fixture
def batch():
    return spread_grasps(np.random.default_rng(0), 12, 3, "frictional")


@pytest.fixture
def failing_checks(monkeypatch):
    """Tolerances that no answer can meet, from the moment that this is called."""

    def fail():
        monkeypatch.setattr(tolerances, "FORCE_TOLERANCE", -0.5)
        monkeypatch.setattr(tolerances, "EPSILON_TOLERANCE", -1.0)

    return fail


def test_no_disagreement_with_clarabel_and_qhull():
    counts, _ = compare_with_libraries(seed=1, count=450)
    assert counts["force disagreements"] == counts["epsilon disagreements"] == 0
    assert 150 < counts["held"] < 400 and 150 < counts["in force closure"] < 400
    assert sum(count for name, count in counts.items() if "fallbacks" in name) < 15


def test_an_unproved_answer_comes_from_a_library(batch, failing_checks):
    load = Load(0.5, accelerations=[(3, 0, 0)])
    fast = score_batch(batch, load)
    failing_checks()
    slow = score_batch(batch, load)
    assert slow.equilibria.used_fallback.all() and not fast.equilibria.used_fallback.any()
    assert solve_epsilons(batch, ORIGIN, np.ones(len(batch)), 8)[1].all()
    assert slow.required_force == approx(fast.required_force, rel=1e-5)
    assert slow.epsilon == approx(fast.epsilon)
    worst = load.cases()[slow.equilibria.worst_case]
    assert slow.equilibria.contact_wrenches.reshape(-1, 3, 6).sum(axis=1)[:, :3] == approx(
        -worst[:, :3], abs=1e-5
    )
    assert np.einsum("ij,ij->i", slow.equilibria.twists, worst) == approx(slow.required_force, rel=1e-4)


def test_a_breakdown_is_never_a_score(failing_checks, monkeypatch):
    def broken(*_):
        raise SolverError("broken")

    failing_checks()
    monkeypatch.setattr(reference, "conic_force", broken)
    monkeypatch.setattr(reference, "hull_epsilon", broken)
    verdict = verdict_on(tripod())
    assert verdict.outcome is ForceOutcome.SOLVER_FAILED
    assert math.isnan(verdict.required_force) and math.isnan(verdict.epsilon)
    with pytest.raises(SolverError):
        required_force(tripod(), Load(1).cases())


def test_the_force_check_rejects_false_answers():
    """The check's own source, run by Python on a pinch's answer and on corruptions of it."""
    work = compiled._simplex(GraspBatch.from_contacts([pinch()]))
    work.generators[:] = Cones.of_contacts(pinch()).generators
    work.coupled[:] = (1, 1, 0)
    work.owners[:] = (0, 1)
    work.target[2] = work.twist[2] = 1

    def proved_by(*amounts):
        work.amounts[:] = amounts
        return force_check.upper_bound(work, 2, 1e-8)

    assert proved_by(1, 1, 0, 0) == 1
    assert proved_by(0.9, 1, 0, 0) == proved_by(1, 0.9, 0, 0) == proved_by(math.nan, 1, 0, 0) == math.inf
    assert force_check.lower_bound(work, 2, 0)[0] == approx(1)
    work.twist[1] = 1
    assert force_check.lower_bound(work, 2, 0)[0] == approx(math.sqrt(0.5))


@pytest.mark.parametrize("error", [0, 1e-15, 1e-12, 1e-10])
def test_a_rounding_error_does_not_drop_a_hard_pinch(error):
    load = Load(0.5, (0, error * 0.05, 0), spatial.rotation_from_rpy((0.7, 0, 0)))
    cones = Cones.of_contacts(pinch("frictional"), load.center_of_mass, 0.05)
    assert verdict_on(pinch("frictional"), load).required_force == approx(4.905)
    assert reference.conic_force(cones, load.cases()[0]).force == approx(4.905)


def test_deciding_early_gives_the_same_side_of_the_limit():
    batch, cases = spread_grasps(np.random.default_rng(1), 300, 2, "soft"), Load(0.5).cases()
    exact = solve_equilibria(batch, cases).required_force
    limit = np.median(exact)
    assert (
        (solve_equilibria(batch, cases, decide_at=limit).required_force <= limit) == (exact <= limit)
    ).all()


def test_threads_change_nothing():
    batch = spread_grasps(np.random.default_rng(2), 2000, 3, "frictional")
    with ThreadPoolExecutor(3) as executor:
        shared = score_batch(batch, Load(1), ScoreOptions(), executor=executor)
    alone = score_batch(batch, Load(1))
    assert np.array_equal(shared.epsilon, alone.epsilon)
    assert np.array_equal(shared.equilibria.contact_wrenches, alone.equilibria.contact_wrenches)


def test_the_largest_grasp_is_solved():
    batch = spread_grasps(np.random.default_rng(3), 1, 64, "soft")
    cones, scores = Cones.of(batch, 0, ORIGIN, 1.0), score_batch(batch, Load(1))
    assert scores.required_force[0] == approx(
        reference.conic_force(cones, Load(1).cases()[0]).force, rel=1e-4
    )
    assert scores.epsilon[0] > verdict_on(batch.contacts(0)[::8]).epsilon / 2 > 0


def test_flat_pads_on_a_box_need_no_fallback():
    square = np.array([(0, y, z) for y in (-0.01, 0.01) for z in (-0.01, 0.01)])
    grasps = [
        [Contact(vertices=square + np.array([0.02 * side, y, z]), normal=(-side, 0, 0)) for side in (-1, 1)]
        for y in np.linspace(-0.04, 0.04, 9)
        for z in np.linspace(-0.02, 0.02, 5)
    ]
    batch = GraspBatch.from_contacts(grasps)
    assert not solve_equilibria(batch, Load(1).cases()).used_fallback.any()
    assert not solve_epsilons(batch, ORIGIN, np.full(len(batch), 0.05), 8)[1].any()
