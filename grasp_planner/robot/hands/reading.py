"""What the files of every kind of hand have in common."""

import numpy as np

from grasp_planner.documents import Entry, read_pose
from grasp_planner.documents.shipped import check_ros_name
from grasp_planner.spatial import Array

MAX_SIZE = 2.0  # m; a larger hand was given in millimetres


def read_mount(fields: dict[str, Entry]) -> Array:
    X = read_pose(fields)
    if np.abs(X[:3, 3]).max() > MAX_SIZE:
        raise fields["position"].error(f"must be within {MAX_SIZE:g} m; is it in millimetres?")
    return X


def read_ros_name(entry: Entry) -> str:
    with entry.blamed():
        return check_ros_name(entry.text())
