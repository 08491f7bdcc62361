"""An arm, its gripper and a scene in MuJoCo. Objects are held by friction alone."""

import copy
import dataclasses
from functools import cached_property
from typing import NamedTuple

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from grasp_planner import spatial, values
from grasp_planner.errors import InputError, SolverError, unknown_name
from grasp_planner.robot.presets import RobotPreset
from grasp_planner.sim.bodies import FreeBody, scatter
from grasp_planner.sim.depth_camera import RANGE, Renderer, miscalibrated, with_faults
from grasp_planner.sim.devices import Devices
from grasp_planner.sim.force_sensor import ForceSensor, add_force_sensor
from grasp_planner.sim.friction import PairFriction
from grasp_planner.sim.geoms import pose_from
from grasp_planner.sim.model import (
    TIME_STEP,
    Group,
    Purpose,
    build_spec,
    compile_spec,
    ground_height,
    object_body_name,
)
from grasp_planner.sim.pouring import pour
from grasp_planner.sim.referee import ObservedCollision, Referee, Touches, exclude_neighbours
from grasp_planner.spatial import Array
from grasp_planner.world.camera import Camera
from grasp_planner.world.finger_grip import Posture
from grasp_planner.world.scene import Bin, Scene

_DIVERGED = [int(getattr(mujoco.mjtWarning, f"mjWARN_BAD{name}")) for name in ("QPOS", "QVEL", "QACC")]
_USUAL_SENSOR = ForceSensor()
_LONGEST_STRIDE = 10  # steps of physics between updates of the drives


class JointReadings(NamedTuple):
    position: Array
    velocity: Array


@dataclasses.dataclass
class _Run:
    """What changes, and is shared by the views of a cell's arms."""

    seed: int
    rng: np.random.Generator
    efforts: Array  # of the motors, over the last step
    owed: float = 0.0  # s


