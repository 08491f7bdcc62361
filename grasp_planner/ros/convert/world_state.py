"""The world's state as its node sends it to the followers, so that a change costs only what is new."""

import array
import copy
import hashlib
import itertools
import struct
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from rclpy.serialization import deserialize_message, serialize_message
from std_msgs.msg import MultiArrayDimension, UInt8MultiArray

from grasp_planner import msg
from grasp_planner.ros.convert.standard import flat_array
from grasp_planner.ros.convert.world import body_from_message, body_message, shape_of
from grasp_planner.spatial import Array
from grasp_planner.srv import FetchBody
from grasp_planner.world import Body, World
from grasp_planner.world.edit import WorldSnapshot

_PIECE = 2**19  # bytes of a body's points, above which it is fetched in pieces
_DIGEST = hashlib.sha256().digest_size  # which is less than any serialized body
_COUNTS = struct.Struct("<QQ")


class _Written(NamedTuple):
    message: msg.Body
    part: bytes  # of a packed state: the serialized message, or the digest of `data`
    data: bytes = b""  # of a large body: its points, its faces, the rest of its message, and `_COUNTS`

    @classmethod
    def of(cls, body: Body) -> "_Written":
        message = body_message(body)
        if len(message.points) * message.points.itemsize <= _PIECE:
            return cls(message, serialize_message(message))
        # Its arrays stay raw, since deserializing them would hold a follower's interpreter lock.
        rest, counts = copy.copy(message), _COUNTS.pack(len(message.points), len(message.faces))
        rest.points, rest.faces = [], []
        data = b"".join([message.points, message.faces, serialize_message(rest), counts])
        return cls(message, hashlib.sha256(data).digest(), data)


class StateWriter:
    """Each body is converted once, however many states repeat it."""

    def __init__(self) -> None:
        self._known: dict[Body, _Written] = {}
        self._large: dict[bytes, bytes] = {}

    def messages(self, state: WorldSnapshot, frame: str) -> tuple[msg.WorldState, UInt8MultiArray]:
        """The state; and the same with each body serialized apart, so that a follower reads only new ones."""
        bodies, known = state.world.bodies, self._known
        self._known = {body: known.get(body) or _Written.of(body) for body in bodies}
        lately = (*known.values(), *self._known.values())  # a follower may still be reading the last state
        self._large = {each.part: each.data for each in lately if each.data}
        head = msg.WorldState(
            version=state.world.version,
            paused=state.paused,
            speed_scale=[] if state.speed_scale is None else [state.speed_scale],
            history=state.history,
            continues=list(state.continues),
            continued_versions=list(state.continues.values()),
            removed_from_scene=state.removed_from_scene,
        )
        head.header.frame_id = frame
        parts = [serialize_message(head), *(self._known[body].part for body in bodies)]
        packed = UInt8MultiArray(
            data=array.array("B", b"".join([flat_array(list(map(len, parts)), "I").tobytes(), *parts]))
        )
        packed.layout.dim = [MultiArrayDimension(label="parts", size=len(parts))]
        head.bodies = [self._known[body].message for body in bodies]
        return head, packed

    def answer(self, request: FetchBody.Request, _: FetchBody.Response) -> FetchBody.Response:
        data = self._large.get(bytes(request.digest), b"")
        piece = array.array("B", data[request.offset : request.offset + _PIECE])
        return FetchBody.Response(piece=piece, size=len(data))


class StateReader:
    """For the packed states of a `StateWriter`. A body that has not changed stays the same object.

    `fetch` gives a large body's data for its digest.
    """

    def __init__(self, fetch: Callable[[bytes], bytearray]) -> None:
        self._fetch = fetch
        self._known: dict[bytes, Body] = {}
        self._X_WF = np.eye(4)

    def read(self, packed: UInt8MultiArray, locate: Callable[[str], Array]) -> tuple[WorldSnapshot, Array]:
        """With `X_WF`, which `locate` gives for the state's frame. Raises `InputError`."""
        data, count = packed.data.tobytes(), packed.layout.dim[0].size
        ends = np.cumsum([4 * count, *np.frombuffer(data, "I", count).tolist()]).tolist()
        first, *parts = (data[start:end] for start, end in itertools.pairwise(ends))
        head = deserialize_message(first, msg.WorldState)
        X_WF = locate(head.header.frame_id)
        known = self._known if np.array_equal(X_WF, self._X_WF) else {}
        bodies = [known.get(part) or self._body(part, X_WF) for part in parts]
        self._known, self._X_WF = dict(zip(parts, bodies, strict=True)), X_WF
        continues = dict(zip(head.continues, head.continued_versions, strict=False))
        history = head.history, continues, tuple(head.removed_from_scene)
        return WorldSnapshot(
            World(bodies, head.version), head.paused, *history, next(iter(head.speed_scale), None)
        ), X_WF

    def _body(self, part: bytes, X_WF: Array) -> Body:
        if len(part) != _DIGEST:
            return body_from_message(deserialize_message(part, msg.Body), X_WF)
        data = self._fetch(part)
        counts = _COUNTS.unpack(data[-_COUNTS.size :])
        points = np.frombuffer(data, float, counts[0])
        faces = np.frombuffer(data, np.uint32, counts[1], points.nbytes)
        rest = deserialize_message(bytes(data[points.nbytes + faces.nbytes : -_COUNTS.size]), msg.Body)
        return body_from_message(rest, X_WF, shape_of(points, faces))
