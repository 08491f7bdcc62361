"""Parameters as users give them, and as the docs list them."""

import runpy
import subprocess
from pathlib import Path

import pytest
import rclpy
from rclpy.node import Node

from grasp_planner.motion import ServoOptions
from grasp_planner.robot import LimitOptions
from grasp_planner.ros.runtime.parameters import declare_options

ROOT = Path(__file__).resolve().parents[2]
TABLES = runpy.run_path(str(ROOT / "docs/fill_parameters.py"))


@pytest.mark.parametrize("page", TABLES["PAGES"], ids=lambda page: page.stem)
def test_the_reference_table_matches_the_source(page):
    assert page.read_text() == TABLES["filled"](page), "run: ./run python docs/fill_parameters.py"


def test_the_python_reference_matches_the_docstrings():
    reference = runpy.run_path(str(ROOT / "docs/fill_reference.py"))
    assert reference["PAGE"].read_text() == reference["filled"](), "run: ./run python docs/fill_reference.py"


def test_an_integer_serves_as_a_real_and_one_number_as_a_list():
    context = rclpy.Context()
    context.init(["--ros-args", "-p", "rate:=500", "-p", "max_acceleration:=3", "-p", "output:=Position"])
    node = Node("typed", context=context)
    servo, limits = declare_options(node, ServoOptions), declare_options(node, LimitOptions)
    node.destroy_node()
    context.shutdown()
    assert (servo.rate, servo.output, limits.max_acceleration) == (500.0, "position", (3.0,))


def test_a_bad_parameter_ends_the_node_with_its_name():
    command = ["ros2", "run", "grasp_planner", "diff_ik", "--ros-args", "-p", "rate:=-5"]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == 2
    assert "parameter rate: must be at least" in run.stderr
    assert "Traceback" not in run.stderr
