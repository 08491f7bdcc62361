"""Applies a request to diff_ik's obstacles."""

from grasp_planner.errors import InputError, unknown_name
from grasp_planner.motion import Servo
from grasp_planner.robot.collision import MAX_OBSTACLES
from grasp_planner.ros.convert.shapes import placed_from_message
from grasp_planner.ros.frames import Frames
from grasp_planner.srv import UpdateObstacles


def update_obstacles(servo: Servo | None, frames: Frames, request: UpdateObstacles.Request) -> None:
    """Everything is checked before anything is changed."""
    if servo is None:
        raise InputError("not ready: there is no robot description yet")
    if servo.collision is None:
        raise InputError("avoid_collisions is off, so obstacles would be ignored")
    if len(request.add) > MAX_OBSTACLES or not all(shape.name for shape in request.add):
        raise InputError(f"add at most {MAX_OBSTACLES} obstacles, each with a name")
    present, removed = servo.collision.obstacles, set(request.remove)
    for name in removed - present.keys():
        raise unknown_name("obstacle", name, present)
    kept = [] if request.clear else [obstacle for name, obstacle in present.items() if name not in removed]
    added = [placed_from_message(shape, frames, servo.arm.base_frame, "obstacle") for shape in request.add]
    servo.collision.set_obstacles(kept + added)
