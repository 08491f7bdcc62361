"""The actions' goals, from their messages. A field left at zero or empty takes the default."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import JointState

from grasp_planner import action, spatial
from grasp_planner.errors import InputError, unknown_name
from grasp_planner.geometry import Obstacle
from grasp_planner.grasping import HandPose
from grasp_planner.grasping.evaluation import GivenGrasp
from grasp_planner.mechanics import Candidate
from grasp_planner.msg import StraightMove
from grasp_planner.pick_place import (
    CloseHand,
    MoveTo,
    OpenHand,
    PalletPattern,
    Pick,
    PickGoal,
    Place,
    Straight,
)
from grasp_planner.pick_place.clearing.goal import ClearBin
from grasp_planner.ros.convert.contacts import contact_from_message
from grasp_planner.ros.convert.grasps import hand_poses, object_from_message
from grasp_planner.ros.convert.shapes import (
    has_shape,
    obstacles_from_messages,
    placed_from_message,
    placed_message,
)
from grasp_planner.ros.convert.standard import pose_from_message, stamped_pose_message, vector_from_message
from grasp_planner.ros.runtime.frames import Frames
from grasp_planner.spatial import Array
from grasp_planner.world import Body, World

_SETTINGS = ("speed", "clearance", "safety_factor", "max_force")
_CLEARING_NUMBERS = ("max_picks", "mass", "friction", "max_grip_force", *_SETTINGS)


@dataclass(frozen=True)
class GoalReader:
    """Each method raises `InputError`, which names the field."""

    frames: Frames
    base_frame: str
    world: World
    standing: Sequence[Obstacle]  # that every goal avoids
    joints: dict[str, float]  # where they are, in the arm's order

    def move_to(self, message: action.MoveTo.Goal) -> MoveTo:
        joints = message.joints
        return MoveTo(
            named=message.named,
            joints=self._joints(joints) if joints.name or len(joints.position) else None,
            X_WG=self._pose_if_given(message.pose, "pose"),
            until_contact=message.until_contact,
            **self._shared(message),
        )

    def pick(self, message: action.Pick.Goal) -> Pick:
        fields = self._object(message)
        grasps: list[GivenGrasp] = [
            *hand_poses(message.grasps, fields["X_WO"], self.frames, self.base_frame),
            *(
                HandPose(
                    pose_from_message(g.pose_in_object, "planned_grasps"),
                    g.opening,
                    next((np.array(each.closed_posture) for each in g.fingers), None),
                )
                for g in message.planned_grasps
            ),
            *(Candidate(g.id, [contact_from_message(c) for c in g.contacts]) for g in message.scored_grasps),
        ]
        X_WO = self._pose_if_given(message.place_hint, "place_hint")
        hint = None if X_WO is None else Place(X_WO=X_WO, allow_drop=True)
        return Pick(grasps=grasps, place_hint=hint, **fields, **self._shared(message))

    def place(self, message: action.Place.Goal) -> Place:
        region = message.region
        return Place(
            X_WO=self._pose_if_given(message.place_pose, "place_pose"),
            surface=message.surface,
            region=placed_from_message(region, self.frames, self.base_frame, "region")
            if has_shape(region)
            else None,
            allow_turn=message.allow_turn,
            allow_drop=message.allow_drop,
            insert=message.insert,
            allow_regrasp=message.allow_regrasp,
            pattern=_pattern(message.pattern),
            **self._shared(message),
        )

    def pick_place(self, message: action.PickPlace.Goal) -> PickGoal:
        return PickGoal(
            **self._object(message),
            X_WO_placed=self.frames.resolve(self.base_frame, message.place_pose, "place_pose"),
            allow_turn=message.allow_turn,
            allow_drop=message.allow_drop,
            insert=message.insert,
            allow_regrasp=message.allow_regrasp,
            place_approach=self._straight(message.place_approach, "place_approach"),
            place_retreat=self._straight(message.place_retreat, "place_retreat"),
            **self._shared(message),
        )

    def clear_bin(self, message: action.ClearBin.Goal) -> ClearBin:
        posture = message.look_from
        numbers: dict[str, Any] = {name: getattr(message, name) or None for name in _CLEARING_NUMBERS}
        return ClearBin(
            source=self._place_of(message, "source", "region") or None,
            destination=self._place_of(message, "destination", "place_region"),
            look_from=self._joints(posture) if posture.name or len(posture.position) else None,
            obstacles=self._obstacles(message),
            allow_drop=message.allow_drop,
            allow_push=message.allow_push,
            pattern=_pattern(message.pattern),
            **numbers,
        )

    def open_hand(self, message: action.OpenHand.Goal) -> OpenHand:
        return OpenHand(allow_drop=message.allow_drop, obstacles=self._obstacles(message))

    def close_hand(self, message: action.CloseHand.Goal) -> CloseHand:
        names = ("mass", "friction", "max_grip_force")
        numbers: dict[str, Any] = {name: getattr(message, name) or None for name in names}
        return CloseHand(body=message.body, obstacles=self.standing, **numbers)

    def _obstacles(self, message: Any) -> list[Obstacle]:
        return [*self.standing, *obstacles_from_messages(message.obstacles, self.frames, self.base_frame)]

    def _place_of(self, message: Any, named: str, boxed: str) -> str | Obstacle:
        if not has_shape(box := getattr(message, boxed)):
            return str(getattr(message, named))
        if getattr(message, named):
            raise InputError(f"give either {named} or {boxed}")
        return placed_from_message(box, self.frames, self.base_frame, boxed)

    def _shared(self, message: Any) -> dict[str, Any]:
        return {
            "obstacles": self._obstacles(message),
            **{name: self._straight(getattr(message, name), name) for name in ("approach", "retreat")},
            **{name: getattr(message, name) or None for name in _SETTINGS},
        }

    def _object(self, message: Any) -> dict[str, Any]:
        target = object_from_message(message.object, self.world, self.frames, self.base_frame, "the object")
        return {
            "shape": target.shape,
            "X_WO": target.X_WO,
            "body": target.name if isinstance(target, Body) else "",
            "mass": message.mass,
            "allow_push": message.allow_push,
            "friction": message.friction or None,
            "max_grip_force": message.max_grip_force or None,
            "center_of_mass": next(
                (vector_from_message(p, "center_of_mass") for p in message.center_of_mass), None
            ),
        }

    def _straight(self, message: StraightMove, name: str) -> Straight:
        try:
            direction = vector_from_message(message.direction.vector, "direction")
            R_WF = self.frames.lookup(self.base_frame, message.direction.header.frame_id)[:3, :3]
            return Straight(R_WF @ direction if direction.any() else None, message.distance or None)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None

    def _pose_if_given(self, message: PoseStamped, name: str) -> Array | None:
        is_given = message.header.frame_id or vector_from_message(message.pose.position, name).any()
        return self.frames.resolve(self.base_frame, message, name) if is_given else None

    def _joints(self, message: JointState) -> Array:
        names = list(message.name or self.joints)
        positions = spatial.as_array(message.position, (len(names),), "joints.position")
        for name in names:
            if name not in self.joints:
                raise unknown_name("joint", name, self.joints)
            if names.count(name) > 1:
                raise InputError(f"joints: {name} is named twice")
        return np.array(list((self.joints | dict(zip(names, positions, strict=True))).values()))


def _pattern(message: Any) -> PalletPattern | None:
    if not (message.rows or message.columns):
        return None
    return PalletPattern(
        message.rows,
        message.columns,
        message.layers or 1,
        message.gap or PalletPattern.gap,
        message.alternate,
    )


def goal_message(goal: PickGoal, name: str, base_frame: str) -> action.PickPlace.Goal:
    """For an object that has a TF frame of its name, and its centre of mass at its centroid."""
    return action.PickPlace.Goal(
        object=placed_message(Obstacle(name, goal.shape, goal.X_WO), base_frame),
        object_frame=name,
        place_pose=stamped_pose_message(goal.X_WO_placed, base_frame),
        allow_turn=goal.allow_turn,
        allow_drop=goal.allow_drop,
        insert=goal.insert,
        allow_regrasp=goal.allow_regrasp,
        allow_push=goal.allow_push,
        mass=float(goal.mass),
        friction=float(goal.friction or 0),
        max_grip_force=float(goal.max_grip_force or 0),
        obstacles=[placed_message(obstacle, base_frame) for obstacle in goal.obstacles],
    )
