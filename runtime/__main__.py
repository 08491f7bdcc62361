"""The `./run` command. It runs on the machine's own Python, so it uses the standard library only."""

from __future__ import annotations

import os
import signal
import sys

import private_ros
import python_environment
import workspace
from steps import ROOT, Runtime, SetupError, Step, say

USAGE = """\
usage: ./run demo [SCENE] [NAME:=VALUE...]   pick and place in simulation, over ROS 2
       ./run test [PYTEST ARGS...]           lint, type checks and tests; with arguments, just those tests
       ./run COMMAND...                      anything inside the built environment, such as ros2"""


def main(words: list[str]) -> int:
    if not words or words[0] in ("-h", "--help"):
        print(USAGE, file=sys.stderr)
        return 0 if words else 2
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # uv compiles nothing, so every start would
    runtime = Runtime(private=not ros_is_sourced())
    try:
        runtime.complete(steps_for(words, runtime))
    except SetupError as error:
        say(str(error))
        return 2
    except KeyboardInterrupt:
        say("interrupted. The same command carries on from here.")
        return 130
    return become(expand(words), workspace.environment(runtime))


def steps_for(words: list[str], runtime: Runtime) -> list[Step]:
    if words[:2] == ["grasp-planner", "simulate"]:  # it uses most solvers, and alone would use one core
        return [*python_environment.steps(runtime), workspace.kernel_step(runtime)]
    if words[0] == "grasp-planner":  # it needs no ROS, and compiles only the solvers that it uses
        return python_environment.steps(runtime)
    ros = private_ros.steps(runtime, for_tests=words[0] == "test")
    kernels, build = workspace.kernel_step(runtime), workspace.build_step(runtime)
    return [*python_environment.steps(runtime), *ros[:1], kernels, *ros[1:], build]


def ros_is_sourced() -> bool:
    """The private runtime does not count, so that ./run can be called from inside ./run."""
    return "AMENT_PREFIX_PATH" in os.environ and "GRASP_PLANNER_PRIVATE_ROS" not in os.environ


def expand(words: list[str]) -> list[str]:
    if words[0] == "demo":
        is_scene = len(words) > 1 and ":=" not in words[1] and not words[1].startswith("-")
        given = [f"scene:={words[1]}", *words[2:]] if is_scene else words[1:]
        return ["ros2", "launch", "grasp_planner", "demo.launch.py", *given]
    if words[0] == "grasp-planner":
        return ["python", "-P", "-m", "grasp_planner.cli", *words[1:]]
    if words[0] == "test":
        return ["bash", str(ROOT / "runtime/check"), *words[1:]]
    return words


def become(command: list[str], environment: dict[str, str]) -> int:
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execvpe(command[0], command, environment)
    except OSError as error:
        say(f"{command[0]}: {error.strerror}")
        return 127 if isinstance(error, FileNotFoundError) else 126


sys.exit(main(sys.argv[1:]))
