"""The sweep kernels, against linear programming and against a plain search of every point."""

import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.spatial.transform import Rotation

from grasp_planner import spatial
from grasp_planner.grasping.clearance import sweep
from grasp_planner.grasping.clearance.blocks import make_blocks
from grasp_planner.robot.hands import load_gripper


def random_poses(rng, count, scatter):
    rotations = Rotation.from_quat(rng.normal(size=(count, 4))).as_matrix()
    return np.array([spatial.pose(rng.normal(0, scatter, 3), R) for R in rotations])


def first_touch(box, X_GB, half):
    """The least advance at which a point is in both the box and the obstacle, if they overlap ahead."""
    rows = np.column_stack([X_GB[:3, :3].T, X_GB[2, :3]])
    offsets = X_GB[:3, 3] @ X_GB[:3, :3]
    limits = np.vstack([rows, -rows]), np.r_[half + offsets, half - offsets]
    first, last = (linprog([0, 0, 0, sign], *limits, bounds=[*box.T, (None, None)]) for sign in (1, -1))
    return first.x[3] if first.success and last.x[3] >= 0 else np.inf


@pytest.mark.parametrize("aligned", [False, True])
def test_room_among_boxes_matches_a_linear_program(aligned):
    rng, boxes = np.random.default_rng(0), load_gripper("panda").boxes(0.05)
    obstacles, half = random_poses(rng, 25, 0.04), np.array([0.01, 0.03, 0.02])
    if aligned:
        obstacles[:, :3, :3] = np.eye(3)
    hand, frame = sweep.fold(boxes[None]), np.eye(4)[None]
    found = [sweep.room_among_boxes(frame, hand, X[None], half[None], 0.0, 0.0, 0.0)[0] for X in obstacles]
    wanted = [min(0, *(first_touch(box, X, half) for box in boxes)) for X in obstacles]
    assert found == pytest.approx(wanted, abs=1e-6)
    assert min(wanted) < 0 == max(wanted)


@pytest.mark.parametrize("name", ["panda", "robotiq_2f85"])
def test_skipping_blocks_changes_no_answer(name):
    rng, boxes = np.random.default_rng(0), load_gripper(name).boxes(0.06)
    blocks = make_blocks(rng.normal(0, 0.008, (3000, 3)), np.zeros((3000, 3)), 0.002)
    frames = random_poses(rng, 100, 0.02)
    hands = sweep.fold(np.tile(boxes, (100, 1, 1, 1)))
    found = sweep.room_among_points(frames, hands, blocks, 0.002, 0.001, np.inf, -np.inf)
    for X_LG, room in zip(frames, found, strict=True):
        p = spatial.transform_points(spatial.invert(X_LG), blocks.points)[:, None]
        ahead = ((boxes[:, 0, :2] - 0.002 <= p[..., :2]) & (p[..., :2] <= boxes[:, 1, :2] + 0.002)).all(
            axis=-1
        )
        assert room == pytest.approx((p[..., 2] - boxes[:, 1, 2] - 0.001)[ahead].min(initial=0))