class Simulator:
    """Poses are in the arm's base frame, and joints in the preset's order. A seed fixes the run.

    With `force_sensor=None` the arm has no sensor at its wrist.
    """

    def __init__(
        self,
        robot: RobotPreset,
        scene: Scene,
        seed: int = 0,
        force_sensor: ForceSensor | None = _USUAL_SENSOR,
    ) -> None:
        values.check_range(values.as_integer(seed), low=0)
        self.robot, self.scene, self.force_sensor = robot, scene, force_sensor
        spec = build_spec(robot, scene, Purpose.PHYSICS)
        exclude_neighbours(spec, robot)
        for arm in robot.all_arms if force_sensor else ():
            add_force_sensor(spec, arm.flange_frame)
        self.model = compile_spec(spec)
        self.data = mujoco.MjData(self.model)
        self._bodies = {item.name: FreeBody(self.model, self.data, item) for item in scene.objects}
        shapes = {body.id: body.item.shape for body in self._bodies.values()}
        self._all = [
            Devices(self.model, self.data, arm, shapes, force_sensor, seed + row)
            for row, arm in enumerate([robot, *robot.neighbours])
        ]
        self.devices = self._all[0]
        self._referee = Referee(self.model, self.data)
        self._friction = PairFriction(self.model, self.data, scene) if scene.frictions or scene.bins else None
        self._run = _Run(seed, np.random.default_rng(seed), np.zeros(self.model.nv))
        self.reset(seed)

    def for_arm(self, name: str) -> "Simulator":
        """The same simulation, with the commands and readings of the cell's arm of that name."""
        other, arms = copy.copy(self), {each.robot.arm: each for each in self._all}
        other.devices = arms[values.as_choice(name, arms, "arm")]
        neighbours = tuple(each.robot for each in self._all if each is not other.devices)
        other.robot = dataclasses.replace(other.devices.robot, neighbours=neighbours)
        return other

    def reset(self, seed: int = 0, q: ArrayLike | None = None, width: Posture | None = None) -> None:
        """Back to time zero: the arm at `q` or at home, the hand at `width` or open, the objects at rest."""
        values.check_range(values.as_integer(seed), low=0)
        run = self._run
        run.seed, run.rng, run.owed = seed, np.random.default_rng(seed), 0.0
        mujoco.mj_resetData(self.model, self.data)
        for each in self._all:
            each.put(q if q is not None and each is self.devices else each.robot.home)
            each.gripper.reset(width if each is self.devices else None)
        bodies = list(self._bodies.values())
        for body in bodies:
            if body.item.X_WO is not None:
                body.put(body.item.X_WO)
        if any(body.item.X_WO is None for body in bodies):
            if not self.scene.bins:
                raise InputError("in a scene with no bin, every object needs a pose")
            if self.scene.bins[0].heaped:
                pour(bodies, self.scene.bins[0], self._run.rng, self.step)
            else:
                scatter(bodies, self.scene.bins[0], ground_height(self.scene), self._run.rng, self.step)
        self.data.time = run.owed = 0.0
        self._referee.forget()
        mujoco.mj_forward(self.model, self.data)
        run.efforts = np.zeros(self.model.nv)
        for row, each in enumerate(self._all):
            if each.sensor:
                each.sensor.reset(seed + row)

    def step(self, duration: float = TIME_STEP) -> None:
        """Advance in steps of 2 ms. What is left over is carried to the next call."""
        run, efforts, count = self._run, np.zeros(self.model.nv), 0
        run.owed += values.as_number(duration)
        controllers = [controller for each in self._all for controller in each.controllers]
        grippers = [each.gripper for each in self._all]
        sensors = [each.sensor for each in self._all if each.sensor]
        while due := int(max(run.owed, 0) / TIME_STEP + 1e-6):
            steps = min(due, _LONGEST_STRIDE) if all(each.is_steady for each in controllers) else 1
            for controller in controllers:
                controller.update(steps)
            for gripper in grippers:
                gripper.update()
            for _ in range(steps):
                mujoco.mj_step1(self.model, self.data)
                if self._friction:
                    self._friction.apply()
                for gripper in grippers:
                    gripper.touch()
                mujoco.mj_step2(self.model, self.data)
                self._referee.watch()
                efforts += self.data.qfrc_actuator
                for sensor in sensors:
                    sensor.sample()
            run.owed, count = run.owed - steps * TIME_STEP, count + steps
        if count:
            run.efforts = efforts / count
        if self.data.warning.number[_DIVERGED].any():
            raise SolverError("the physics diverged; check the scene for overlapping or very light objects")

    @property
    def time(self) -> float:
        return round(float(self.data.time), 9)

    # Commands. Each stays in force until the next.

    def command_velocity(self, velocity: ArrayLike) -> None:
        for controller, own in self.devices.shared_out(velocity, "joint velocities"):
            controller.command_velocity(own)

    def command_position(self, position: ArrayLike) -> None:
        for controller, own in self.devices.shared_out(position, "joint positions"):
            controller.command_position(own)

    def command_trajectory(
        self, times: ArrayLike, positions: ArrayLike, velocities: ArrayLike | None = None
    ) -> None:
        """Times count from now. It is cubic with `velocities`, which must end at zero, and linear without."""
        shared_out = self.devices.shared_out
        rates = {} if velocities is None else dict(shared_out(velocities, "a trajectory's velocities", -1))
        for controller, own in shared_out(positions, "a trajectory's positions", -1):
            controller.command_trajectory(times, own, rates.get(controller))

    def command_gripper(self, width: Posture, force: float | None = None) -> None:
        """Move to a width or a posture. A jaw stalls on the way with `force`, by default the greatest."""
        self.devices.gripper.command(width, self.robot.gripper.max_force if force is None else force)

    def feed(self, name: str, X_WO: ArrayLike) -> None:
        """Bring an object that the hand does not touch to a pose, at rest, as a conveyor would."""
        if self.is_in_hand(name):
            raise InputError(f"'{name}' is in the hand")
        self._body(name).put(spatial.as_pose(X_WO, "the pose"))

    # What a real robot could measure

    def joint_state(self) -> JointReadings:
        return JointReadings(self.data.qpos[self.devices.qpos_index], self.data.qvel[self.devices.dof_index])

    def joint_efforts(self) -> Array:
        """The torque of each joint's motor in N·m, as the mean over the last `step`."""
        return (self._run.efforts + self.data.qfrc_gravcomp)[self.devices.dof_index]

    def wrench(self) -> Array | None:
        """The wrist sensor's reading: what the tool applies to it, in the flange's frame, with its weight.

        It is None if there is no sensor, or that is silent.
        """
        return self.devices.sensor.read() if self.devices.sensor else None

    @property
    def sensor_lag(self) -> float:
        """s by which the wrist sensor's readings are late."""
        return self.devices.sensor.lag if self.devices.sensor else 0.0

    @property
    def sensor_fault(self) -> str:
        """Set it to `stale`, `frozen`, `nan` or `saturated` to break the wrist sensor. "" mends it."""
        return self.devices.sensor.fault if self.devices.sensor else ""

    @sensor_fault.setter
    def sensor_fault(self, fault: str) -> None:
        if self.devices.sensor is None:
            raise InputError("this simulator has no force sensor")
        self.devices.sensor.fault = fault

    @property
    def gripper_width(self) -> float:
        return self.devices.gripper.width

    @property
    def gripper_joints(self) -> Array | None:
        """rad, of a hand with fingers."""
        return self.devices.gripper.joints

    @property
    def gripper_positions(self) -> dict[str, float]:
        """Of any hand's joints, by name."""
        joints = self.devices.gripper.joints
        return self.robot.gripper.posture(self.devices.gripper.width if joints is None else joints)

    @property
    def neighbours_positions(self) -> dict[str, float]:
        """Of the joints of a cell's other arms and their hands, by name."""
        names = (name for arm in self.robot.neighbours for name in arm.all_joints)
        return {name: float(self.data.joint(name).qpos[0]) for name in names}

    @property
    def gripper_speed(self) -> float:
        """How fast the width grows."""
        return self.devices.gripper.width_rate

    def depth_cloud(self, camera: Camera) -> Array:
        """The points that a camera sees, in the base frame. The robot casts shadows, but is left out."""
        (model, data), camera = self._seen_now(), self.camera_now(camera)
        eye, rays = camera.X_WC[:3, 3].copy(), camera.rays()
        geoms, ranges = np.empty(len(rays), np.int32), np.empty(len(rays))
        mujoco.mj_multiRay(
            model, data, eye, rays.ravel(), None, True, -1, geoms, ranges, None, len(rays), RANGE
        )
        kept = (geoms >= 0) & (ranges < RANGE) & (model.geom_group[geoms] <= Group.OBJECT)
        ranges = ranges[kept] + self._run.rng.normal(0, camera.sensor.noise, kept.sum())
        return eye + rays[kept] * ranges[:, None]

    def depth_image(self, camera: Camera) -> Array:
        """z in m, and zero for none, with the sensor's faults and the robot in it.

        It is taken from a little off `camera.X_WC`, by an error that the seed fixes.
        """
        model, data = self._seen_now()
        exact, geoms = self._renderer.render(data, self.true_camera(camera))
        depth = with_faults(exact, camera.sensor, self._run.rng)
        glass = [model.body(object_body_name(item.name)).id for item in self.scene.objects if item.no_depth]
        return np.where(np.isin(model.geom_bodyid[geoms], glass), 0.0, depth) if glass else depth

    def camera_now(self, camera: Camera) -> Camera:
        """With its pose in the base frame, as its calibration has it, if it rides on a link."""
        return Camera(self.link_pose(camera.link) @ camera.X_WC, camera.sensor) if camera.link else camera

    # Ground truth

    def true_camera(self, camera: Camera) -> Camera:
        """Where it really is."""
        return miscalibrated(self.camera_now(camera), np.random.default_rng([self._run.seed, 1]))

    def link_pose(self, link: str = "") -> Array:
        """By default, of the grasp frame."""
        link = link or self.robot.grasp_frame
        if mujoco.mj_name2id(self.model, mujoco.mjtObj.mjOBJ_BODY, link) < 0:
            raise unknown_name("link", link, (self.model.body(i).name for i in range(self.model.nbody)))
        mujoco.mj_kinematics(self.model, self.data)
        body = self.data.body(link)
        return pose_from(body.xpos, body.xquat)

    def object_pose(self, name: str) -> Array:
        return self._body(name).pose()

    @property
    def pad_force(self) -> float:
        """N along the closing axis, as the mean of the two pads; or a cup's vacuum force."""
        return self.devices.gripper.force

    def contact_force(self, held: str = "") -> Array:
        """N in the base's axes, that all else applies to the hand and to the object `held`."""
        own = self.model.geom_group == Group.GRIPPER
        if held:
            own |= self.model.geom_bodyid == self._body(held).id
        contacts, total, wrench = self.data.contact, np.zeros(3), np.zeros(6)
        signs = np.diff(own[contacts.geom].astype(int)).ravel()
        for index in np.flatnonzero(signs):
            mujoco.mj_contactForce(self.model, self.data, index, wrench)
            total += signs[index] * wrench[:3] @ contacts.frame[index].reshape(3, 3)
        return total

    def is_in_hand(self, name: str) -> bool:
        return Group.GRIPPER in self._referee.touching(self._body(name).id)

    def is_at_rest(self, name: str) -> bool:
        """Whether an object is still, and leans on something other than the robot."""
        body = self._body(name)
        touched = self._referee.touching(body.id)
        return body.is_still() and bool(touched) and not touched & {Group.ARM, Group.GRIPPER}

    def is_at_rest_in(self, name: str, bin_: Bin | str) -> bool:
        bin_ = self.scene.bin(bin_) if isinstance(bin_, str) else bin_
        return self.is_at_rest(name) and bin_.holds(self._body(name).hull())

    def take_touches(self, name: str) -> Touches:
        """Whether the hand has touched an object since the last call, and the names of all else that has."""
        return self._referee.take_touches(self._body(name).id)

    @property
    def collisions(self) -> list[ObservedCollision]:
        """Every pair that should not have touched since the reset, with the first time that it did."""
        return list(self._referee.collisions.values())

    def _body(self, name: str) -> FreeBody:
        if name not in self._bodies:
            raise unknown_name("object", name, self._bodies)
        return self._bodies[name]

    def _seen_now(self) -> tuple[mujoco.MjModel, mujoco.MjData]:
        model, data = self._seen
        data.qpos[:] = self.data.qpos
        mujoco.mj_kinematics(model, data)
        return model, data

    @cached_property
    def _renderer(self) -> Renderer:
        return Renderer(self._seen[0])

    @cached_property
    def _seen(self) -> tuple[mujoco.MjModel, mujoco.MjData]:
        model = compile_spec(build_spec(self.robot, self.scene, Purpose.DEPTH))
        return model, mujoco.MjData(model)
