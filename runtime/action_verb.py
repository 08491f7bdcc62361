"""`ros2 action list` and `ros2 action send_goal` for the private ROS 2, since no wheel has upstream's."""

from ros2cli.command import CommandExtension

_DISCOVERY = 2.0  # s


class ActionCommand(CommandExtension):
    """List the actions, or send a goal."""

    def add_arguments(self, parser, cli_name):
        verbs = parser.add_subparsers(dest="verb", required=True)
        verbs.add_parser("list").add_argument("-t", "--show-types", action="store_true")
        send = verbs.add_parser("send_goal")
        send.add_argument("name")
        send.add_argument("type", help="such as grasp_planner/action/MoveTo")
        send.add_argument("goal", help="its fields, in YAML")
        send.add_argument("-f", "--feedback", action="store_true")

    def main(self, *, parser, args):
        import os

        import rclpy

        rclpy.init(args=[], signal_handler_options=rclpy.SignalHandlerOptions.NO)  # so that it can cancel
        node = rclpy.create_node(f"_ros2cli_{os.getpid()}")
        return _list(node, args) if args.verb == "list" else _send_goal(node, parser, args)


def _list(node, args):
    import rclpy.action

    rclpy.spin_until_future_complete(node, rclpy.Future(), timeout_sec=_DISCOVERY)
    for name, types in sorted(rclpy.action.get_action_names_and_types(node)):
        print(f"{name} [{', '.join(types)}]" if args.show_types else name)
    return 0


def _send_goal(node, parser, args):
    import rclpy.action
    import yaml
    from action_msgs.msg import GoalStatus
    from rosidl_runtime_py import message_to_yaml, set_message_fields
    from rosidl_runtime_py.utilities import get_action

    def reply(future):
        while not future.done():
            rclpy.spin_once(node, timeout_sec=0.1)
        return future.result()

    def show(message):
        print(f"Feedback:\n{message_to_yaml(message.feedback)}", flush=True)

    try:
        kind = get_action(args.type)
        set_message_fields(goal := kind.Goal(), yaml.safe_load(args.goal) or {})
    except (ImportError, AttributeError, TypeError, ValueError, AssertionError, yaml.YAMLError) as error:
        parser.error(f"the goal cannot be made: {error}")
    client = rclpy.action.ActionClient(node, kind, args.name)
    print("Waiting for an action server to become available...", flush=True)
    client.wait_for_server()
    if not (handle := reply(client.send_goal_async(goal, show if args.feedback else None))).accepted:
        return "Goal was rejected."
    ending = handle.get_result_async()
    try:
        reply(ending)
    except KeyboardInterrupt:
        handle.cancel_goal_async()
    status = {GoalStatus.STATUS_SUCCEEDED: "SUCCEEDED", GoalStatus.STATUS_CANCELED: "CANCELED"}
    print(f"Result:\n{message_to_yaml(reply(ending).result)}")
    print(f"Goal finished with status: {status.get(ending.result().status, 'ABORTED')}")
    return 0
