"""What can be set on the solver and on the servo around it."""

import dataclasses
import math
from dataclasses import dataclass

from grasp_planner.errors import InputError
from grasp_planner.options import Options, option
from grasp_planner.robot.wrench_source import WrenchSource

AXES = ("x", "y", "z", "rx", "ry", "rz")


@dataclass(frozen=True, kw_only=True)
class DiffIKOptions(Options):
    """Of one step. A value out of range raises `InputError`."""

    method: str = option(
        "qp", "How a twist becomes joint velocities.", choices=("qp", "pseudo_inverse", "damped")
    )
    axes: tuple[str, ...] = option(AXES, "The base's axes to track. The others are left free.", choices=AXES)
    damping: float = option(0.05, "λ of the `damped` method.", above=0, high=100)
    centering: float = option(
        0.3, "Null-space speed toward mid-range, as a fraction of the task's joint speed.", low=0, high=1
    )
    joint_margin: float = option(0.005, "How far short of its limits a joint stops.", unit="rad", low=0)
    singularity_margin: float = option(
        0.01, "The least singular value at which motion toward a singularity stops.", low=0, high=1
    )
    limit_torque: bool = option(True, "Keep torques within their limits, where the URDF has inertias.")
    max_linear_speed: float = option(1.0, "Limit on the tool's speed.", unit="m/s", above=0, high=math.inf)
    max_angular_speed: float = option(
        3.0, "Limit on the tool's turning.", unit="rad/s", above=0, high=math.inf
    )
    full_speed: bool = option(False, "On a trajectory, lift each of those two limits that is at its default.")
    max_twist: tuple[float, ...] = option(
        (), "Limits on the twist's six components, in the base's axes.", unit="m/s, rad/s", above=0, length=6
    )
    workspace: tuple[float, ...] = option(
        (), "A box for the tool point in the base frame: least x, y, z, then greatest.", unit="m", length=6
    )
    clearance: float = option(0.01, "Distance kept from obstacles.", unit="m", low=0, high=10)
    self_clearance: float = option(
        0.005, "Distance kept between the robot's links.", unit="m", low=0, high=10
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.axes:
            raise InputError(f"axes: name at least one of {', '.join(AXES)}")
        if any(low >= high for low, high in zip(self.workspace[:3], self.workspace[3:], strict=True)):
            raise InputError("workspace: the least x, y and z come first, each below its greatest")

    def on_trajectories(self) -> "DiffIKOptions":
        """As they apply to a trajectory."""
        lifted = (name for name in ("max_linear_speed", "max_angular_speed") if self.full_speed)
        usual = {name: math.inf for name in lifted if getattr(self, name) == getattr(DiffIKOptions, name)}
        return dataclasses.replace(self, **usual) if usual else self  # type: ignore[arg-type]


@dataclass(frozen=True, kw_only=True)
class ServoOptions(WrenchSource, DiffIKOptions):
    """Those of a step, and of the commands, time-outs, feedback and touch around it."""

    output: str = option(
        "velocity", "What the controller takes.", choices=("velocity", "position", "trajectory")
    )
    rate: float = option(250.0, "How often commands are sent.", unit="Hz", low=10, high=2000)
    command_timeout: float = option(
        0.1, "How long a command lasts after it arrives.", unit="s", above=0, high=60
    )
    joint_state_timeout: float = option(
        0.2, "How long a joint may go unreported.", unit="s", above=0, high=60
    )
    max_stamp_skew: float = option(0.5, "How far a command's stamp may be from now.", unit="s", above=0)
    max_lag: float = option(
        0.1, "How late the arm may report following a command.", unit="s", above=0, high=2
    )
    max_tracking_error: float = option(
        0.02,
        "How far position commands may lead a joint, beyond that lag, before they slow.",
        unit="rad",
        above=0,
    )
    pose_gain: float = option(
        4.0, "Speed toward a pose target for each unit of error.", unit="1/s", above=0, high=50
    )
    pose_linear_speed: float = option(0.25, "Top speed toward a pose target.", unit="m/s", above=0)
    pose_angular_speed: float = option(1.0, "Top turning speed toward a pose target.", unit="rad/s", above=0)
    contact_force: float | None = option(
        None,
        "Contact above it stops the arm. Empty: 10, or 25 from currents.",
        unit="N",
        above=0,
        high=math.inf,
    )
    max_unknown_load: float = option(
        3.0,
        "The undeclared mass that may be lifted without counting as contact.",
        unit="kg",
        low=0,
        high=1000,
    )
    wrench_timeout: float = option(
        0.1, "How long the wrench may be missing or unchanged.", unit="s", above=0, high=60
    )
