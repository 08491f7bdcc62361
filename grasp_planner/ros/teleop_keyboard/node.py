"""Drive the tool and the gripper from a terminal. See docs/nodes/teleop_keyboard.md."""

import os
import re
import select
import termios
import time
import tty
from dataclasses import dataclass

import numpy as np
from geometry_msgs.msg import TwistStamped
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from std_msgs.msg import Header

from grasp_planner.options import Options, option
from grasp_planner.robot import load_robot
from grasp_planner.ros.clients.hand import connect
from grasp_planner.ros.convert.standard import twist_message
from grasp_planner.ros.runtime.parameters import declare_options
from grasp_planner.ros.runtime.spinning import run_node

_HELP = """Hold a key to move; any other key stops. Ctrl-C quits.
  w/s  ±x    a/d  ±y    r/f  ±z        o  open the gripper
  l/j  roll  i/k  pitch q/e  yaw       c  close it"""
_AXIS_KEYS = ("ws", "ad", "rf", "lj", "ik", "qe")
_MOTIONS = {
    key: sign * np.eye(6)[axis]
    for axis, keys in enumerate(_AXIS_KEYS)
    for key, sign in zip(keys, (1, -1), strict=True)
}
_ESCAPE_SEQUENCE = re.compile(r"\x1b(\[[0-9;]*|O)?.?")  # the left arrow ends in D, and must not act as one
_PERIOD = 0.02  # s
_STDIN = 0


@dataclass(frozen=True, kw_only=True)
class TeleopOptions(Options):
    robot: str = option("panda", "A preset's name or file, for its gripper.")
    frame: str = option("", "The frame whose axes the keys follow. Empty: the arm's base.")
    linear_speed: float = option(0.1, "While a key is held.", unit="m/s", above=0, high=1)
    angular_speed: float = option(0.5, "While a key is held.", unit="rad/s", above=0, high=3)
    grip_force: float = option(30.0, "On each pad.", unit="N", above=0)
    key_timeout: float = option(0.2, "How long one key press moves the arm.", unit="s", above=0, high=1)


PARAMETERS = (TeleopOptions,)


class TeleopKeyboard(Node):
    """A terminal reports no key releases, so a key counts as held for as long as it repeats."""

    def __init__(self) -> None:
        super().__init__("teleop_keyboard")
        self._options = options = declare_options(self, TeleopOptions)
        self._gripper = load_robot(options.robot).mounted_gripper
        self._fingers = connect(self, self._gripper) if self._gripper else None
        self._twists = self.create_publisher(TwistStamped, "diff_ik/delta_twist_cmds", 1)
        self._speeds = np.repeat([options.linear_speed, options.angular_speed], 3)
        self._motion, self._until = np.zeros(6), 0.0
        self.create_timer(_PERIOD, self._tick, clock=Clock(clock_type=ClockType.STEADY_TIME))
        self._terminal = termios.tcgetattr(_STDIN) if os.isatty(_STDIN) else None
        if self._terminal:
            tty.setcbreak(_STDIN)
        print(_HELP, flush=True)

    def wind_down(self) -> bool:
        if self._terminal and os.isatty(_STDIN):  # one that has hung up is no longer a terminal
            termios.tcsetattr(_STDIN, termios.TCSAFLUSH, self._terminal)
        if self._motion.any():
            self._send(np.zeros(6))
        return True

    def _tick(self) -> None:
        if select.select([_STDIN], [], [], 0)[0]:
            typed = os.read(_STDIN, 1024).decode(errors="replace")
            if not typed:
                raise SystemExit(0)
            for key in _ESCAPE_SEQUENCE.sub(" ", typed).lower().replace("\n", ""):
                self._press(key)
        if self._motion.any():  # then silence, so that other senders can take over
            self._send(self._motion if time.monotonic() < self._until else np.zeros(6))

    def _press(self, key: str) -> None:
        self._until = 0.0
        if key in _MOTIONS:
            self._motion, self._until = _MOTIONS[key], time.monotonic() + self._options.key_timeout
            if not self._twists.get_subscription_count():
                self.get_logger().warning(
                    f"Nothing listens on {self._twists.topic_name}", throttle_duration_sec=2
                )
        elif key in "oc" and self._gripper and self._fingers:
            if not (absence := self._fingers.absence()):
                self._fingers.command(
                    self._gripper.max_opening if key == "o" else 0.0, self._options.grip_force
                )
            else:
                self.get_logger().warning(f"No gripper: {absence}; is the 'robot' parameter right?")

    def _send(self, motion: np.ndarray) -> None:
        self._motion = motion
        header = Header(frame_id=self._options.frame)
        self._twists.publish(TwistStamped(header=header, twist=twist_message(motion * self._speeds)))


def main() -> int:
    return run_node(TeleopKeyboard, ends_on=Exception)
