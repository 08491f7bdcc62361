"""The demo as a user runs it."""

import os
import subprocess

import pytest

from grasp_planner.documents.shipped import locate


def demo(*arguments):
    command = ["ros2", "launch", "grasp_planner", "demo.launch.py", *arguments]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, process_group=0
    ) as run:
        output = run.stdout.read()
    with pytest.raises(ProcessLookupError):
        os.killpg(run.pid, 0)  # nothing is left behind
    return run.returncode, output


def test_the_demo_places_the_brick_and_tells_how():
    status, output = demo()
    assert status == 0, output
    assert all(words in output for words in ("required force", "Phase: clearance", "SUCCESS"))
    assert "ERROR" not in output


def test_the_demo_fails_when_the_brick_stays(tmp_path):
    scene = tmp_path / "lead.yaml"
    scene.write_text(locate("scene", "two_bins").read_text().replace("mass: 0.2", "mass: 20"))
    status, output = demo(f"scene:={scene}")
    assert status != 0
    assert "needed more than the force limit" in output
