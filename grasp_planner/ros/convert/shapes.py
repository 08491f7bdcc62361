"""shape_msgs and PointCloud2 to and from surfaces. What comes in is checked."""

from collections.abc import Sequence

import numpy as np
from geometry_msgs.msg import Point
from numpy.lib.recfunctions import structured_to_unstructured
from sensor_msgs.msg import PointCloud2, PointField
from sensor_msgs_py import point_cloud2
from shape_msgs.msg import Mesh as MeshMessage
from shape_msgs.msg import MeshTriangle, SolidPrimitive
from std_msgs.msg import Header

from grasp_planner.errors import InputError, brief
from grasp_planner.geometry import Box, Cylinder, Mesh, Obstacle, PointCloud, Primitive, Sphere, Surface
from grasp_planner.geometry.cloud import MAX_POINTS
from grasp_planner.geometry.formats.raw import RawShape
from grasp_planner.msg import PlacedShape
from grasp_planner.ros.convert.standard import pose_from_message, stamped_pose_message
from grasp_planner.ros.runtime.frames import Frames
from grasp_planner.spatial import Array
from grasp_planner.world.world import MAX_OBSTACLES

_POSITION, _NORMAL = ("x", "y", "z"), ("normal_x", "normal_y", "normal_z")
_FLOAT_BYTES = {PointField.FLOAT32: 4, PointField.FLOAT64: 8}
_DIMENSIONS = {SolidPrimitive.BOX: 3, SolidPrimitive.SPHERE: 1, SolidPrimitive.CYLINDER: 2}


def primitive_from_message(message: SolidPrimitive) -> Primitive:
    sizes, count = list(message.dimensions), _DIMENSIONS.get(message.type)
    if count is None:
        raise InputError(f"a primitive's type must be BOX, SPHERE or CYLINDER (1 to 3), got {message.type}")
    if len(sizes) < count or any(sizes[count:]):  # MoveIt pads the list with zeros
        raise InputError(f"a primitive of type {message.type} takes {count} dimensions, got {brief(sizes)}")
    if message.type == SolidPrimitive.BOX:
        return Box(sizes)
    if message.type == SolidPrimitive.SPHERE:
        return Sphere(sizes[0])
    return Cylinder(sizes[SolidPrimitive.CYLINDER_RADIUS], sizes[SolidPrimitive.CYLINDER_HEIGHT])


def primitive_message(shape: Primitive) -> SolidPrimitive:
    if isinstance(shape, Sphere):
        return SolidPrimitive(type=SolidPrimitive.SPHERE, dimensions=[shape.radius])
    if isinstance(shape, Cylinder):
        return SolidPrimitive(type=SolidPrimitive.CYLINDER, dimensions=[shape.length, shape.radius])
    return SolidPrimitive(type=SolidPrimitive.BOX, dimensions=shape.extents.tolist())


def mesh_from_message(message: MeshMessage) -> Mesh:
    # Item by item, since NumPy would hold the interpreter's lock for the whole of a nested list.
    vertices = np.fromiter(((p.x, p.y, p.z) for p in message.vertices), (float, 3), len(message.vertices))
    return Mesh(
        vertices,
        np.fromiter((t.vertex_indices for t in message.triangles), (np.intp, 3), len(message.triangles)),
    )


def mesh_message(mesh: Mesh) -> MeshMessage:
    vertices, faces = mesh.as_given
    return MeshMessage(
        vertices=[Point(x=x, y=y, z=z) for x, y, z in vertices.tolist()],
        triangles=[MeshTriangle(vertex_indices=face) for face in faces.astype(np.uint32)],
    )


def cloud_from_message(message: PointCloud2) -> PointCloud:
    raw = raw_cloud_from_message(message)
    return PointCloud(raw.points, raw.normals)


def raw_cloud_from_message(message: PointCloud2) -> RawShape:
    """Every point, NaNs too, with the rows and columns of an organised cloud."""
    rows, columns, step = message.height, message.width, message.point_step
    if not 0 < rows * columns <= MAX_POINTS:
        raise InputError(f"a cloud takes 1 to {MAX_POINTS:,} points, got {columns}×{rows}")
    row_step = message.row_step if rows > 1 else columns * step
    if row_step < columns * step or len(message.data) < row_step * (rows - 1) + columns * step:
        raise InputError(
            f"the cloud's {len(message.data):,} bytes and row_step of {message.row_step} do not fit "
            f"{columns}×{rows} points with a point_step of {step}"
        )
    given = {field.name: field for field in message.fields}
    if not set(_POSITION) <= set(given):
        raise InputError(f"a cloud needs the fields x, y and z, got {brief(list(given))}")
    names = _POSITION + _NORMAL * (set(_NORMAL) <= set(given))
    for field in (given[name] for name in names):
        if field.datatype not in _FLOAT_BYTES:
            raise InputError(f"the cloud's field {field.name} must be FLOAT32 or FLOAT64")
        if field.offset + _FLOAT_BYTES[field.datatype] > step:
            raise InputError(f"the cloud's field {field.name} ends past its point_step")
    fields = [PointField(name=n, offset=given[n].offset, datatype=given[n].datatype, count=1) for n in names]
    # Not read_points, which ignores row_step and swaps the bytes of the caller's message.
    dtype = point_cloud2.dtype_from_fields(fields, step).newbyteorder("<>"[message.is_bigendian])
    records = np.ndarray((rows, columns), dtype, message.data, strides=(row_step, step))
    with np.errstate(invalid="ignore"):
        table = structured_to_unstructured(records, float).reshape(-1, len(names))
    normals = table[:, 3:] if len(names) > 3 else None
    return RawShape(table[:, :3], normals, grid=(rows, columns) if rows > 1 else None)


