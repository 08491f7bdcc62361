"""The gripper's client, against a driver that loses a goal."""

import contextlib

from control_msgs.action import GripperCommand
from rclpy.action import ActionServer, GoalResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future
from support.ros_graph import Probe

from grasp_planner.robot import load_robot
from grasp_planner.ros.clients.gripper import GripperClient


def test_a_command_whose_goal_gets_no_answer_is_sent_again():
    gripper, heard = load_robot("panda").gripper, []

    async def answer_all_but_the_first(goal):
        heard.append(goal.command)
        if len(heard) == 1:
            await Future()
        return GoalResponse.ACCEPT

    def execute(handle):
        handle.succeed()
        return GripperCommand.Result(reached_goal=True)

    with contextlib.closing(Probe()) as node:
        ActionServer(
            node,
            GripperCommand,
            gripper.action,
            execute,
            goal_callback=answer_all_but_the_first,
            callback_group=ReentrantCallbackGroup(),
        )
        client = GripperClient(node, gripper)
        node.wait_for(lambda: not client.absence(), "the driver")
        client.command(0.06, 40.0)
        node.wait_for(lambda: not client.is_busy, "the command's end")
    assert [command.position for command in heard] == [0.03, 0.03]
