"""One arm's drivers, in front of the simulator: controllers, a hand, a force sensor and a camera."""

from collections.abc import Callable
from typing import Any

from builtin_interfaces.msg import Time
from geometry_msgs.msg import WrenchStamped
from rclpy.node import Node
from std_msgs.msg import Header

from grasp_planner.robot.wrench_source import WrenchSource
from grasp_planner.ros.convert.standard import wrench_message
from grasp_planner.ros.sim_arm.camera import SimCamera
from grasp_planner.ros.sim_arm.controllers import add_controllers
from grasp_planner.ros.sim_arm.finger_server import SimFingerServer
from grasp_planner.ros.sim_arm.gripper_server import SimGripperServer
from grasp_planner.ros.sim_arm.vacuum_server import SimVacuumServer
from grasp_planner.sim import Simulator

_AT_REST = 1e-3  # rad/s
_SERVERS: dict[str, Any] = {
    "parallel_jaw": SimGripperServer,
    "suction_cup": SimVacuumServer,
    "fingers": SimFingerServer,
}


class SimDriver:
    """Its names are in the namespace of `node`."""

    def __init__(self, node: Node, sim: Simulator, now: Callable[[], float], slider: float) -> None:
        self.node, self.sim, self.camera = node, sim, SimCamera(node, sim)
        self._lockstep = add_controllers(node, sim, now, slider)
        self.gripper = _SERVERS[sim.robot.gripper.kind](node, sim, sim.robot.gripper)
        self._wrenches = node.create_publisher(WrenchStamped, WrenchSource.wrench_topic, 10)

    def awaits_command(self, now: float) -> bool:
        """Whether the arm is moving, and the next command of a stream is late."""
        return self._lockstep.must_wait(now) and bool(abs(self.sim.joint_state().velocity).max() > _AT_REST)

    def publish_wrench(self, stamp: Time) -> None:
        if (wrench := self.sim.wrench()) is not None:
            header = Header(stamp=stamp, frame_id=self.sim.robot.flange_frame)
            self._wrenches.publish(WrenchStamped(header=header, wrench=wrench_message(wrench)))
