"""Files as CAD programs, cameras and PCL write them, each with its true solid."""

import contextlib
import io
import struct
import zipfile
from pathlib import Path

import numpy as np
import pytest
import trimesh
from hypothesis import example, given, settings
from hypothesis import strategies as st
from support.pcd import pcd_bytes

from grasp_planner import spatial
from grasp_planner.errors import InputError
from grasp_planner.geometry import Obstacle, PointCloud, Sphere, load_surface
from grasp_planner.geometry.files import read_raw_shape
from grasp_planner.robot import Arm, CollisionModel

FILES = Path(__file__).parent / "files"
BOX = np.array([[0, 0, 0], [0.04, 0.1, 0.1]])
BOXES = [
    *("08_triangles_and_quads.ply", "09_line_per_property.ply", "09_line_per_property_colour.ply"),
    *("09_newline_after_binary.ply", "10_no_endsolid.stl", "10_keyword_in_name.stl", "10_tabs.obj"),
    *("15_box.glb", "15_box.off", "15_box_mm.dae", "15_box_mm.3mf"),
]


def area(mesh):
    """Of the triangles as read, before any repair."""
    return trimesh.Trimesh(*mesh.as_given).area


@pytest.fixture(scope="module")
def write(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")

    def write(name, data):
        (folder / name).write_bytes(data if isinstance(data, bytes) else data.encode())
        return folder / name

    return write


@pytest.mark.parametrize(
    ("name", "units"),
    [*((name, "m") for name in BOXES), ("15_box_inches.stl", "in"), ("15_box_mm.dae", "mm")],
)
def test_each_export_gives_the_box(name, units):
    mesh = load_surface(FILES / name, units)
    assert mesh.bounds == pytest.approx(BOX, abs=1e-5)
    assert area(mesh) == pytest.approx(0.036, rel=1e-3)


def test_pcls_ply_is_a_cloud():
    cloud = load_surface(FILES / "09_empty_face_and_camera.ply")
    assert isinstance(cloud, PointCloud)
    assert cloud.bounds == pytest.approx(BOX)
    assert len(read_raw_shape(FILES / "09_empty_face_and_camera.ply").points) == 2754


@pytest.mark.parametrize("name", ["07_l_bracket.obj", "07_l_bracket.ply"])
def test_a_concave_face_does_not_span_its_hollow(name):
    assert area(load_surface(FILES / name)) == pytest.approx(area(load_surface(FILES / "13_bent_link.stl")))


@pytest.mark.parametrize("kind", ["obj", "off", "ply", "binary.ply"])
@settings(max_examples=25)
@given(st.lists(st.floats(0.02, 0.1), min_size=4, max_size=24), st.tuples(*[st.floats(-3, 3)] * 3))
def test_any_star_shaped_face_keeps_its_area(write, kind, radii, rpy):
    n, angles = len(radii), np.linspace(0, 2 * np.pi, len(radii), endpoint=False)
    flat = np.c_[radii * np.cos(angles), radii * np.sin(angles), np.zeros(n)]
    points = flat @ spatial.rotation_from_rpy(rpy).T
    rows = [" ".join(map(str, point)) + "\n" for point in points]
    body = "".join(rows) + " ".join(map(str, [n, *range(n)]))
    header = f"element vertex {n}\n" + "".join(f"property float {axis}\n" for axis in "xyz")
    header += "element face 1\nproperty list uchar int vertex_indices\nend_header\n"
    data = {
        "obj": "".join(f"v {row}" for row in rows) + "f " + " ".join(map(str, range(-n, 0))),
        "off": f"OFF\n{n} 1 0\n{body}",
        "ply": f"ply\nformat ascii 1.0\n{header}{body}",
        "binary.ply": f"ply\nformat binary_big_endian 1.0\n{header}".encode()
        + struct.pack(f">{3 * n}fB{n}i", *points.ravel(), n, *range(n)),
    }[kind]
    expected = np.dot(radii, np.roll(radii, 1)) * np.sin(2 * np.pi / n) / 2
    assert area(load_surface(write(f"star.{kind}", data))) == pytest.approx(expected, rel=1e-4)


def test_a_negative_index_counts_back_from_its_own_line():
    mesh = load_surface(FILES / "08_negative_indices.obj")
    assert mesh.bounds == pytest.approx(np.array([[-0.03, 0, 0], [0.07, 0.202, 0.1]]))
    assert area(mesh) == pytest.approx(0.036 + 0.06)


def test_an_obj_may_have_colours_edges_comments_and_bare_decimals(write):
    text = (FILES / "10_tabs.obj").read_text().replace("\t0.1\n", " .1 0.5 0.5 0.5 # grey\n  ")
    mesh = load_surface(write("a.obj", text.replace("f\t1\t2", "l 1 2\np 3\nf 1/9/9 \\\n2//9")))
    assert (mesh.bounds, area(mesh)) == (pytest.approx(BOX), pytest.approx(0.036))


def test_collada_keeps_its_axes_follows_its_nodes_and_skips_its_edges(write):
    edges = '<lines count="1"><input semantic="VERTEX" source="#corners" offset="0"/><p>0 1</p></lines>'
    text = (FILES / "15_box_mm.dae").read_text().replace("Z_UP", "X_UP").replace("</mesh>", f"{edges}</mesh>")
    text = text.replace("<instance_geometry", "<translate>0 0 500</translate><instance_geometry")
    assert load_surface(write("a.dae", text)).bounds == pytest.approx(BOX + np.array([0, 0, 0.5]))


@pytest.mark.parametrize(
    ("old", "new"), [("<p>0 1", "<p>0 x"), ("<p>0 1", "<p>0 1.5"), ('count="24"', 'count="2499999999"')]
)
def test_collada_that_would_exhaust_the_memory_is_refused(write, old, new):
    with pytest.raises(InputError, match="expected"):
        load_surface(write("a.dae", (FILES / "15_box_mm.dae").read_text().replace(old, new)))


def test_a_glb_follows_its_nodes(write):
    scene = trimesh.Scene()
    scene.add_geometry(trimesh.creation.box(bounds=BOX), transform=spatial.pose([1, 2, 3]))
    bounds = load_surface(write("a.glb", scene.export(file_type="glb"))).bounds
    assert bounds == pytest.approx(BOX + np.array([1, 2, 3]))


@pytest.mark.parametrize(("unit", "scale"), [(b'unit="inch"', 25.4), (b"", 1)])
def test_a_3mf_is_in_its_own_unit_or_else_in_millimetres(write, unit, scale):
    with zipfile.ZipFile(FILES / "15_box_mm.3mf") as old, zipfile.ZipFile(data := io.BytesIO(), "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b'unit="millimeter"', unit))
    assert load_surface(write("a.3mf", data.getvalue())).bounds == pytest.approx(BOX * scale)


def test_a_polygon_that_lacks_a_corner_is_refused(write):
    with pytest.raises(InputError, match="a count and that many vertices"):
        load_surface(write("a.ply", (FILES / "07_l_bracket.ply").read_text().replace("4 2 8 9 3", "4 2 8 9")))


def test_a_truncated_stl_says_what_it_promised():
    with pytest.raises(InputError, match=r"cut short: it promises 12 triangles \(684 bytes\) and has 400"):
        load_surface(FILES / "10_cut_short.stl")


@pytest.mark.parametrize("name", [name for name in BOXES if not name.endswith("obj")])
@pytest.mark.parametrize("lost", [5, 30, 60])
def test_no_export_is_read_in_part(write, name, lost):
    with contextlib.suppress(InputError):
        assert area(load_surface(write(name, (FILES / name).read_bytes()[:-lost]))) == pytest.approx(0.036)


@pytest.mark.parametrize("name", BOXES)
@settings(max_examples=40)
@given(st.floats(0, 1), st.integers(0, 9), st.binary(max_size=4) | st.sampled_from([b"-", b"99999", b"\n"]))
@example(1, 0, b"")
def test_a_damaged_export_is_read_or_refused_in_our_words(write, may_refuse, name, place, removed, inserted):
    data = (FILES / name).read_bytes()
    at = int(place * len(data))
    damaged = data[:at] + inserted + data[at + removed :]
    with may_refuse(unless=damaged == data):
        assert np.isfinite(load_surface(write(name, damaged)).bounds).all()


def test_a_pcd_tells_its_rows_and_where_its_sensor_was(write):
    data = pcd_bytes([[1, 2, 3]] * 5 + [[np.nan] * 3], "binary").replace(b"6\nHEIGHT 1", b"3\nHEIGHT 2")
    raw = read_raw_shape(write("a.pcd", data.replace(b"0 0 0 1 0 0 0", b"10 20 30 0 1 0 0")), "cm")
    assert (raw.grid, len(raw.points)) == ((2, 3), 6)
    assert pytest.approx(spatial.pose([0.1, 0.2, 0.3], np.diag([1, -1, -1]))) == raw.X_FS


@pytest.mark.parametrize(
    ("name", "center", "gap"),
    [("13_bent_link.urdf", [0.05, 0.015, 0.05], 0.025), ("14_link_in_mm.urdf", [0.08, 0.05, 0.05], 0.03)],
)
def test_a_link_has_the_shape_and_the_unit_of_its_mesh(name, center, gap):
    ball = Obstacle("ball", Sphere(0.01), spatial.pose(center))
    model = CollisionModel(Arm((FILES / name).read_text()), [ball], package_dirs=[FILES])
    assert model.nearest([0]).distance == pytest.approx(gap, abs=1e-6)
