"""A node's process ends, whatever its teardown does."""

import signal
import sys

from support.launched import started
from support.ros_graph import PATIENCE

STUCK = """
import ctypes, sys
from rclpy.node import Node
from grasp_planner.ros.runtime.spinning import run_node

class Stuck(Node):
    def __init__(self):
        super().__init__("stuck")
        self.create_timer(0.01, sys.exit)

    def destroy_node(self):
        libc, mutex = ctypes.PyDLL(None), ctypes.create_string_buffer(64)  # PyDLL keeps the GIL
        libc.pthread_mutex_lock(mutex)
        libc.pthread_mutex_lock(mutex)

sys.exit(run_node(Stuck))
"""


def test_a_deadlock_in_native_teardown_ends_the_process_and_says_where():
    with started(sys.executable, "-c", STUCK) as run:
        assert run.process.wait(PATIENCE) == -signal.SIGALRM
        assert "in destroy_node" in run.output
