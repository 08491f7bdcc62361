"""What a hand with fingers does in a grasp, to and from a message field that holds none or one."""

from collections.abc import Sequence

import numpy as np

from grasp_planner import msg, spatial
from grasp_planner.errors import InputError
from grasp_planner.world.finger_grip import FingerGrip


def finger_messages(grip: FingerGrip | None) -> list[msg.FingerGrip]:
    return (
        [msg.FingerGrip(**{name: np.ravel(each).tolist() for name, each in vars(grip).items()})]
        if grip
        else []
    )


def fingers_from_messages(messages: Sequence[msg.FingerGrip], contacts: int) -> FingerGrip | None:
    """Raises `InputError` for arrays that do not fit each other."""
    for message in messages:
        joints = len(message.open_posture)
        shapes: dict[str, tuple[int, ...]] = {
            "open_posture": (joints,),
            "closed_posture": (joints,),
            "forces": (2,),
            "squeezes": (2, joints),
        }
        shapes["torque_rows"] = (2 * joints * bool(contacts), contacts, 6)
        if any(len(getattr(message, name)) != np.prod(shape) for name, shape in shapes.items()):
            raise InputError(f"fingers: its arrays are not those of {joints} joints and {contacts} contacts")
        flat = {name: spatial.as_array([*getattr(message, name), 0.0], (-1,), name)[:-1] for name in shapes}
        return FingerGrip(**{name: flat[name].reshape(shape) for name, shape in shapes.items()})
    return None
