"""The commands of docs/jobs/another_host.md, in two network namespaces with a poor link between them."""

import contextlib
import re
import shlex
import shutil
from pathlib import Path

import pytest
from support.launched import started
from support.two_hosts import two_hosts

PAGE = Path(__file__).resolve().parents[2] / "docs/jobs/another_host.md"


@pytest.mark.skipif(not shutil.which("ip"), reason="needs iproute2")
def test_a_pick_is_planned_on_one_host_and_run_on_the_other():
    sample = re.search(r"^```bash\n(.*?)^```", PAGE.read_text(), re.M | re.S)[1]
    commands = [shlex.split(line) for line in sample.splitlines() if line.startswith("ROS_")]
    with contextlib.ExitStack() as stack:
        try:
            robot, planner, packets = stack.enter_context(two_hosts(delay=0.01, loss=0.01))
        except OSError as error:
            pytest.skip(f"cannot make network namespaces: {error}")
        *_, executive = [
            host.call(stack.enter_context, started("env", *command))
            for host, command in zip((robot, planner, planner), commands, strict=True)
        ]
        assert executive.process.wait(320) == 0 and "SUCCESS" in executive.output
        assert packets["lost"] > 10
