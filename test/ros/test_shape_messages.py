import array

import numpy as np
import pytest
from geometry_msgs.msg import Point
from hypothesis import example, given, settings
from hypothesis import strategies as st
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import PointCloud2, PointField
from shape_msgs.msg import Mesh, MeshTriangle, SolidPrimitive
from std_msgs.msg import Header
from support.shapes import as_mesh, pebble
from visualization_msgs.msg import Marker

from grasp_planner.errors import InputError
from grasp_planner.geometry import Box, Cylinder, Obstacle, PointCloud, Sphere
from grasp_planner.mechanics import Contact
from grasp_planner.msg import PlacedShape
from grasp_planner.ros.convert import shapes as shape_messages
from grasp_planner.ros.convert.markers import contact_markers

SHAPES = [
    Box([1, 2, 3]),
    Sphere(0.5),
    Cylinder(0.1, 2),
    as_mesh(pebble(1)),
    PointCloud(np.eye(3), -np.eye(3)),
]


@pytest.mark.parametrize("shape", SHAPES, ids=lambda shape: type(shape).__name__)
def test_a_shape_survives_the_wire(shape):
    sent = shape_messages.placed_message(Obstacle("thing", shape), "world")
    got = deserialize_message(serialize_message(sent), PlacedShape)
    back = shape_messages.surface_from_messages(got.primitive, got.mesh, got.cloud)
    assert type(back) is type(shape)
    for name in ("bounds", "faces", "normals"):
        assert np.array_equal(getattr(back, name, 0), getattr(shape, name, 0))


def test_a_cylinder_gives_its_height_first():
    message = SolidPrimitive(type=SolidPrimitive.CYLINDER, dimensions=[0.3, 0.02])
    assert shape_messages.primitive_from_message(message) == Cylinder(radius=0.02, length=0.3)


def test_an_organised_big_endian_cloud_with_padding_and_nans():
    points, rows = np.arange(12.0).reshape(2, 2, 3), np.zeros((2, 9), ">f8")
    points[1, 0] = np.nan
    rows[:, 1:4], rows[:, 5:8] = points[:, 0], points[:, 1]
    fields = [PointField(name=n, offset=8 + 8 * i, datatype=PointField.FLOAT64) for i, n in enumerate("xyz")]
    message = PointCloud2(width=2, height=2, fields=fields, is_bigendian=True, point_step=32, row_step=72)
    message.data = array.array("B", rows.tobytes())
    assert shape_messages.cloud_from_message(message).points.tolist() == [[0, 1, 2], [3, 4, 5], [9, 10, 11]]


def test_a_request_needs_exactly_one_shape():
    with pytest.raises(InputError, match="got none"):
        shape_messages.surface_from_messages(SolidPrimitive(), Mesh(), PointCloud2())
    with pytest.raises(InputError, match="got primitive, cloud"):
        shape_messages.surface_from_messages(SolidPrimitive(type=1), Mesh(), PointCloud2(width=1))


def assert_finite(surface):
    assert np.isfinite([*surface.bounds, surface.center_of_mass]).all()


COUNTS = st.integers(0, 4) | st.just(2**32 - 1)
NUMBERS = st.floats(-1, 1) | st.floats()
CLOUD_FAULTS = {
    "width": COUNTS,
    "height": COUNTS,
    "point_step": st.integers(0, 30),
    "row_step": st.integers(0, 99),
    "is_bigendian": st.booleans(),
    "data": st.binary(min_size=60, max_size=100).map(lambda data: array.array("B", data)),
}


@settings(max_examples=300)
@given(
    st.fixed_dictionaries({}, optional=CLOUD_FAULTS), st.integers(0, 5), st.integers(0, 24), st.integers(6, 9)
)
@example({}, 0, 0, PointField.FLOAT32)
def test_a_broken_cloud_works_or_is_refused(may_refuse, faults, field, offset, datatype):
    message = shape_messages.cloud_message(SHAPES[-1])
    message.fields[field].offset, message.fields[field].datatype = offset, datatype
    for name, value in faults.items():
        setattr(message, name, value)
    with may_refuse(unless=not faults and (offset, datatype) == (4 * field, PointField.FLOAT32)):
        assert_finite(shape_messages.cloud_from_message(message))


@settings(max_examples=200)
@given(st.integers(0, 6), st.lists(NUMBERS, max_size=3))
@example(SolidPrimitive.BOX, [0.1, 0.2, 0.3])
@example(SolidPrimitive.SPHERE, [0.1])
@example(SolidPrimitive.CYLINDER, [0.1, 0.2])
def test_a_broken_primitive_works_or_is_refused(may_refuse, kind, sizes):
    counts = {SolidPrimitive.BOX: 3, SolidPrimitive.SPHERE: 1, SolidPrimitive.CYLINDER: 2}
    with may_refuse(unless=len(sizes) == counts.get(kind) and all(0.01 < size < 1 for size in sizes)):
        assert_finite(shape_messages.primitive_from_message(SolidPrimitive(type=kind, dimensions=sizes)))


CORNERS = [Point(), Point(x=0.1), Point(y=0.1), Point(z=0.1)]


@settings(max_examples=200)
@given(
    st.lists(st.builds(Point, x=NUMBERS, y=st.floats(-1, 1), z=st.floats(0, 1)), max_size=6),
    st.lists(st.lists(st.integers(0, 4), min_size=3, max_size=3), max_size=6),
)
@example(CORNERS, [[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]])
@example(CORNERS, [[0, 1, 2], [0, 1, 3], [0, 3, 2]])
def test_a_broken_mesh_works_or_is_refused(may_refuse, vertices, faces):
    message = Mesh(vertices=vertices, triangles=[MeshTriangle(vertex_indices=face) for face in faces])
    with may_refuse(unless=vertices is CORNERS):
        assert_finite(shape_messages.mesh_from_message(message))


def test_markers_clear_the_stale_ones_and_draw_true_cones():
    header, contact = Header(frame_id="world"), Contact([0.1, 0, 0], [-1, 0, 0], "soft", friction=0.5)
    assert [marker.action for marker in contact_markers(header, np.eye(4), []).markers] == [Marker.DELETEALL]
    clear, *drawn = contact_markers(
        header, np.eye(4), [([contact], np.array([[-2.0, 0, 0, 0, 0, 0]]))]
    ).markers
    assert clear.action == Marker.DELETEALL
    assert len({marker.id for marker in drawn}) == len(drawn)
    cone = next(marker for marker in drawn if marker.ns == "friction cones")
    assert max(np.hypot(p.y, p.z) / (0.1 - p.x) for p in cone.points if p.x < 0.1) == pytest.approx(0.5)
