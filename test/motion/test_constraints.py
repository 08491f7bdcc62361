"""Each constraint in the table gets the shared tests, once it has a case here."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pytest
from support.arms import preset_arm
from support.servo_rig import Rig, distance_from_line

from grasp_planner import spatial
from grasp_planner.geometry import Box, Obstacle
from grasp_planner.motion import Servo, constraints
from grasp_planner.motion.solver import diff_ik
from grasp_planner.motion.step import Rows, Step
from grasp_planner.robot import CollisionModel

TWIST = np.array([0.1, 0.1, -0.25, 0, 0, 0])
FLOOR = 0.3  # m, about 0.2 below the tool


@dataclass
class Case:
    """`excess(rig, q, v, acceleration)` is how far a state breaks the limit, by a measure of its own."""

    excess: Callable
    options: dict = field(default_factory=dict)
    limits: dict = field(default_factory=dict)
    obstacles: tuple = ()


def tool_twist(rig, q, v):
    return rig.arm.jacobian(q) @ v


def torque_excess(rig, q, v, acceleration):
    M, bias = rig.arm.dynamics(q - v * rig.dt, v - acceleration * rig.dt)  # at the start of the step
    return (np.abs(M @ acceleration + bias) / rig.arm.limits.torque).max() - 1.001


CASES = {
    constraints.Torque: Case(torque_excess, limits={"max_torque": (0.5, 87, 87, 87, 12, 12, 12)}),
    constraints.SpeedNorm: Case(
        lambda rig, q, v, _: np.linalg.norm(tool_twist(rig, q, v)[:3]) - 0.101, {"max_linear_speed": 0.1}
    ),
    constraints.SpeedComponents: Case(
        lambda rig, q, v, _: abs(tool_twist(rig, q, v)[1]) - 0.0505, {"max_twist": (1, 0.05, 1, 1, 1, 1)}
    ),
    constraints.Workspace: Case(
        lambda rig, q, *_: FLOOR - 1e-4 - rig.arm.tool_pose(q)[2, 3], {"workspace": (-1, -1, FLOOR, 1, 1, 1)}
    ),
    constraints.Clearance: Case(
        lambda rig, q, *_: 0.0099 - rig.servo.collision.nearest(q).distance,
        obstacles=(Obstacle("shelf", Box([0.4, 0.6, 0.1]), spatial.pose([0.45, 0, FLOOR - 0.05])),),
    ),
}


@pytest.fixture(params=constraints.CONSTRAINTS)
def constraint(request):
    return request.param


def rig_for(constraint):
    case = CASES[constraint]
    arm, home = preset_arm("panda", **case.limits)
    return Rig(arm, home, CollisionModel(arm, case.obstacles), rate=100, **case.options)


def worst_excess(constraint, rig):
    accelerations = np.diff(rig.velocities, axis=0) / rig.dt
    return max(
        CASES[constraint].excess(rig, *state)
        for state in zip(rig.path[1:], rig.velocities[1:], accelerations, strict=False)
    )


def test_it_holds_by_slowing_along_the_line_and_says_so(constraint):
    rig = rig_for(constraint)
    start = rig.tool[:3, 3]
    rig.twist(TWIST, 1.2)
    assert worst_excess(constraint, rig) <= 0
    assert distance_from_line(rig.points, start, TWIST) < 5e-4
    assert np.linalg.norm(rig.points[-1] - start) > 0.1
    assert any(status.reasons.get(constraint.reason) for status in rig.statuses)


def test_it_holds_through_a_reversal_and_lets_the_arm_back_away(constraint):
    rig = rig_for(constraint)
    rig.twist(TWIST, 1.0)
    assert rig.twist(-TWIST, 0.7).speed_fraction > 0.3
    assert worst_excess(constraint, rig) <= 0


def test_it_holds_against_a_jog_too(constraint):
    rig = rig_for(constraint)
    rig.jog({"panda_joint1": 0.5, "panda_joint2": 1.0}, 1.0)
    assert worst_excess(constraint, rig) <= 0


def test_its_case_would_break_it_if_it_were_not_there(constraint, monkeypatch):
    monkeypatch.setattr(constraint, "applies", lambda _: False)
    rig = rig_for(constraint)
    rig.twist(TWIST, 1.2)
    assert worst_excess(constraint, rig) > 0


def test_outside_the_workspace_the_tool_may_come_back_and_is_not_pulled():
    rig = Rig(*preset_arm("ur5e"), workspace=(-1, -1, 0.8, 1, 1, 1))
    assert rig.twist([0, 0, -0.1, 0, 0, 0], 0.1).reasons == {"workspace": "least z"}
    assert np.abs(rig.velocities).max() < 1e-6
    assert rig.twist([0, 0, 0.1, 0, 0, 0], 0.2).state == "tracking"


class Floor(constraints.Constraint):
    """In plain Python. It repeats its row, so that the solver must make room for more."""

    reason = "floor"

    def rows(self, step):
        A, height = np.tile(-step.J[2], (40, 1)), self.arm.tool_pose(step.q)[2, 3]
        return Rows(A, step.approach_limits([height - FLOOR] * 40, A), lambda row: "the floor")


@pytest.mark.parametrize("in_table", [True, False])
def test_a_users_constraint_plugs_in_through_the_table_or_as_an_argument(in_table, monkeypatch):
    rig = Rig(*preset_arm("panda"), rate=100)
    if in_table:
        monkeypatch.setattr(diff_ik, "CONSTRAINTS", [*constraints.CONSTRAINTS, Floor])
    rig.servo = Servo(rig.arm, rig.servo.options, extra_constraints=[] if in_table else [Floor])
    assert str(rig.twist(TWIST, 2.0)) == "blocked: floor (the floor)"
    assert rig.tool[2, 3] == pytest.approx(FLOOR, abs=1e-4)


def test_each_method_works_with_no_other_called_before_it(constraint):
    rig = rig_for(constraint)
    q, v, J = rig.plant.q, np.full(7, 0.1), rig.arm.jacobian(rig.plant.q)
    step = Step(q, v, 0.01, 0.02, J, TWIST)
    made = [constraint(rig.arm, rig.servo.options, rig.servo.collision) for _ in range(2)]
    assert made[0].objection(step, v, q + 0.01) is None
    rows = made[1].rows(step)
    assert rows is None or rows.A.shape == (len(rows.upper), 7)
