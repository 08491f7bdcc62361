"""What the servo is doing, and every reason why."""

from dataclasses import dataclass
from enum import StrEnum


class State(StrEnum):
    """What the arm is doing. docs/servo.md says what to do about each."""

    WAITING = "waiting"  # for something that it needs before it can start
    IDLE = "idle"  # no command is in force
    TRACKING = "tracking"
    SLOWED = "slowed"  # by a limit, in the commanded direction
    BLOCKED = "blocked"  # by a limit; a command in another direction can still move it
    HALTED = "halted"  # by a pause or a fault in its inputs: ramping to rest, or at rest


class Reason(StrEnum):
    """Why it is not simply tracking. A `Constraint` may report any other text too."""

    NO_DESCRIPTION = "no_description"
    INVALID_DESCRIPTION = "invalid_description"
    NEW_DESCRIPTION = "new_description"
    NO_WORLD = "no_world"
    CLOCK_STOPPED = "clock_stopped"
    NO_JOINT_STATES = "no_joint_states"
    NO_SUBSCRIBER = "no_subscriber"
    STALE_JOINT_STATES = "stale_joint_states"
    IMPLAUSIBLE_JOINT_STATES = "implausible_joint_states"
    UNSTEADY_JOINT_STATES = "unsteady_joint_states"
    NOT_FOLLOWING = "not_following"
    CONTACT = "contact"
    NO_WRENCH = "no_wrench"
    STALE_WRENCH = "stale_wrench"
    FROZEN_WRENCH = "frozen_wrench"
    INVALID_WRENCH = "invalid_wrench"
    SATURATED_WRENCH = "saturated_wrench"
    COMMAND_TIMEOUT = "command_timeout"
    INVALID_COMMAND = "invalid_command"
    UNKNOWN_FRAME = "unknown_frame"
    STAMP_SKEW = "stamp_skew"
    OTHER_SENDER = "other_sender"
    SPEED_SCALE = "speed_scale"
    PAUSED = "paused"
    SHUTTING_DOWN = "shutting_down"
    NEW_CONTROLLER = "new_controller"
    SPEED_SLIDER = "speed_slider"
    SOLVER_FAILED = "solver_failed"
    UNSAFE_COMMAND = "unsafe_command"
    INTERNAL_ERROR = "internal_error"
    JOINT_POSITION = "joint_position"
    JOINT_VELOCITY = "joint_velocity"
    JOINT_ACCELERATION = "joint_acceleration"
    JOINT_TORQUE = "joint_torque"
    CARTESIAN_SPEED = "cartesian_speed"
    WORKSPACE = "workspace"
    COLLISION = "collision"
    SINGULARITY = "singularity"


@dataclass(frozen=True)
class Status:
    """`reasons` maps each active reason to the joints, the pair of bodies or the fault behind it."""

    state: State
    reasons: dict[str, str]
    speed_fraction: float = 0.0
    command_age: float = float("inf")
    joint_state_age: float = float("inf")

    def __str__(self) -> str:
        causes = [f"{reason} ({detail})" if detail else reason for reason, detail in self.reasons.items()]
        return f"{self.state}: {'; '.join(causes)}" if causes else str(self.state)
