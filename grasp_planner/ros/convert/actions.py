"""The actions of pick_place, by name, for the node and its client."""

from typing import Any

from grasp_planner import action

ACTIONS: dict[str, Any] = {
    "move_to": action.MoveTo,
    "pick": action.Pick,
    "place": action.Place,
    "pick_place": action.PickPlace,
    "clear_bin": action.ClearBin,
    "open_hand": action.OpenHand,
    "close_hand": action.CloseHand,
}