def cloud_message(cloud: PointCloud, header: Header | None = None) -> PointCloud2:
    rows = cloud.points if cloud.normals is None else np.hstack([cloud.points, cloud.normals])
    fields = [
        PointField(name=name, offset=4 * i, datatype=PointField.FLOAT32, count=1)
        for i, name in enumerate((_POSITION + _NORMAL)[: rows.shape[1]])
    ]
    message = point_cloud2.create_cloud(header or Header(), fields, np.ascontiguousarray(rows, np.float32))
    message.is_dense = True
    return message


def surface_from_messages(primitive: SolidPrimitive, mesh: MeshMessage, cloud: PointCloud2) -> Surface:
    """The one of the three that is filled."""
    given = _filled(primitive, mesh, cloud)
    if len(given) != 1:
        raise InputError(f"fill exactly one of primitive, mesh and cloud, got {', '.join(given) or 'none'}")
    if "primitive" in given:
        return primitive_from_message(primitive)
    return mesh_from_message(mesh) if "mesh" in given else cloud_from_message(cloud)


def placed_from_message(message: PlacedShape, frames: Frames, world_frame: str, role: str) -> Obstacle:
    """The shape and its pose in `world_frame`. `role` names it in errors when it has no name."""
    name = message.name or role
    try:
        shape = surface_from_messages(message.primitive, message.mesh, message.cloud)
        return Obstacle(name, shape, pose_of_shape(message, frames, world_frame))
    except InputError as error:
        raise type(error)(f"{name:.80}: {error}") from None


def pose_of_shape(message: PlacedShape, frames: Frames, world_frame: str) -> Array:
    """A cloud in its own frame is where that frame was at the cloud's stamp."""
    cloud = message.cloud.header
    frame = message.pose.header.frame_id or cloud.frame_id
    X_WF = frames.lookup(world_frame, frame, cloud.stamp if frame == cloud.frame_id else None)
    return X_WF @ pose_from_message(message.pose.pose)


def obstacles_from_messages(
    messages: Sequence[PlacedShape], frames: Frames, world_frame: str
) -> list[Obstacle]:
    """Every one, even where two share a name."""
    if len(messages) > MAX_OBSTACLES:
        raise InputError(f"{len(messages):,} obstacles are past the limit of {MAX_OBSTACLES:,}")
    return [
        placed_from_message(each, frames, world_frame, f"obstacles[{i}]") for i, each in enumerate(messages)
    ]


def named_obstacles(messages: Sequence[PlacedShape], frames: Frames, world_frame: str) -> list[Obstacle]:
    if not all(message.name for message in messages):
        raise InputError("each obstacle needs a name, by which it can be removed")
    return obstacles_from_messages(messages, frames, world_frame)


def has_shape(message: PlacedShape) -> bool:
    return bool(_filled(message.primitive, message.mesh, message.cloud))


def placed_message(placed: Obstacle, frame: str) -> PlacedShape:
    message = PlacedShape(name=placed.name, pose=stamped_pose_message(placed.X_WO, frame))
    if isinstance(placed.shape, Primitive):
        message.primitive = primitive_message(placed.shape)
    elif isinstance(placed.shape, Mesh):
        message.mesh = mesh_message(placed.shape)
    elif isinstance(placed.shape, PointCloud):
        message.cloud = cloud_message(placed.shape)
    else:
        raise InputError(f"no message holds a {type(placed.shape).__name__}")
    return message


def _filled(primitive: SolidPrimitive, mesh: MeshMessage, cloud: PointCloud2) -> list[str]:
    sizes = {
        "primitive": primitive.type or len(primitive.dimensions),
        "mesh": len(mesh.vertices) or len(mesh.triangles),
        "cloud": len(cloud.data) or cloud.width,
    }
    return [name for name, size in sizes.items() if size]
