import numpy as np
import pytest
from numpy.testing import assert_allclose
from support.pick_cell import planner

from grasp_planner import spatial
from grasp_planner.geometry import Box
from grasp_planner.grasping import Grasp
from grasp_planner.motion.kinematics.line import ToolMotion
from grasp_planner.motion.trajectory import Trajectory
from grasp_planner.pick_place import PickGoal
from grasp_planner.pick_place.routes import grip_force


@pytest.mark.parametrize("seed", range(3))
def test_the_load_is_the_weight_less_the_change_of_momentum(seed):
    rng = np.random.default_rng(seed)
    X_OG = spatial.pose(rng.normal(size=3), spatial.rotation_from_rotvec(rng.normal(size=3)))
    move = ToolMotion(planner().arm, Trajectory([0, 1.0], rng.uniform(-1, 1, (2, 7)), np.zeros((2, 7))))
    X_WA = move.pose(0.0)
    goal = PickGoal(
        shape=Box([0.1, 0.2, 0.3]), mass=2.0, X_WO=X_WA @ spatial.invert(X_OG), X_WO_placed=np.eye(4)
    )
    inertia, h = np.diag([0.13, 0.10, 0.05]) * 2.0 / 12, 1e-4

    def X_WO(t):
        return move.pose(t) @ spatial.invert(X_OG)

    def momentum(t):
        V, R = spatial.pose_error(X_WO(t - h), X_WO(t + h)) / (2 * h), X_WO(t)[:3, :3]
        return np.concatenate([2.0 * V[:3], R @ inertia @ R.T @ V[3:]])

    expected_W = [0, 0, -2.0 * 9.81, 0, 0, 0] - (momentum(0.3 + h) - momentum(0.3 - h)) / (2 * h)
    wrench_O = grip_force.moving_wrench(
        grip_force.held_body(goal, Grasp(X_OG, 0.1, 0.1, [], None, 0, 1, 1), 70), move, 0.3
    )
    assert_allclose(spatial.reexpress(X_WO(0.3)[:3, :3], wrench_O), expected_W, atol=1e-3)
    assert_allclose(
        grip_force.load_of(goal.mass, goal.p_OM, goal.X_WO, [wrench_O]).cases()[1], wrench_O, atol=1e-9
    )
