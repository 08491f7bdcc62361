"""MoveIt's `.scene` files and octomaps."""

import struct

import numpy as np
import pytest

from grasp_planner.errors import InputError
from grasp_planner.geometry.formats.octomap import octomap_mesh
from grasp_planner.world.scene import load_scene

NEW = "cell\n* my table\n1 0 0\n0 0 0 1\n1\nbox\n1 2 0.1\n0 0 -0.05\n0 0 0 1\n0 0 0 0\n0\n.\n"
OLD = "(noname)+\n* my table\n1\nbox\n1 2 0.1\n1 0 -0.05\n0 0 0 1\n0 0 0 0\n.\n"


@pytest.mark.parametrize("data", [NEW.encode(), OLD.encode(), NEW.replace("\n", " \r\n").encode("utf-16")])
def test_a_scene_of_either_format_gives_its_objects(tmp_path, data):
    (tmp_path / "cell.scene").write_bytes(data)
    (table,) = load_scene(tmp_path / "cell.scene").obstacles
    assert (table.name, *table.shape.extents, *table.X_WO[:3, 3]) == ("my table", 1, 2, 0.1, 1, 0, -0.05)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [("box", "bx", "line 6.*did you mean 'box'"), ("0.1", "0,1", "line 7"), ("0\n.\n", "0\n", "ends before")],
)
def test_a_broken_scene_names_its_line(tmp_path, old, new, words):
    (tmp_path / "cell.scene").write_text(NEW.replace(old, new))
    with pytest.raises(InputError, match=words):
        load_scene(tmp_path / "cell.scene")


@pytest.mark.parametrize("is_binary", [True, False])
def test_the_first_cell_above_an_octomaps_origin_is_where_octomap_puts_it(is_binary):
    """The root's last child is the positive octant, and each first child after it the least corner."""
    binary = struct.pack("<16H", 3 << 14, *[3] * 14, 2)
    full = b"".join(struct.pack("<fB", 2.0, bits) for bits in (128, *[1] * 15, 0))
    data = binary if is_binary else full
    assert octomap_mesh(data, is_binary, 0.05).bounds == pytest.approx(np.array([[0] * 3, [0.05] * 3]))
    with pytest.raises(InputError, match="cut short"):
        octomap_mesh(data[:-1], is_binary, 0.05)
