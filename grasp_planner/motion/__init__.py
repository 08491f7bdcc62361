"""Moving an arm. Names load on first use, so that the watchdog runs without the solver's libraries."""

from typing import TYPE_CHECKING

from grasp_planner import lazy

if TYPE_CHECKING:
    from grasp_planner.motion.kinematics.ik import IKOptions, IKResult, solve_ik
    from grasp_planner.motion.options import DiffIKOptions, ServoOptions
    from grasp_planner.motion.servo.output import JointCommand
    from grasp_planner.motion.servo.servo import Servo
    from grasp_planner.motion.solver.diff_ik import DiffIK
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
    **{
        "solver.diff_ik": ("DiffIK",),
        "kinematics.ik": ("IKOptions", "IKResult", "solve_ik"),
        "servo.output": ("JointCommand",),
        "servo.servo": ("Servo",),
    },
    options=("DiffIKOptions", "ServoOptions"),
    status=("Reason", "State", "Status"),
    trajectory=("Trajectory",),
)
