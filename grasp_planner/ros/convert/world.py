"""The world's bodies, state and edits to and from messages."""

import dataclasses
import hashlib
import weakref

import numpy as np

from grasp_planner import msg
from grasp_planner.errors import InputError
from grasp_planner.geometry import Mesh, Obstacle, PointCloud, Primitive, Surface
from grasp_planner.ros.convert.contacts import contact_from_message, contact_to_message
from grasp_planner.ros.convert.shapes import primitive_from_message, primitive_message
from grasp_planner.ros.convert.standard import (
    flat_array,
    point_message,
    pose_from_message,
    pose_message,
    vector_from_message,
)
from grasp_planner.spatial import Array
from grasp_planner.srv import EditWorld
from grasp_planner.world import Body, BodyState, Hold, World
from grasp_planner.world.edit import Edit, Key, WorldSnapshot

_HOLD_NUMBERS = ("width", "opening", "grip_force", "mass", "contact_depth")
# Each state repeats every shape. One that is known keeps its identity, and so all that was worked out for it.
_known_shapes: "weakref.WeakValueDictionary[bytes, Surface]" = weakref.WeakValueDictionary()


def body_message(obstacle: Obstacle, X_FW: Array | None = None) -> msg.Body:
    """`X_FW` takes the body's frame to the message's."""
    body, shape = _moved(Body.of(obstacle), X_FW), obstacle.shape
    message = msg.Body(name=body.name, owner=body.owner, state=int(body.state), pose=pose_message(body.X_WO))
    if isinstance(shape, Primitive):
        message.primitive = primitive_message(shape)
    elif isinstance(shape, Mesh):
        message.points, message.faces = flat_array(shape.as_given[0]), flat_array(shape.as_given[1], "I")
    elif isinstance(shape, PointCloud):
        message.points = flat_array(shape.points)
    if hold := body.hold:
        message.hold = [
            msg.Hold(
                contacts=[contact_to_message(contact) for contact in hold.contacts],
                center_of_mass=point_message(hold.p_OM),
                picked_from=pose_message(hold.X_WO_picked),
                stays=hold.stays,
                **{name: float(getattr(hold, name)) for name in _HOLD_NUMBERS},
            )
        ]
    return message


def body_from_message(message: msg.Body, X_WF: Array | None = None) -> Body:
    if message.state not in list(BodyState):
        raise InputError(f"{message.name:.80}: unknown state {message.state}")
    hold = next(map(_hold_from_message, message.hold), None)
    X_FO = pose_from_message(message.pose)
    return _moved(
        Body(message.name, _shape(message), X_FO, BodyState(message.state), message.owner, hold), X_WF
    )


def state_message(state: WorldSnapshot, frame: str) -> msg.WorldState:
    message = msg.WorldState(
        bodies=[body_message(body) for body in state.world.bodies],
        version=state.world.version,
        paused=state.paused,
        history=state.history,
        continues=list(state.continues),
        continued_versions=list(state.continues.values()),
        removed_from_scene=state.removed_from_scene,
    )
    message.header.frame_id = frame
    return message


def state_from_message(message: msg.WorldState, X_WF: Array) -> WorldSnapshot:
    world = World((body_from_message(body, X_WF) for body in message.bodies), message.version)
    continues = dict(zip(message.continues, message.continued_versions, strict=False))
    return WorldSnapshot(world, message.paused, message.history, continues, tuple(message.removed_from_scene))


def edit_request(edit: Edit, X_FW: Array, continues: str = "", known_version: int = 0) -> EditWorld.Request:
    return EditWorld.Request(
        clear=sorted(edit.clear),
        remove_owners=[key.owner for key in edit.remove],
        remove_names=[key.name for key in edit.remove],
        add=[body_message(body, X_FW) for body in edit.add],
        paused=[] if edit.paused is None else [edit.paused],
        continues=continues,
        known_version=known_version,
    )


def edit_from_request(request: EditWorld.Request) -> Edit:
    return Edit(
        clear=frozenset(request.clear),
        remove=tuple(map(Key, request.remove_owners, request.remove_names)),
        add=tuple(map(body_from_message, request.add)),
        paused=next(iter(request.paused), None),
    )


def _moved(body: Body, X: Array | None) -> Body:
    return body if X is None or body.is_held else dataclasses.replace(body, X_WO=X @ body.X_WO)


def _shape(message: msg.Body) -> Surface:
    if not len(message.points):
        return primitive_from_message(message.primitive)
    if len(message.points) % 3 or len(message.faces) % 3:
        raise InputError(f"{message.name:.80}: points and faces come in threes")
    key = hashlib.sha256(message.points).digest() + hashlib.sha256(message.faces).digest()
    if (shape := _known_shapes.get(key)) is None:
        points, faces = np.reshape(message.points, (-1, 3)), np.reshape(message.faces, (-1, 3))
        shape = _known_shapes[key] = Mesh(points, faces) if len(faces) else PointCloud(points)
    return shape


def _hold_from_message(message: msg.Hold) -> Hold:
    return Hold(
        contacts=tuple(map(contact_from_message, message.contacts)),
        p_OM=vector_from_message(message.center_of_mass),
        X_WO_picked=pose_from_message(message.picked_from),
        stays=message.stays,
        **{name: getattr(message, name) for name in _HOLD_NUMBERS},
    )
