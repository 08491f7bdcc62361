from .following.execution import Ending
from .kinematics.ik import IKOptions, IKResult, solve_ik
from .options import DiffIKOptions, ServoOptions
from .servo.output import JointCommand
from .servo.servo import Servo
from .solver.diff_ik import DiffIK
from .status import Reason, State, Status
from .touch.admittance import Compliance
from .touch.contact import ContactPolicy, approach_speed
from .touch.weighing import Weight, sag
from .trajectory import Trajectory

__all__ = [
    "Compliance",
    "ContactPolicy",
    "DiffIK",
    "DiffIKOptions",
    "Ending",
    "IKOptions",
    "IKResult",
    "JointCommand",
    "Reason",
    "Servo",
    "ServoOptions",
    "State",
    "Status",
    "Trajectory",
    "Weight",
    "approach_speed",
    "sag",
    "solve_ik",
]
