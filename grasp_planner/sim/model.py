"""A MuJoCo model of a robot in a scene. Its world frame is the arm's base."""

import contextlib
import enum
import xml.etree.ElementTree as ET
from typing import Any

import mujoco
import numpy as np
import trimesh
from scipy.spatial import ConvexHull, QhullError

from grasp_planner import spatial
from grasp_planner.errors import InputError, unknown_name
from grasp_planner.geometry import Mesh, Surface
from grasp_planner.robot.presets import RobotPreset
from grasp_planner.sim.arm_drive import add_arm_drive
from grasp_planner.sim.drives import DRIVES
from grasp_planner.sim.geoms import add_fixture, add_link_geometry, add_shape, placed, pose_from
from grasp_planner.spatial import Array
from grasp_planner.world.scene import Scene, SceneObject

TIME_STEP = 0.002  # s
_TABLE_HEIGHT = 0.75  # m; the ground lies at least this far below the arm

_CONTACT_TIME = 0.005  # s in which a contact recovers
_CONTACT_STIFFNESS = 1e6  # N/m at each point
_PATCH_RADIUS = 0.003  # m; the lever of a contact's friction against spinning
_ROLLING_RESISTANCE = 0.0005  # m; without it a ball never comes to rest


class Purpose(enum.Enum):
    """Models for each purpose have the same joints, so one can mirror another's state."""

    PHYSICS = enum.auto()  # convex parts
    DEPTH = enum.auto()  # the objects' true surfaces
    PICTURE = enum.auto()  # those, and the robot's visual meshes


class Group(enum.IntEnum):
    """What a geom belongs to. MuJoCo keeps it as the geom's group."""

    FIXTURE = 0
    OBJECT = 1
    ARM = 2
    GRIPPER = 3


def object_body_name(name: str) -> str:
    return f"object:{name}"


def ground_height(scene: Scene) -> float:
    corners = [spatial.transform_points(item.X_WO, item.shape.hull_points()) for item in scene.obstacles]
    return min([-_TABLE_HEIGHT, *(points[:, 2].min() for points in corners)])


def build_spec(robot: RobotPreset, scene: Scene, purpose: Purpose) -> mujoco.MjSpec:
    spec = _robot_spec(robot, purpose)
    exact = purpose is not Purpose.PHYSICS
    spec.worldbody.add_geom(
        name="ground", type=mujoco.mjtGeom.mjGEOM_PLANE, size=[0, 0, 1], pos=[0, 0, ground_height(scene)]
    )
    for obstacle in scene.obstacles:
        body = spec.worldbody.add_body(name=f"fixture:{obstacle.name}")
        for geom in add_fixture(spec, body, obstacle.shape, obstacle.X_WO, exact):
            geom.rgba, geom.group = [*scene.color_of(obstacle), 1], Group.FIXTURE
    for item in scene.objects:
        _add_object(spec, item, exact)
    for geom in spec.geoms:
        geom.density = 0
        if exact:
            geom.contype = geom.conaffinity = 0

    # With MuJoCo's defaults a held object creeps, and needs half as much force again as Coulomb's law says.
    spec.option.timestep = TIME_STEP
    spec.option.cone = mujoco.mjtCone.mjCONE_ELLIPTIC
    spec.option.impratio = 100
    spec.option.noslip_iterations = 5
    spec.option.enableflags |= mujoco.mjtEnableBit.mjENBL_PRIMALNOSLIP  # or else it creeps under a twist
    spec.option.tolerance = 1e-15  # relative to the whole model's inertia, which dwarfs a light object's
    # The contact solver cannot see implicit damping, so a carried object would lag the hand. The drives'
    # inertias keep explicit damping stable.
    spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_EULERDAMP
    return spec


def compile_spec(spec: mujoco.MjSpec) -> mujoco.MjModel:
    try:
        return spec.compile()
    except ValueError as error:
        raise InputError(
            f"MuJoCo cannot build this robot and scene: {' '.join(str(error).split())}"
        ) from None


