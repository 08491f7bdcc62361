"""Streams of compliant commands, each until a condition holds."""

import dataclasses
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from grasp_planner import spatial
from grasp_planner.motion.touch.admittance import Compliance
from grasp_planner.pick_place.execution.motion import stop_for
from grasp_planner.pick_place.execution.ports import ArmPort
from grasp_planner.pick_place.outcome import Outcome, Stop
from grasp_planner.pick_place.plan import Drag, Follow
from grasp_planner.robot import Arm
from grasp_planner.spatial import Array

_DRAG_SPEED = 0.02  # m/s
_RAMP = 0.2  # s in which a drag reaches that
_PRESSING_TIME = 1.0  # s, at most, to reach its force


class Felt(NamedTuple):
    """One reading, at the point and in the axes of a `Stream`."""

    time: float  # s since the stream began
    X_WG: Array
    position: Array
    force: Array  # that the tool applies


class Stream:
    """At the point P of the hand, in the axes F. `stiffness` is as in `Compliance`."""

    def __init__(
        self, port: ArmPort, arm: Arm, step: Follow, p_GP: Array, R_WF: Array, stiffness: ArrayLike = ()
    ) -> None:
        self._port, self._arm, self._step, self._p_GP, self._R_WF = port, arm, step, p_GP, R_WF
        self._start, self._stiffness = port.read().time, stiffness
        self._past: deque[Felt] = deque(maxlen=1000)

    def feel(self) -> Felt:
        """Raises `Stop` with no working sensor."""
        if (reading := self._port.read()).wrench is None:
            raise Stop(Outcome.SENSOR_UNAVAILABLE, f"the force sensor failed during {self._step.phase}")
        X_WG = self._arm.tool_pose(reading.q)
        position = spatial.transform_points(X_WG, self._p_GP) @ self._R_WF
        return Felt(reading.time - self._start, X_WG, position, -reading.wrench[:3] @ self._R_WF)

    def run(
        self, command: Callable[[Felt], dict[str, Any]], until: Callable[[Felt], Any], timeout: float
    ) -> Felt:
        """`command` gives fields of `Compliance`. Returns the last reading, also after `timeout`, in s."""
        contact, self._start = self._step.contact, self._port.read().time
        fixed: dict[str, Any] = {"p_TP": self._p_GP, "R_BF": self._R_WF, "may_touch": contact.may_touch}
        fixed["stiffness"] = self._stiffness
        self._past.clear()
        while (felt := self.feel()).time < timeout:
            self._past.append(felt)
            if until(felt):
                break
            compliance = Compliance(
                max_force=contact.max_force or Compliance.max_force, **fixed, **command(felt)
            )
            if end := self._port.comply(self._step, compliance):
                self._port.halt()
                raise stop_for(end, self._step.phase)
        return felt

    def travel(self, duration: float) -> Array:
        """Over that many of the last seconds. It is infinite until the stream has run so long."""
        now = self._past[-1]
        then = next((felt for felt in reversed(self._past) if felt.time <= now.time - duration), None)
        return now.position - then.position if then else np.full(3, np.inf)


def drag(port: ArmPort, arm: Arm, step: Follow, how: Drag) -> None:
    """The hand touches the object's top already. Raises `Stop`."""
    step = dataclasses.replace(step, contact=dataclasses.replace(step.contact, may_touch=how.passed))
    stream, distance = Stream(port, arm, step, np.zeros(3), np.eye(3)), float(np.linalg.norm(how.travel))
    pressing = {"axes": ("z",), "wrench": [0, 0, -how.force, 0, 0, 0]}
    start = stream.run(lambda _: pressing, lambda felt: -felt.force[2] > 0.8 * how.force, _PRESSING_TIME)

    def sliding(felt: Felt) -> dict[str, Any]:
        speed = _DRAG_SPEED * min(felt.time / _RAMP, 1.0)
        return pressing | {"twist": [*speed * how.travel / distance, 0, 0, 0]}

    def has_arrived(felt: Felt) -> bool:
        return bool((felt.position - start.position) @ how.travel >= distance**2)

    stream.run(sliding, has_arrived, _RAMP + 2 * distance / _DRAG_SPEED)
    port.halt()
