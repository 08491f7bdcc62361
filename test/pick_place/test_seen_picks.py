"""Things that a camera saw, picked in a frame of their own while the world has them in the arm's."""

import dataclasses

import numpy as np
import pytest
from support.seen_picks import SeeingCell

from grasp_planner import spatial
from grasp_planner.geometry import Box, PointCloud
from grasp_planner.pick_place import Outcome, Pick, Place, Stop
from grasp_planner.pick_place.execution.target import TargetBody
from grasp_planner.pick_place.placement.release import with_underside
from grasp_planner.pick_place.plan import CellState
from grasp_planner.world import Body, World
from grasp_planner.world.edit import Edit


def test_a_thing_keeps_its_centre_of_mass_and_is_placed():
    cell = SeeingCell(scene="two_bins")
    (brick,) = cell.look()
    picked = cell.run(brick)
    hold = cell.ports.surroundings.world.held.hold
    assert spatial.transform_points(hold.X_WO_picked, hold.p_OM) == pytest.approx(brick.X_WO[:3, 3], abs=0.01)
    assert picked.plan.grasp.robustness > 0.9
    assert cell.run(Place(surface="target")).outcome is Outcome.SUCCEEDED
    assert not cell.sim.collisions


def test_a_thing_ends_at_the_known_floor_whatever_the_noise():
    cell = SeeingCell()
    goals = [goal for _ in range(4) for goal in cell.look()]
    bottoms = [spatial.transform_points(goal.X_WO, goal.shape.points)[:, 2].min() for goal in goals]
    assert bottoms == pytest.approx([0.01] * 12, abs=0.001)


def test_a_thing_that_seemed_too_tall_is_still_set_down():
    cell = SeeingCell(scene="two_bins")
    (brick,) = cell.look()
    assert cell.run(brick).outcome is Outcome.SUCCEEDED
    held = cell.ports.surroundings.world.held
    taller = PointCloud(np.vstack([held.shape.points, held.shape.points - [0, 0, 0.012]]))
    cell.ports.surroundings.edit(Edit(add=(dataclasses.replace(held, shape=taller),)))
    assert cell.run(Place(surface="source")).outcome is Outcome.SUCCEEDED and not cell.sim.collisions


def test_a_goal_in_its_own_frame_moves_as_its_body_does():
    box, X_WO = Box([0.04, 0.05, 0.06]), spatial.pose([0.4, 0.1, 0.03])
    points = box.sample(0.005).points
    body = Body("thing", PointCloud(spatial.transform_points(X_WO, points)))
    goal = Pick(shape=PointCloud(points), X_WO=X_WO, body="thing")
    target, shift = TargetBody(goal, World([body])), spatial.pose([0.02, 0, 0])
    moved = target.as_it_lies(goal, World([dataclasses.replace(body, X_WO=shift)]))
    assert moved.shape is goal.shape
    np.testing.assert_allclose(moved.X_WO, shift @ X_WO)
    with pytest.raises(Stop, match="look again"):
        target.as_it_lies(goal, World([Body("thing", PointCloud(body.shape.points + 0.2))]))


@pytest.mark.parametrize(("height", "bottom"), [(0.002, 0.002), (0.012, 0.001), (0.04, 0.04)])
def test_a_cloud_that_hovers_a_little_gets_an_underside(height, bottom):
    cell, floor = SeeingCell(scene="two_bins"), np.array([0.45, -0.225, 0.01])
    state = CellState(
        cell.ports.surroundings.world,
        dict(zip(cell.planner.robot.joints, cell.planner.robot.home, strict=True)),
    )
    cloud = PointCloud(Box([0.04] * 3).sample(0.004).points + np.array([0, 0, 0.02 + height]))
    extended = with_underside(
        cell.planner.context(state, Place(surface="target")), cloud, spatial.pose(floor)
    )
    assert extended.bounds[0, 2] == pytest.approx(bottom, abs=2e-4)
