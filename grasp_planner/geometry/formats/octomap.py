"""OctoMap's two serial forms of an `OcTree`, as the surface of its occupied cells."""

import itertools
import struct

import numpy as np

from grasp_planner.errors import InputError
from grasp_planner.geometry.mesh import Mesh
from grasp_planner.spatial import Array

MAX_CELLS = 200_000
_DEPTH = 16
_OCCUPIED, _PARENT = 2, 3  # of a child's two bits, in the binary form
# In the children's order.
_CORNERS = np.array([corner[::-1] for corner in itertools.product((0, 1), repeat=3)])
_SIDES = {  # the direction of each, and its two triangles
    (-1, 0, 0): (0, 4, 6, 0, 6, 2), (1, 0, 0): (1, 3, 7, 1, 7, 5), (0, -1, 0): (0, 1, 5, 0, 5, 4),
    (0, 1, 0): (2, 6, 7, 2, 7, 3), (0, 0, -1): (0, 2, 3, 0, 3, 1), (0, 0, 1): (4, 5, 7, 4, 7, 6),
}  # fmt: skip


def octomap_mesh(data: bytes, is_binary: bool, resolution: float) -> Mesh | None:
    """In the map's frame, or None if no cell is occupied. `resolution` is in m. Raises `InputError`."""
    if not 0 < resolution < 100:
        raise InputError(f"its resolution must be above 0 and in metres, got {resolution:g}")
    try:
        cells = _occupied(data, is_binary)
    except (struct.error, IndexError):
        raise InputError("its data is cut short, or is not that of an OcTree") from None
    if not len(cells):
        return None
    taken, triangles = set(map(tuple, cells.tolist())), []
    for direction, corners in _SIDES.items():
        neighbours = cells + cells[:, 3:] * [*direction, 0]
        bare = cells[[tuple(each) not in taken for each in neighbours.tolist()]]
        triangles.append((bare[:, None, :3] + bare[:, None, 3:] * _CORNERS[list(corners)]).reshape(-1, 3))
    vertices, faces = np.unique(np.vstack(triangles), axis=0, return_inverse=True)
    return Mesh(vertices * resolution, faces.reshape(-1, 3))


def _occupied(data: bytes, is_binary: bool) -> Array:
    """Rows of a least corner and a side, in cells. Nodes are stored depth first."""
    waiting, cells, offset = [(*[-(2 ** (_DEPTH - 1))] * 3, 2**_DEPTH)], [], 0
    while waiting:
        *corner, side = node = waiting.pop()
        if is_binary:
            (bits,), offset = struct.unpack_from("<H", data, offset), offset + 2
            kinds = [bits >> 2 * child & 3 for child in range(8)]
        else:
            (log_odds, bits), offset = struct.unpack_from("<fB", data, offset), offset + 5
            kinds = [_PARENT * (bits >> child & 1) for child in range(8)]
            cells += [node] if not bits and log_odds >= 0 else []
        if bits and side == 1:
            raise IndexError
        children = [(*each, side // 2) for each in (corner + side // 2 * _CORNERS).tolist()] if bits else []
        cells += [child for child, kind in zip(children, kinds, strict=False) if kind == _OCCUPIED]
        waiting += [child for child, kind in zip(children, kinds, strict=False) if kind == _PARENT][::-1]
        if len(cells) > MAX_CELLS:
            raise InputError(f"it has more than the limit of {MAX_CELLS:,} occupied cells")
    if offset != len(data):
        raise IndexError
    return np.array(cells).reshape(-1, 4)
