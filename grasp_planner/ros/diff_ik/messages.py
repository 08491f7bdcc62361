"""The servo's commands and status, as messages."""

from collections.abc import Sequence

from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from std_msgs.msg import Float64MultiArray, Header
from trajectory_msgs.msg import JointTrajectory

from grasp_planner.motion import JointCommand, Reason, Servo, State, Status
from grasp_planner.motion.servo.output import Waypoint
from grasp_planner.motion.servo.reflex import SENSOR_FAULTS
from grasp_planner.msg import ServoStatus
from grasp_planner.ros.convert.standard import time_message, wrench_message
from grasp_planner.ros.convert.touch import weight_message
from grasp_planner.ros.convert.trajectories import point_message

COMMAND_TYPES = {"velocity": Float64MultiArray, "position": Float64MultiArray, "trajectory": JointTrajectory}
_ERRORS = {
    Reason.IMPLAUSIBLE_JOINT_STATES,
    Reason.INVALID_DESCRIPTION,
    Reason.STALE_JOINT_STATES,
    Reason.NOT_FOLLOWING,
    Reason.SOLVER_FAILED,
    Reason.UNSAFE_COMMAND,
    Reason.INTERNAL_ERROR,
    *SENSOR_FAULTS,
}


def command_messages(
    servo: Servo, command: JointCommand, stamp: float, parts: Sequence[Sequence[int]]
) -> list[Float64MultiArray] | list[JointTrajectory]:
    """One for each controller. `parts` has the indices of each one's joints."""
    if servo.options.output != "trajectory":
        numbers = (command.velocity if servo.options.output == "velocity" else command.position).tolist()
        return [Float64MultiArray(data=[numbers[joint] for joint in part]) for part in parts]
    waypoints, names = servo.waypoints(command), servo.arm.joint_names
    return [
        waypoints_message(
            [Waypoint(t, q[part], v[part]) for t, q, v in waypoints], [names[i] for i in part], stamp
        )
        for part in map(list, parts)
    ]


def waypoints_message(waypoints: list[Waypoint], names: Sequence[str], stamp: float) -> JointTrajectory:
    """Times count from `stamp` if the first is negative. Else the stamp is zero: from when this arrives."""
    start = min(waypoints[0].time, 0.0)
    points = [point_message(time - start, q, v) for time, q, v in waypoints]
    header = Header(stamp=time_message(max(stamp + start, 0.0) if start else 0.0))
    return JointTrajectory(header=header, joint_names=names, points=points)


def status_message(status: Status, stamp: Time, servo: Servo | None, speed_scale: float) -> ServoStatus:
    message = ServoStatus(
        header=Header(stamp=stamp),
        state=str(status.state),
        reasons=[str(reason) for reason in status.reasons],
        details=list(status.reasons.values()),
        speed_fraction=float(status.speed_fraction),
        command_age=status.command_age,
        joint_state_age=status.joint_state_age,
        obstacle_count=len(servo.collision.world.obstacles) if servo and servo.collision else 0,
        speed_scale=speed_scale,
    )
    if servo and (touch := servo.touch).is_present:
        message.least_force = touch.least_force
        message.wrench = [] if (wrench := touch.wrench) is None else [wrench_message(wrench)]
        message.weight = [] if (weight := touch.weight) is None else [weight_message(weight)]
    return message


def diagnostics_message(status: Status, warnings: tuple[str, ...], name: str, stamp: Time) -> DiagnosticArray:
    if status.reasons.keys() & _ERRORS:
        level = DiagnosticStatus.ERROR
    elif warnings or status.state in (State.WAITING, State.BLOCKED, State.HALTED):
        level = DiagnosticStatus.WARN
    else:
        level = DiagnosticStatus.OK
    values = [
        KeyValue(key="speed fraction", value=f"{status.speed_fraction:.2f}"),
        KeyValue(key="command age (s)", value=f"{status.command_age:.3f}"),
        KeyValue(key="joint state age (s)", value=f"{status.joint_state_age:.3f}"),
        *(KeyValue(key="warning", value=warning) for warning in warnings),
    ]
    summary = DiagnosticStatus(level=level, name=name, message=str(status), values=values)
    return DiagnosticArray(header=Header(stamp=stamp), status=[summary])
