"""What the wrench means for the motion in force: go on, stop, or stop and back off."""

import math
from typing import NamedTuple

from grasp_planner.motion.following.execution import Ending, Execution
from grasp_planner.motion.status import Reason
from grasp_planner.motion.touch.contact import ContactPolicy
from grasp_planner.motion.touch.sense import Touch

SENSOR_FAULTS = {
    Reason.NO_WRENCH: "this motion needs touch, and no wrench has been heard",
    Reason.STALE_WRENCH: "the wrench has stopped arriving",
    Reason.FROZEN_WRENCH: "the wrench does not change",
    Reason.INVALID_WRENCH: "the wrench is not a number",
    Reason.SATURATED_WRENCH: "the force sensor is at the end of its range",
}


class Alarm(NamedTuple):
    """Why a motion must stop."""

    ending: Ending
    reason: Reason
    detail: str

    @property
    def backs_off(self) -> bool:
        """Whether the arm may be pressing on something."""
        return self.reason in (Reason.CONTACT, Reason.SATURATED_WRENCH)

    def end(self, execution: Execution, touch: Touch) -> None:
        """Stop a trajectory for this. One that is stopping already keeps its cause, but backs off."""
        if execution.ending is None:
            execution.stop(f"{self.reason} ({self.detail})", self.ending)
            execution.wrench = touch.wrench
            execution.reason = self.reason if self.ending is Ending.SENSOR_FAULT else None
        execution.must_back_off |= self.backs_off and execution.ending is not Ending.ARRIVED


def sensor_fault(touch: Touch, policy: ContactPolicy) -> Alarm | None:
    """If a motion with that policy relies on a wrench that cannot be had."""
    fault = touch.fault
    if policy.needs_wrench and not fault:
        fault = Reason.FROZEN_WRENCH if touch.is_blank else None
        fault = fault if touch.is_present else Reason.NO_WRENCH
    if fault and (policy.needs_wrench or (policy.max_force or touch.contact_force) < math.inf):
        return Alarm(Ending.SENSOR_FAULT, fault, SENSOR_FAULTS[fault])
    return None


def alarm(touch: Touch, policy: ContactPolicy, force: float, is_due: bool) -> Alarm | None:
    """For a contact `force` in N. `is_due` says that the policy's `stop_at` and `pressing` count."""
    if (touch.fault or policy.needs_wrench) and (fault := sensor_fault(touch, policy)):
        return fault
    if is_due and force >= (policy.stop_at or math.inf):
        return Alarm(Ending.TOUCHED, Reason.CONTACT, f"{force:.1f} N")
    if force > (limit := (policy.max_force or touch.contact_force) + policy.pressing * is_due):
        return Alarm(Ending.CONTACT, Reason.CONTACT, f"{force:.0f} N, and the limit is {limit:g} N")
    return None
