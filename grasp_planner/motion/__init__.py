"""Moving an arm. Names load on first use, so that the watchdog runs without the solver's libraries."""

from typing import TYPE_CHECKING

from grasp_planner import lazy

if TYPE_CHECKING:
    from grasp_planner.motion.diff_ik import DiffIK
    from grasp_planner.motion.ik import IKOptions, IKResult, solve_ik
    from grasp_planner.motion.options import DiffIKOptions, ServoOptions
    from grasp_planner.motion.output import JointCommand
    from grasp_planner.motion.servo import Servo
    from grasp_planner.motion.status import Reason, State, Status
    from grasp_planner.motion.trajectory import Trajectory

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

__getattr__ = lazy.exports(
    __name__,
    diff_ik=("DiffIK",),
    ik=("IKOptions", "IKResult", "solve_ik"),
    options=("DiffIKOptions", "ServoOptions"),
    output=("JointCommand",),
    servo=("Servo",),
    status=("Reason", "State", "Status"),
    trajectory=("Trajectory",),
)
