"""The simulated devices of one arm: its controllers, its hand and its force sensor."""

from collections.abc import Iterator, Mapping

import mujoco
from numpy.typing import ArrayLike

from grasp_planner.errors import InputError
from grasp_planner.geometry import Surface
from grasp_planner.robot.controllers import split_joints
from grasp_planner.robot.hands import Gripper
from grasp_planner.robot.presets import RobotPreset
from grasp_planner.sim.arm_drive import ArmDrive
from grasp_planner.sim.drives import DRIVES
from grasp_planner.sim.force_sensor import ForceSensor, WristSensor
from grasp_planner.spatial import Array, as_array


class Devices:
    """`controllers` has the arm's own, and then one for each of the preset's `axis_controllers`."""

    def __init__(
        self,
        model: mujoco.MjModel,
        data: mujoco.MjData,
        robot: RobotPreset,
        shapes: Mapping[int, Surface],
        sensor: ForceSensor | None,
        seed: int,
    ) -> None:
        if robot.arm and not isinstance(robot.gripper, Gripper):
            raise InputError(
                f"a cell is simulated only with jaws, and '{robot.arm}' has another kind of hand"
            )
        self.robot, self._parts = robot, split_joints(robot.joints, robot.driver.axes)
        self.controllers = [ArmDrive(model, data, [robot.joints[i] for i in part]) for part in self._parts]
        joints = [model.joint(name).id for name in robot.joints]
        self.qpos_index, self.dof_index = model.jnt_qposadr[joints], model.jnt_dofadr[joints]
        self.put(robot.home)
        self.gripper = DRIVES[robot.gripper.kind](model, data, robot.gripper, shapes)
        self.sensor = WristSensor(model, data, sensor, robot.flange_frame, seed) if sensor else None

    def put(self, q: ArrayLike) -> None:
        """At rest there."""
        for controller, positions in self.shared_out(q, "joint positions"):
            controller.reset(positions)

    def shared_out(self, rows: ArrayLike, name: str, *leading: int) -> Iterator[tuple[ArmDrive, Array]]:
        """Each controller with its own joints' columns. `leading` is the shape before those."""
        checked = as_array(rows, (*leading, len(self.robot.joints)), name)
        return zip(self.controllers, (checked[..., part] for part in self._parts), strict=True)
