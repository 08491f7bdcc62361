"""A node's process ends, whatever its teardown does, and leaves nothing in the way of the next."""

import contextlib
import signal
import sys

import psutil
import pytest
from support.launched import executable, started
from support.ros_graph import PATIENCE, Probe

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


@pytest.mark.parametrize("chosen", [{}, {"FASTDDS_BUILTIN_TRANSPORTS": "DEFAULT"}])
def test_a_node_listens_on_no_shared_memory_unless_the_user_chooses_that(chosen, monkeypatch):
    for name, value in chosen.items():
        monkeypatch.setenv(name, value)
    with contextlib.closing(Probe()) as probe, started(executable("command_watchdog")) as run:
        probe.wait_for(lambda: "Watching" in run.output, "the node")
        files = [each.path for each in psutil.Process(run.process.pid).open_files()]
    assert any(path.startswith("/dev/shm/fastrtps_port") for path in files) == bool(chosen)
