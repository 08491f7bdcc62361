"""What can be set on a move, a pick and a place."""

import math
from dataclasses import dataclass

from grasp_planner.motion.move import MoveLimits
from grasp_planner.options import option
from grasp_planner.robot.hands import HandOptions


@dataclass(frozen=True, kw_only=True)
class PickOptions(HandOptions, MoveLimits):
    seed: int = option(0, "Seeds the search for grasps.", low=0, high=2**31)
    max_attempts: int = option(3, "Grasps to try, when one is missed or dropped.", low=1, high=100)
    motion: str = option(
        "planned",
        "`straight` stops at each keyframe, and never goes round an obstacle or grasps from the side.",
        choices=("planned", "straight"),
    )
    full_speed: bool = option(
        False, "Ignore the tool's default speed and acceleration limits, and blend keyframes widely."
    )
    max_tilt: float = option(
        math.inf,
        "How far a held object may tip, unless the ends need more. Unset: near upright if it can.",
        unit="rad",
        low=0.02,
    )
    approach_angle: float = option(
        1.0,
        "How far from straight down to approach. At its default, the sides are tried last.",
        unit="rad",
        low=0.01,
        high=3.14,
    )
    approach_distance: float = option(
        0.08, "From the pre-grasp pose to the grasp.", unit="m", above=0, high=1
    )
    lift_height: float = option(
        0.1, "Of the lift after a grip, and of the descent to a place.", unit="m", above=0, high=2
    )
    release_height: float = option(
        0.001, "Above the place pose, at which to release with no force sensor.", unit="m", low=0, high=1
    )
    max_drop: float = option(
        0.01, "From the place pose down to a known surface. More is a drop.", unit="m", low=0, high=10
    )
    touch_force: float = option(
        30.0, "The most that a touch may press. It sets the speed of one.", unit="N", low=5, high=500
    )
    touch_distance: float = option(
        0.0065,
        "How far from its told height a surface may be, for a set-down.",
        unit="m",
        low=0.001,
        high=0.2,
    )
    brush_force: float = option(
        0.0,
        "By how much more than usual the hand may press on things, in an approach and a lift.",
        unit="N",
        low=0,
        high=500,
    )
    support_friction: float = option(
        0.4, "Between an object and what it lies on, for a push.", above=0, high=10
    )
    clearance: float = option(
        0.01, "Kept from obstacles, away from the pick and place.", unit="m", low=0, high=1
    )
    safety_factor: float = option(2.5, "Grip force over the required force.", low=1, high=100)
    center_of_mass_error: float = option(
        0.02, "The grip also holds with the centre of mass this far off.", unit="m", low=0, high=1
    )
    slow_for_grasp: bool = option(True, "Slow the carry when the gripper cannot supply that force.")
    blocked_timeout: float = option(1.5, "The longest that the arm may make no headway.", unit="s", above=0)
