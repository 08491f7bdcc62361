import struct

import numpy as np
import pytest
import trimesh
from hypothesis import example, given, settings
from hypothesis import strategies as st
from support.pcd import pcd_bytes

from grasp_planner.documents import read_document
from grasp_planner.errors import InputError
from grasp_planner.geometry import SHAPE_KEYS, Mesh, PointCloud, load_surface, read_shape

SIZE = [0.06, 0.04, 0.02]
BOX = trimesh.creation.box(SIZE)
FILES = {
    "binary.stl": BOX.export(file_type="stl"),
    "solid_header.stl": b"solid" + BOX.export(file_type="stl")[5:],
    "text.stl": BOX.export(file_type="stl_ascii").encode(),
    "text.obj": BOX.export(file_type="obj").encode(),
    "binary.ply": BOX.export(file_type="ply"),
    "text.ply": BOX.export(file_type="ply", encoding="ascii"),
    "cloud.ply": trimesh.PointCloud(BOX.vertices).export(file_type="ply"),
    "text.pcd": pcd_bytes(BOX.vertices, "ascii"),
    "binary.pcd": pcd_bytes(BOX.vertices, "binary"),
    "compressed.pcd": pcd_bytes(BOX.vertices, "binary_compressed"),
}


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shapes")

    def load(name, data, units="m"):
        (folder / name).write_bytes(data)
        return load_surface(folder / name, units)

    return load


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_box(load, name):
    surface = load(name.upper(), FILES[name], "cm")
    assert isinstance(surface, PointCloud if "cloud" in name or "pcd" in name else Mesh)
    assert surface.extents * 100 == pytest.approx(SIZE)
    assert len(surface.hull_points()) == 8


@pytest.mark.parametrize("name", [name for name in FILES if "text" in name])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_text_files_are_read_as_windows_saves_them(load, name, encoding):
    data = FILES[name].decode().replace("\n", "\r\n").encode(encoding)
    assert load(name, data).extents == pytest.approx(SIZE)


def test_an_obj_of_quads_and_several_materials_is_one_mesh(load):
    corners = "".join(f"v {x} {y} {z}\n" for x in (0, 1) for y in (0, 2) for z in (0, 3))
    faces = "usemtl a\nf 1 2 4 3\nf 5 6 8 7\nf 1 2 6 5\nusemtl b\nf 3 4 8 7\nf 1 3 7 5\nf 2 4 8\nf 2 8 6\n"
    mesh = load("quads.obj", f"mtllib absent.mtl\n{corners}{faces}".encode())
    assert (len(mesh.faces), trimesh.Trimesh(mesh.vertices, mesh.faces).volume) == (12, pytest.approx(6))


@pytest.mark.parametrize("encoding", ["ascii", "binary", "binary_compressed"])
def test_a_pcd_keeps_its_normals_and_skips_other_fields_and_nans(load, encoding):
    rows = [[9, 1, 2, 3, 0, 0, 1], [9, np.nan, np.nan, np.nan, 0, 0, 0], [9, 4, 5, 6, 1, 0, 0]]
    cloud = load("a.pcd", pcd_bytes(rows, encoding, "rgb x y z normal_x normal_y normal_z"))
    assert cloud.points.tolist() == [[1, 2, 3], [4, 5, 6]]
    assert cloud.normals.tolist() == [[0, 0, 1], [1, 0, 0]]


def test_compressed_repeats_may_overlap_themselves(load):
    header = pcd_bytes(np.ones((4, 3)), "binary_compressed").partition(b"compressed\n")
    packed = b"\x03" + struct.pack("<f", 1.5) + bytes([7 << 5, 44 - 9, 3])  # 4 bytes, then 44 from 4 back
    cloud = load("a.pcd", header[0] + header[1] + struct.pack("<II", len(packed), 48) + packed)
    assert cloud.points.tolist() == [[1.5] * 3] * 4


@pytest.mark.parametrize("name", [name for name in FILES if "obj" not in name])
def test_a_file_that_is_cut_short_is_refused(load, name):
    with pytest.raises(InputError, match=name):
        load(name, FILES[name][:-30])


@pytest.mark.parametrize("name", [name for name in FILES if "text" in name])
def test_decimal_commas_are_named(load, name):
    with pytest.raises(InputError, match="with a point"):
        load(name, FILES[name].replace(b"0.0", b"0,0"))


@pytest.mark.parametrize("name", [name for name in FILES if "text" in name])
def test_a_garbled_number_is_refused(load, name):
    before, number, after = FILES[name].rpartition(b" 0.0")
    with pytest.raises(InputError, match=name):
        load(name, before + number + b"x" + after)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b"FIELDS x y z", b"FIELDS x y w", "x, y and z"),
        (b"POINTS 8", b"POINTS 99999999999", "from 1 to"),
        (b"WIDTH 8", b"WIDTH 7", "WIDTH × HEIGHT"),
        (b"TYPE F F F", b"TYPE F F", "one value for each"),
        (b"WIDTH", b"WIDHT", "did you mean 'width'"),
        (b"DATA ascii", b"DATA zip", "encoding"),
    ],
)
def test_a_bad_pcd_header_names_its_fault(load, old, new, cause):
    with pytest.raises(InputError, match=cause):
        load("a.pcd", FILES["text.pcd"].replace(old, new))


EDITS = st.lists(
    st.tuples(
        st.floats(0, 1),
        st.integers(0, 12),
        st.binary(max_size=8) | st.sampled_from([b"nan", b"-", b"1e308", b"99999999999", b"\n", b" ", b"0"]),
    ),
    min_size=1,
    max_size=3,
)


@pytest.mark.parametrize("name", FILES)
@settings(max_examples=80)
@given(edits=EDITS)
@example(edits=[(1, 0, b"\n")])
def test_a_damaged_file_is_read_or_refused_in_our_words(load, may_refuse, name, edits):
    data = FILES[name]
    for place, removed, inserted in edits:
        at = int(place * len(data))
        data = data[:at] + inserted + data[at + removed :]
    with may_refuse(unless=data in (FILES[name], FILES[name] + b"\n")):
        surface = load(name, data)
        assert np.isfinite([*surface.bounds, surface.center_of_mass]).all()


@pytest.mark.parametrize(
    "text",
    [
        "box: [0.06, 0.04, 0.02]",
        "Box: {size: [60, '40', 2e1]}\nunits: MM",
        "mesh: box.stl",
    ],
)
def test_a_document_gives_a_shape(tmp_path, text):
    (tmp_path / "box.stl").write_bytes(FILES["binary.stl"])
    (tmp_path / "a.yaml").write_text(text)
    fields = read_document(tmp_path / "a.yaml").mapping(optional=SHAPE_KEYS)
    assert read_shape(fields).extents == pytest.approx(SIZE)


def test_two_shapes_in_one_entry_are_refused(tmp_path):
    (tmp_path / "a.yaml").write_text("sphere: 0.1\ncylinder: {radius: 1, length: 1}")
    with pytest.raises(InputError, match=r"line 1.*exactly one"):
        read_shape(read_document(tmp_path / "a.yaml").mapping(optional=SHAPE_KEYS))


def test_a_garbled_ply_keyword_does_not_turn_a_mesh_into_a_cloud(load):
    with pytest.raises(InputError, match="the header's line"):
        load("a.ply", FILES["text.ply"].replace(b"property list", "property\u00a0list".encode()))
