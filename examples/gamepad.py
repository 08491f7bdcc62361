"""Drives the tool with a gamepad, while its left shoulder button is held.

    ros2 run joy joy_node
    ./run python examples/gamepad.py

The numbers are those of an Xbox pad under `joy_node`. Change them for yours.
"""

import contextlib

import rclpy
from geometry_msgs.msg import TwistStamped
from rclpy.executors import ExternalShutdownException
from sensor_msgs.msg import Joy

LEFT_X, LEFT_Y, RIGHT_X, RIGHT_Y = 0, 1, 3, 4  # axes
ENABLE = 4  # a button
LINEAR_SPEED, ANGULAR_SPEED = 0.2, 0.6  # m/s and rad/s, with a stick at its stop


def twist_for(joy):
    message = TwistStamped()  # no frame is the arm's base, and no stamp is now
    message.twist.linear.x = LINEAR_SPEED * joy.axes[LEFT_Y]
    message.twist.linear.y = LINEAR_SPEED * joy.axes[LEFT_X]
    message.twist.linear.z = LINEAR_SPEED * joy.axes[RIGHT_Y]
    message.twist.angular.z = ANGULAR_SPEED * joy.axes[RIGHT_X]
    return message


def main():
    rclpy.init()
    node = rclpy.create_node("gamepad")
    twists = node.create_publisher(TwistStamped, "diff_ik/delta_twist_cmds", 1)

    def on_joy(joy):
        # One twist for each report and no timer, so that the arm stops if the gamepad falls silent.
        if joy.buttons[ENABLE]:
            twists.publish(twist_for(joy))

    node.create_subscription(Joy, "joy", on_joy, 1)
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(node)


if __name__ == "__main__":
    main()
