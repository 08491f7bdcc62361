"""The table of the kinds of hand, and the reading of a file of any kind."""

from pathlib import Path

from grasp_planner import values
from grasp_planner.documents import read_document
from grasp_planner.documents.shipped import locate
from grasp_planner.robot.hands.cup import SuctionCup
from grasp_planner.robot.hands.fingers import FingerHand
from grasp_planner.robot.hands.hand import Hand
from grasp_planner.robot.hands.jaw import Gripper

KINDS: dict[str, type[Hand]] = {kind.kind: kind for kind in (Gripper, SuctionCup, FingerHand)}


def load_gripper(name_or_path: str | Path) -> Hand:
    """A shipped name, such as `panda`, `suction_cup` or `allegro_hand`, or a file. Raises `InputError`."""
    path = locate("gripper", name_or_path)
    fields = {values.plain_name(key): entry for key, entry in read_document(path).named().items()}
    if "kind" in fields:
        return KINDS[fields["kind"].choice(KINDS, "kind")].read(path)
    if "fingertips" in fields:
        return FingerHand.read(path)
    return (SuctionCup if fields.keys() & {"diameter", "vacuum"} else Gripper).read(path)
