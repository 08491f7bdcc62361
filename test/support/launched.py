"""`ros2 launch` and `ros2 run`, as a user types them."""

import contextlib
import os
import re
import signal
import subprocess
import tempfile
from pathlib import Path

from support.ros_graph import PATIENCE


class Started:
    def __init__(self, process, log):
        self.process, self._log = process, log

    @property
    def output(self):
        return Path(self._log.name).read_text()

    def pids(self, node):
        """Of each start of that node by a launch file."""
        return list(map(int, re.findall(rf"\[{node}-\d+\]: process started with pid \[(\d+)\]", self.output)))

    def interrupt(self):
        """Returns the exit status."""
        self.process.send_signal(signal.SIGINT)
        return self.process.wait(PATIENCE)


@contextlib.contextmanager
def started(*command, stdin=subprocess.DEVNULL):
    """Whatever is left of the command's process group is killed at the end, and its output printed."""
    with tempfile.NamedTemporaryFile() as log:
        process = subprocess.Popen(
            command,
            stdin=stdin,
            stdout=log,
            stderr=log,
            start_new_session=True,
            env=os.environ | {"PYTHONUNBUFFERED": "1"},
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),  # even under nohup
        )
        run = Started(process, log)
        try:
            yield run
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            print(run.output)


def launched(file, **arguments):
    return started("ros2", "launch", "grasp_planner", file, *(f"{k}:={v}" for k, v in arguments.items()))


def executable(name):
    from ament_index_python import get_package_prefix

    return str(Path(get_package_prefix("grasp_planner"), "lib", "grasp_planner", name))
