"""What a healthy driver does to joint states and commands, for trying a cell against it."""

from collections import deque
from dataclasses import dataclass

import numpy as np
from sensor_msgs.msg import JointState

from grasp_planner.options import Options, option
from grasp_planner.sim.force_sensor import FAULTS


@dataclass(frozen=True, kw_only=True)
class FlawOptions(Options):
    joint_noise: float = option(0.0, "Standard deviation of the arm's readings.", unit="rad", low=0, high=1)
    joint_lag: float = option(
        0.0, "How old the readings are. Their stamps do not tell.", unit="s", low=0, high=5
    )
    joint_loss: float = option(0.0, "The share of joint states that is never sent.", low=0, high=1)
    speed_slider: float = option(1.0, "The share of a commanded velocity that the arm takes.", low=0, high=1)


@dataclass(frozen=True, kw_only=True)
class SensorFaultOptions(Options):
    sensor_fault: str = option(
        "none", "Breaks the force sensor. It may be set at any time.", choices=("none", *FAULTS)
    )


class FlawedReports:
    def __init__(self, options: FlawOptions, arm_joints: int, rate: float, seed: int) -> None:
        self._options, self._arm_joints, self._rng = options, arm_joints, np.random.default_rng(seed)
        self._recent: deque[JointState] = deque(maxlen=round(options.joint_lag * rate) + 1)

    def spoil(self, true: JointState) -> JointState | None:
        """What to publish in place of `true`, which has the arm's joints first. Call it at the rate."""
        self._recent.append(true)
        if self._rng.random() < self._options.joint_loss:
            return None
        late = self._recent[0]
        late.header.stamp = true.header.stamp
        if self._options.joint_noise:
            noise = self._rng.normal(0, self._options.joint_noise, self._arm_joints)
            positions = np.array(late.position)
            positions[: self._arm_joints] += noise
            rates = {"velocity": late.velocity, "effort": late.effort}
            return JointState(header=late.header, name=late.name, position=positions.tolist(), **rates)
        return late
