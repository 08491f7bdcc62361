"""The PickPlace action's messages, and the requests that a pick makes of the scorer."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from grasp_planner import spatial
from grasp_planner.action import PickPlace
from grasp_planner.errors import InputError
from grasp_planner.geometry import Obstacle
from grasp_planner.mechanics import Candidate, Load
from grasp_planner.msg import ContactCandidate
from grasp_planner.pick_place import PickGoal, PickPlan, PickResult, Progress
from grasp_planner.robot.collision import MAX_OBSTACLES
from grasp_planner.ros.convert.contacts import contact_to_message, load_to_message
from grasp_planner.ros.convert.shapes import placed_from_message, placed_message
from grasp_planner.ros.convert.standard import stamped_pose_message, vector_from_message
from grasp_planner.ros.frames import Frames
from grasp_planner.srv import ScoreGrasps


def goal_from_message(
    message: PickPlace.Goal, frames: Frames, base_frame: str, standing: Sequence[Obstacle]
) -> PickGoal:
    if len(message.obstacles) + len(standing) >= MAX_OBSTACLES:
        raise InputError(f"there must be fewer than {MAX_OBSTACLES} obstacles")
    target = placed_from_message(message.object, frames, base_frame, "the object")
    obstacles = {obstacle.name: obstacle for obstacle in standing}
    for index, placed in enumerate(message.obstacles):
        obstacle = placed_from_message(placed, frames, base_frame, f"obstacle {index}")
        name = f"{obstacle.name} ({index})" if obstacle.name in obstacles else obstacle.name
        obstacles[name] = dataclasses.replace(obstacle, name=name)
    centers = [vector_from_message(point, "center_of_mass") for point in message.center_of_mass]
    return PickGoal(
        shape=target.shape,
        mass=message.mass,
        X_WO=target.X_WO,
        X_WO_placed=frames.resolve(base_frame, message.place_pose, "place_pose"),
        allow_turn=message.allow_turn,
        obstacles=list(obstacles.values()),
        friction=message.friction or None,
        max_grip_force=message.max_grip_force or None,
        center_of_mass=centers[0] if centers else None,
    )


def goal_message(goal: PickGoal, name: str, base_frame: str) -> PickPlace.Goal:
    """For an object that has a TF frame of its name, and its centre of mass at its centroid."""
    return PickPlace.Goal(
        object=placed_message(Obstacle(name, goal.shape, goal.X_WO), base_frame),
        object_frame=name,
        place_pose=stamped_pose_message(goal.X_WO_placed, base_frame),
        allow_turn=goal.allow_turn,
        mass=float(goal.mass),
        friction=float(goal.friction or 0),
        max_grip_force=float(goal.max_grip_force or 0),
        obstacles=[placed_message(obstacle, base_frame) for obstacle in goal.obstacles],
    )


def feedback_message(progress: Progress, base_frame: str) -> PickPlace.Feedback:
    return PickPlace.Feedback(
        phase=progress.phase,
        attempt=progress.attempt,
        progress=float(progress.share),
        **_grasp_fields(progress.plan, base_frame),
    )


def result_message(result: PickResult, base_frame: str) -> PickPlace.Result:
    return PickPlace.Result(
        error_code=getattr(PickPlace.Result, result.outcome.name),
        message=result.message,
        attempts=result.attempts,
        holding=result.holding,
        **_grasp_fields(result.plan, base_frame),
    )


def score_request(candidates: Sequence[Candidate], load: Load, max_force: float) -> ScoreGrasps.Request:
    request = ScoreGrasps.Request(
        object_pose=stamped_pose_message(spatial.pose(rotation=load.R_WO), ""),
        candidates=[
            ContactCandidate(id=c.id, contacts=[contact_to_message(contact) for contact in c.contacts])
            for c in candidates
        ],
        load=load_to_message(load),
    )
    request.settings.max_normal_force = float(max_force)
    return request


def _grasp_fields(plan: PickPlan | None, base_frame: str) -> dict[str, Any]:
    if plan is None:
        return {}
    return {
        "grasp_pose": stamped_pose_message(plan.X_WG, base_frame),
        "required_force": float(plan.required_force),
        "grip_force": float(plan.grip_force),
    }
