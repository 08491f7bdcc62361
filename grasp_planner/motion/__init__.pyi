from .kinematics.ik import IKOptions, IKResult, solve_ik
from .options import DiffIKOptions, ServoOptions
from .servo.output import JointCommand
from .servo.servo import Servo
from .solver.diff_ik import DiffIK
from .status import Reason, State, Status
from .trajectory import Trajectory

__all__ = [
    "DiffIK",
    "DiffIKOptions",
    "IKOptions",
    "IKResult",
    "JointCommand",
    "Reason",
    "Servo",
    "ServoOptions",
    "State",
    "Status",
    "Trajectory",
    "solve_ik",
]
