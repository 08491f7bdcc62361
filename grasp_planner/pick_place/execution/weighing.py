"""Weighs the object as it is lifted, and grips for the load that it finds."""

import dataclasses

import numpy as np

from grasp_planner import spatial
from grasp_planner.mechanics.load import GRAVITY
from grasp_planner.motion.touch.weighing import Weight
from grasp_planner.pick_place.execution.holding import Holding
from grasp_planner.pick_place.execution.motion import Diverged, Pause
from grasp_planner.pick_place.execution.ports import ArmPort, ArmReading
from grasp_planner.pick_place.outcome import Outcome
from grasp_planner.pick_place.plan import Grip
from grasp_planner.pick_place.routes.grip_force import resting_wrench
from grasp_planner.robot import Arm
from grasp_planner.spatial import Array
from grasp_planner.world import Body

_NEAR_SLIP = 0.6  # of the grip's force: a load that needs more makes the hand squeeze at once
_AS_PLANNED = 1.25  # times the load that was planned for, which the safety factor covers
_REFINING = 0.4  # s from the first weight to the one that is declared
_AT_REST = 0.25  # s
_FINE_SENSOR = 3.0  # N of `least_force`, up to which one reading's moment can be believed


class Heavier(Diverged):
    """The load needs another plan. If the grasp `is_slipping`, the weight is only a lower bound."""

    def __init__(self, held: Body, is_slipping: bool) -> None:
        mass, at_least = held.holding.mass, "at least " if is_slipping else ""
        super().__init__(Outcome.NO_GRASP, f"it weighs {at_least}{mass:.3g} kg")
        self.held, self.is_slipping = held, is_slipping


class Weighing:
    """Of one grip. `planned_force` is the most that its carry should need, in N on each pad."""

    def __init__(
        self, port: ArmPort, arm: Arm, holding: Holding, grip: Grip, planned_force: float, grip_limit: float
    ) -> None:
        self._port, self._arm, self._holding, self._grip = port, arm, holding, grip
        self._planned_force, self._grip_limit = planned_force, grip_limit
        self._since: float | None = None
        self._is_declared = False
        self.mass = 0.0

    def watch(self) -> Pause | None:
        """Call it each period of the carry. Raises `Heavier`."""
        if self._is_declared or (held := self._holding.held) is None:
            return None
        if (reading := self._port.read()).weight is None:
            is_near_slip = held.holding.grip_force < self._grip_limit and self._is_near_slip(held, reading)
            return (lambda: self._holding.squeeze(self._grip_limit)) if is_near_slip else None
        if self._since is None:
            self._since = reading.time
            self._suit_the_grip(self._as_weighed(held, reading.weight))
        elif reading.time > self._since + _REFINING:
            self.declare()
        return None

    def settle(self, wait: Pause) -> None:
        """After a lift that ends the plan. A weight taken wholly in motion errs with the arm's lag."""
        until = self._port.read().time + _AT_REST
        while not self._is_declared and (reading := self._port.read()).weight and reading.time < until:
            wait()

    def declare(self) -> None:
        """End the weighing, and tell the world and the arm."""
        if self._is_declared or (held := self._holding.held) is None:
            return
        self._is_declared = True
        if weight := self._port.read().weight:
            self._holding.update(held := self._as_weighed(held, weight))
            self._port.set_payload(weight.mass, weight.p_TC)
        else:
            self._port.set_payload(held.holding.mass, spatial.transform_points(held.X_WO, held.holding.p_OM))

    def _is_near_slip(self, held: Body, reading: ArmReading) -> bool:
        """By the wrench as it is now, since a heavy object is lost before it has been weighed."""
        if reading.wrench is None or reading.wrench[2] > -reading.least_force:
            return False
        hold, X_OG = held.holding, spatial.invert(held.X_WO)
        of_weight = [0, 0, 1, 1, 1, 0] if reading.least_force <= _FINE_SENSOR else [0, 0, 1, 0, 0, 0]
        R_OW = X_OG[:3, :3] @ self._arm.tool_pose(reading.q)[:3, :3].T
        needed = hold.required_force([spatial.reexpress(R_OW, reading.wrench * of_weight)], X_OG[:3, 3])
        return needed > max(_NEAR_SLIP * hold.grip_force, _AS_PLANNED**2 * self._planned_force)

    def _as_weighed(self, held: Body, weight: Weight) -> Body:
        """What was told stands where the sensor cannot tell it from what it found."""
        told, self.mass = self._grip.held.holding, weight.mass
        up = told.X_WO_picked[2, :3]
        shift = spatial.transform_points(spatial.invert(held.X_WO), weight.p_TC) - told.p_OM
        shift -= (shift @ up) * up
        p_OM = told.p_OM + shift * (np.linalg.norm(shift) > weight.center_error)
        mass = (
            told.mass
            if abs(weight.mass - told.mass) < weight.mass_error
            else max(weight.mass, weight.mass_error)
        )
        return dataclasses.replace(held, hold=dataclasses.replace(held.holding, mass=mass, p_OM=p_OM))

    def _suit_the_grip(self, held: Body) -> None:
        """The carry's timing stands if the hand can squeeze as much harder as the load is greater."""
        self._holding.update(held)
        hold, planned = held.holding, self._grip.held.holding
        needed = _at_rest(held, hold.p_OM)
        ratio = max(needed / _at_rest(self._grip.held, planned.p_OM), hold.mass / planned.mass)
        if ratio <= _AS_PLANNED:
            return
        force = self._holding.safety_factor * ratio * self._planned_force
        if hold.grip_force < min(force, self._grip_limit):
            self._holding.squeeze(min(force, self._grip_limit), wait=False)
        is_heavy = hold.mass > max(_AS_PLANNED * planned.mass, self._arm.limits.rated_payload / 4)
        if force > _AS_PLANNED * self._grip_limit or is_heavy or self._arm.overload(hold.mass):
            raise Heavier(held, is_slipping=needed > _NEAR_SLIP * hold.grip_force)


def _at_rest(held: Body, p_OM: Array) -> float:
    """N on each pad, to hold it as it lay."""
    hold = held.holding
    weight = resting_wrench(hold.mass, hold.X_WO_picked[:3, :3])
    return max(hold.required_force([weight], p_OM), 1e-3 * abs(GRAVITY[2]))
