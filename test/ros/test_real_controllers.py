"""arm.launch.py beside the real controller manager, with each driver's default controller. In real time."""

import contextlib

import numpy as np
import pytest
from geometry_msgs.msg import TwistStamped
from rclpy.action import ActionClient
from sensor_msgs.msg import JointState
from support.launched import executable, launched, started
from support.mock_grippers import FrankaHand, Robotiq
from support.real_arms import REAL_ARMS
from support.ros2_control import ros2_control
from support.ros_graph import Probe

from grasp_planner.action import MoveTo
from grasp_planner.msg import ServoStatus
from grasp_planner.robot import Arm, load_robot
from grasp_planner.ros.convert.standard import twist_message


class Operator(Probe):
    """It also stands in for the gripper, whose controllers the wheel lacks."""

    now = 0.0

    def __init__(self, real):
        super().__init__()
        self.names, self.q = list(real.joints), None
        self.create_subscription(JointState, real.states_topic, self._on_joints, 1)
        self.statuses = self.record(ServoStatus, "diff_ik/status", 1)
        self.twists = self.create_publisher(TwistStamped, "diff_ik/delta_twist_cmds", 1)
        self.moves = ActionClient(self, MoveTo, "pick_place/move_to")
        self._hand = (FrankaHand if "franka" in real.gripper.action else Robotiq)(self, real.gripper)
        self._hand.serve()
        fingers = self.create_publisher(JointState, real.gripper.states_topic, 1)
        state = JointState(name=[real.gripper.joint], position=[self._hand.position])
        self.create_timer(1 / 15, lambda: fingers.publish(state))

    def _on_joints(self, message):
        if self.names[0] in message.name:
            self.q = np.array([message.position[message.name.index(name)] for name in self.names])

    def await_state(self, state):
        self.statuses.clear()
        self.wait_for(lambda: self.statuses and self.statuses[-1].state == state, f"diff_ik to be {state}")

    def start_move(self, q, speed=0.0):
        goal = MoveTo.Goal(joints=JointState(name=self.names, position=q.tolist()), speed=speed)
        self.wait_for(self.moves.server_is_ready, "pick_place")
        return self.result_of(self.moves.send_goal_async(goal))


@pytest.mark.parametrize(("name", "slider"), [("ur5e", 0.5), ("fr3", 1.0)])
def test_preflight_a_twist_a_move_and_a_cancel(name, slider, tmp_path):
    real, robot = REAL_ARMS[name], load_robot(name)
    arm = Arm(real.urdf(), real.base, real.flange[0], tool_offset=robot.X_FG)
    with (
        ros2_control(real, robot.home, tmp_path, slider=slider) as host,
        launched("arm.launch.py", robot=name) as launch,
        contextlib.closing(Operator(real)) as operator,
    ):
        operator.wait_for(lambda: "host: ready" in host.output or host.process.poll() is not None, "the host")
        assert host.process.poll() is None, host.output
        operator.await_state("idle")
        with started(
            executable("preflight"), "--ros-args", "-p", f"robot:={name}", "-p", "patience:=60"
        ) as check:
            operator.wait_for(lambda: check.process.poll() is not None, "preflight")
            assert (check.process.returncode, "no controller manager" in check.output) == (0, False), (
                check.output
            )

        start = arm.tool_pose(operator.q)
        twist = TwistStamped(twist=twist_message(np.array([0, 0.05, 0, 0, 0, 0])))
        sender = operator.create_timer(0.02, lambda: operator.twists.publish(twist))
        operator.wait_for(lambda: (arm.tool_pose(operator.q) - start)[1, 3] > 0.04, "the tool to move")
        operator.destroy_timer(sender)
        operator.await_state("idle")
        assert np.abs((arm.tool_pose(operator.q) - start)[[0, 2], 3]).max() < 0.001

        target = robot.home + 0.15
        result = operator.result_of(operator.start_move(target).get_result_async()).result
        assert result.error_code == MoveTo.Result.SUCCEEDED, result.message
        operator.wait_for(lambda: np.abs(operator.q - target).max() < 1e-3, "the joints to read the target")
        assert "Goal reached, success" in host.output

        handle = operator.start_move(robot.home, speed=0.1)
        operator.wait_for(lambda: operator.q[0] < target[0] - 0.02, "the arm to move")
        handle.cancel_goal_async()
        assert operator.result_of(handle.get_result_async()).result.error_code == MoveTo.Result.CANCELED
        operator.await_state("idle")
        assert operator.q[0] > robot.home[0] + 0.03 and np.ptp(operator.q - robot.home) < 1e-3
        assert "Traceback" not in launch.output and "unsafe_command" not in launch.output
