"""The actions' feedback and results. Each takes those of the fields that it has."""

from typing import Any

from geometry_msgs.msg import PointStamped
from std_msgs.msg import Header

from grasp_planner.msg import PlanStep
from grasp_planner.pick_place import Follow, PickResult, Plan, Progress
from grasp_planner.pick_place.clearing.goal import ClearResult
from grasp_planner.pick_place.plan import Step
from grasp_planner.robot import RobotPreset
from grasp_planner.ros.convert.standard import point_message, stamped_pose_message
from grasp_planner.ros.convert.trajectories import trajectory_message


def feedback_message(kind: Any, progress: Progress, robot: RobotPreset) -> Any:
    fields = {"phase": progress.phase, "attempt": progress.attempt, "progress": float(progress.share)}
    return _filled(kind.Feedback, fields | _plan_fields(progress.plan, robot))


def result_message(kind: Any, result: PickResult | ClearResult, robot: RobotPreset) -> Any:
    fields = {
        "error_code": getattr(kind.Result, result.outcome.name),
        "message": result.message,
        "attempts": result.attempts,
        "holding": result.holding,
    }
    if isinstance(result, ClearResult):
        header = Header(frame_id=robot.base_frame)
        left = [PointStamped(header=header, point=point_message(each.position)) for each in result.left]
        return kind.Result(
            cleared=result.cleared, left=left, reasons=[each.reason for each in result.left], **fields
        )
    fields["measured_mass"] = float(result.measured_mass)
    fields["plan"] = (
        [each for step in result.plan.steps for each in _phases(step, robot)] if result.plan else []
    )
    return _filled(kind.Result, fields | _plan_fields(result.plan, robot))


def _phases(step: Step, robot: RobotPreset) -> list[PlanStep]:
    if not isinstance(step, Follow):
        return [PlanStep(phase=step.phase)]
    return [
        PlanStep(
            phase=part.phase,
            trajectory=trajectory_message(step.trajectory, robot.joints, part.start, part.end),
        )
        for part in step.parts
    ]


def _plan_fields(plan: Plan | None, robot: RobotPreset) -> dict[str, Any]:
    if plan is None:
        return {}
    poses = {"grasp_pose": plan.X_WG, "place_pose": plan.X_WO_placed}
    return {
        **{name: stamped_pose_message(X, robot.base_frame) for name, X in poses.items() if X is not None},
        "required_force": float(plan.required_force),
        "grip_force": float(plan.grip_force),
        "tilt": float(plan.tilt),
        "drop_height": float(plan.landing.height) if plan.landing else 0.0,
    }


def _filled(message_type: Any, fields: dict[str, Any]) -> Any:
    own = message_type.get_fields_and_field_types()
    return message_type(**{name: value for name, value in fields.items() if name in own})
