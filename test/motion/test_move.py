import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation, Slerp

from grasp_planner import spatial
from grasp_planner.motion.move import Move, MoveLimits


def random_move(seed):
    rng = np.random.default_rng(seed)
    ends = [
        spatial.pose(rng.uniform(-1, 1, 3), spatial.rotation_from_rotvec(rng.normal(size=3))) for _ in "AB"
    ]
    return Move.quickest(*ends, MoveLimits())


@pytest.mark.parametrize("seed", range(5))
def test_a_move_is_a_line_and_a_slerp_with_true_derivatives(seed):
    move, h = random_move(seed), 1e-5
    slerp = Slerp([0, 1], Rotation.from_matrix([move.X_WA[:3, :3], move.X_WB[:3, :3]]))
    assert_allclose(move.pose_along(0.3)[:3, :3], slerp(0.3).as_matrix(), atol=1e-9)
    assert_allclose(move.pose_along(0.3)[:3, 3], 0.7 * move.X_WA[:3, 3] + 0.3 * move.X_WB[:3, 3])
    assert_allclose(move.pose(move.duration + 1), move.X_WB, atol=1e-9)
    for t in np.linspace(0, move.duration, 7):
        change = spatial.pose_error(move.pose(t - h), move.pose(t + h))
        assert_allclose(move.velocity(t), change / (2 * h), atol=1e-6)
        assert_allclose(
            move.acceleration(t), (move.velocity(t + h) - move.velocity(t - h)) / (2 * h), atol=1e-4
        )


@pytest.mark.parametrize("seed", range(5))
def test_the_quickest_move_just_meets_its_tightest_limit(seed):
    move, limits = random_move(seed), MoveLimits()
    times = np.linspace(0, move.duration, 501)
    rates = np.array([[*move.velocity(t), *move.acceleration(t)] for t in times]).reshape(-1, 4, 3)
    bounds = [
        limits.linear_speed,
        limits.angular_speed,
        limits.linear_acceleration,
        limits.angular_acceleration,
    ]
    assert (np.linalg.norm(rates, axis=2) / bounds).max() == pytest.approx(1, abs=1e-3)