def _robot_spec(robot: RobotPreset, purpose: Purpose) -> mujoco.MjSpec:
    """MuJoCo reads the URDF's kinematics. The geometry is added here, since it cannot read every mesh."""
    urdf = ET.fromstring(robot.description())
    geometry = {}
    for link in urdf.findall("link"):
        geometry[link.get("name", "")] = link.findall("visual" if purpose is Purpose.PICTURE else "collision")
        link[:] = link.findall("inertial")
    settings = {"fusestatic": "false", "discardvisual": "false", "balanceinertia": "true"}
    settings |= {"boundmass": "1e-3", "boundinertia": "1e-7"}
    ET.SubElement(ET.SubElement(urdf, "mujoco"), "compiler", settings)
    try:
        spec = mujoco.MjSpec.from_string(ET.tostring(urdf, encoding="unicode"))
    except ValueError as error:
        raise InputError(f"MuJoCo cannot read the URDF of '{robot.name}': {error}") from None
    if robot.base_frame not in geometry:
        raise unknown_name("base_frame", robot.base_frame, geometry)

    arms = robot.all_arms
    tool = {
        body.name: 2 << row
        for row, arm in enumerate(arms)
        for body in spec.body(arm.flange_frame).find_all("body")
    }
    for body in spec.bodies[1:]:
        body.gravcomp = 1
        for element in geometry[body.name]:
            for geom in add_link_geometry(spec, body, element, body.name in tool):
                geom.group = Group.GRIPPER if body.name in tool else Group.ARM
                if own := tool.get(body.name):  # a gripper meets everything but itself
                    geom.contype, geom.conaffinity = 1 | own, sum(set(tool.values())) - own
    _put_base_at_origin(spec, robot.base_frame)
    for arm in arms:
        add_arm_drive(spec, arm, urdf)
        if arm.mounted_gripper:
            DRIVES[arm.gripper.kind].add_to(spec, arm.gripper)
    return spec


def _put_base_at_origin(spec: mujoco.MjSpec, base_frame: str) -> None:
    X_WB, body = np.eye(4), spec.body(base_frame)
    while body.name != "world":
        X_WB, body = pose_from(body.pos, body.quat) @ X_WB, body.parent
    for root in spec.worldbody.bodies:
        root.pos, root.quat = placed(spatial.invert(X_WB) @ pose_from(root.pos, root.quat)).values()


def _add_object(spec: mujoco.MjSpec, item: SceneObject, exact: bool) -> None:
    """The body's frame is at the centre of mass, wherever the mesh has its origin."""
    inertia = item.mass * _unit_inertia(item.shape)
    body = spec.worldbody.add_body(name=object_body_name(item.name), mass=item.mass, explicitinertial=True)
    body.ipos = np.zeros(3)
    body.fullinertia = inertia[[0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2]]
    body.add_freejoint()
    # MuJoCo's contacts soften as mass falls. Without this the pads would sink through a light object.
    impedance = max(impedance_for(item.mass, _CONTACT_STIFFNESS), 0.95)
    for geom in add_shape(spec, body, item.shape, spatial.pose(-item.shape.center_of_mass), exact):
        geom.rgba, geom.group = [*item.color, 1], Group.OBJECT
        geom.priority, geom.condim = 1, 6
        geom.friction = [item.friction, item.friction * _PATCH_RADIUS, _ROLLING_RESISTANCE]
        geom.solref, geom.solimp = [_CONTACT_TIME, 1], [impedance, impedance, 0.001, 0.5, 2]


def impedance_for(mass: float, stiffness: float) -> float:
    """MuJoCo's `solimp` that gives each contact point of a free body about that stiffness, in N/m."""
    return float(1 - np.clip(mass / (stiffness * _CONTACT_TIME**2), 1e-4, 0.1))


def _unit_inertia(shape: Surface) -> Array:
    """Of one kilogram, about the centre of mass. A mesh that encloses nothing counts as its hull."""
    if isinstance(shape, Mesh) and (inertia := _solid_inertia(shape)) is not None:
        return inertia
    points = shape.hull_points()
    with contextlib.suppress(QhullError):
        if (inertia := _solid_inertia(Mesh(points, ConvexHull(points - points[0]).simplices))) is not None:
            return inertia
    raise InputError("a flat shape has no volume, and cannot be simulated")


def _solid_inertia(mesh: Mesh) -> Array | None:
    corners = (mesh.vertices - mesh.center_of_mass)[mesh.faces]
    solid: Any = trimesh.triangles.mass_properties(corners, center_mass=np.zeros(3))
    is_solid = solid.volume > 1e-4 * mesh.extents.prod() > 0 and np.linalg.eigvalsh(solid.inertia).min() > 0
    return solid.inertia / solid.volume if is_solid else None
