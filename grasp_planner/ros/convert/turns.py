"""The reservations of arms that take turns, to and from their service."""

import array
from collections.abc import Mapping

import numpy as np
from sensor_msgs.msg import JointState

from grasp_planner.srv import TakeTurns
from grasp_planner.world.traffic import Traffic

Request = TakeTurns.Request


def cells_message(cells: np.ndarray | None) -> array.array:
    return array.array("h", b"" if cells is None else cells.astype(np.int16).tobytes())


def positions_message(positions: Mapping[str, float]) -> JointState:
    return JointState(name=list(positions), position=list(map(float, positions.values())))


def positions_from_message(message: JointState) -> dict[str, float]:
    return dict(zip(message.name, message.position, strict=False))


def answer(traffic: Traffic, request: TakeTurns.Request, _: object) -> TakeTurns.Response:
    cells, entering = (
        np.array(each[: len(each) // 3 * 3]).reshape(-1, 3) for each in (request.cells, request.next)
    )
    if request.verb == Request.ADVANCE:
        turn = traffic.advance(
            request.arm, cells if len(cells) else None, entering if len(entering) else None
        )
        return TakeTurns.Response(answer=int(turn))
    if request.verb == Request.RESERVE:
        traffic.reserve(request.arm, cells, positions_from_message(request.end))
    elif request.verb == Request.RELEASE:
        traffic.release(request.arm)
    ticket, ends = traffic.look(request.arm)
    return TakeTurns.Response(ticket=ticket, ends=positions_message(ends))
