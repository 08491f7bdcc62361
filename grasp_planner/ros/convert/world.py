"""The world's bodies and edits to and from messages."""

import dataclasses
import hashlib
import weakref

import numpy as np

from grasp_planner import msg, values
from grasp_planner.errors import InputError
from grasp_planner.geometry import Mesh, Obstacle, PointCloud, Primitive, Surface
from grasp_planner.ros.convert.contacts import contact_from_message, contact_to_message
from grasp_planner.ros.convert.fingers import finger_messages, fingers_from_messages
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
from grasp_planner.world import Body, BodyState, Hold
from grasp_planner.world.edit import Edit, Key

_HOLD_NUMBERS = ("width", "opening", "grip_force", "mass", "contact_depth")
# Each state repeats every shape. One that is known keeps its identity, and so all that was worked out for it.
_known_shapes: "weakref.WeakValueDictionary[bytes, Surface]" = weakref.WeakValueDictionary()


def body_message(obstacle: Obstacle, X_FW: Array | None = None) -> msg.Body:
    """`X_FW` takes the body's frame to the message's."""
    body, shape = _moved(Body.of(obstacle), X_FW), obstacle.shape
    message = msg.Body(name=body.name, owner=body.owner, state=int(body.state), pose=pose_message(body.X_WO))
    message.link, message.touch_links = body.link, body.touch_links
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
                owner=hold.owner,
                fingers=finger_messages(hold.fingers),
                **{name: float(getattr(hold, name)) for name in _HOLD_NUMBERS},
            )
        ]
    return message


def body_from_message(message: msg.Body, X_WF: Array | None = None, shape: Surface | None = None) -> Body:
    """A `shape` stands for the message's own."""
    if message.state not in list(BodyState):
        raise InputError(f"{message.name:.80}: unknown state {message.state}")
    state, hold = BodyState(message.state), next(map(_hold_from_message, message.hold), None)
    if (state is BodyState.HELD) != (hold is not None):
        raise InputError(f"{message.name:.80}: a held body needs a hold, and no other may have one")
    placed = message.name, shape or _shape(message), pose_from_message(message.pose)
    return _moved(Body(*placed, state, message.owner, hold, message.link, tuple(message.touch_links)), X_WF)


def edit_request(edit: Edit, X_FW: Array, continues: str = "", known_version: int = 0) -> EditWorld.Request:
    return EditWorld.Request(
        clear=sorted(edit.clear),
        remove_owners=[key.owner for key in edit.remove],
        remove_names=[key.name for key in edit.remove],
        add=[body_message(body, X_FW) for body in edit.add],
        paused=[] if edit.paused is None else [edit.paused],
        speed_scale=[] if edit.speed_scale is None else [edit.speed_scale],
        continues=continues,
        known_version=known_version,
    )


def edit_from_request(request: EditWorld.Request) -> Edit:
    if len(request.remove_owners) != len(request.remove_names):
        raise InputError("remove_owners and remove_names must be of one length")
    for scale in request.speed_scale:
        values.check_range(values.as_number(scale), 0, 1)
    return Edit(
        clear=frozenset(request.clear),
        remove=tuple(map(Key, request.remove_owners, request.remove_names)),
        add=tuple(map(body_from_message, request.add)),
        paused=next(iter(request.paused), None),
        speed_scale=next(iter(request.speed_scale), None),
    )


def shape_of(points: Array, faces: np.ndarray) -> Surface:
    """From flat arrays. With no faces, it is a cloud."""
    key = hashlib.sha256(points.data).digest() + hashlib.sha256(faces.data).digest()
    if (shape := _known_shapes.get(key)) is None:
        points, faces = points.reshape(-1, 3), faces.reshape(-1, 3)
        shape = _known_shapes[key] = Mesh(points, faces) if len(faces) else PointCloud(points)
    return shape


def _moved(body: Body, X: Array | None) -> Body:
    return body if X is None or body.is_carried else dataclasses.replace(body, X_WO=X @ body.X_WO)


def _shape(message: msg.Body) -> Surface:
    if not len(message.points):
        return primitive_from_message(message.primitive)
    if len(message.points) % 3 or len(message.faces) % 3:
        raise InputError(f"{message.name:.80}: points and faces come in threes")
    return shape_of(np.asarray(message.points), np.asarray(message.faces))


def _hold_from_message(message: msg.Hold) -> Hold:
    return Hold(
        contacts=tuple(map(contact_from_message, message.contacts)),
        p_OM=vector_from_message(message.center_of_mass),
        X_WO_picked=pose_from_message(message.picked_from),
        stays=message.stays,
        owner=message.owner,
        fingers=fingers_from_messages(message.fingers, len(message.contacts)),
        **{name: getattr(message, name) for name in _HOLD_NUMBERS},
    )
