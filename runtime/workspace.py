"""The colcon build of this checkout, and the environment in which it runs."""

from __future__ import annotations

import os

import private_ros
from steps import ROOT, Runtime, Step, digest

_PACKAGE_PARTS = (
    *("CMakeLists.txt", "package.xml", "msg", "srv", "action", "resource"),
    *("grasp_planner", "launch", "config", "test"),
)


def kernel_step(runtime: Runtime) -> Step:
    """It needs no ROS, and the steps that do are mostly on one core, so it runs beside them."""
    # numba's own cache goes stale with a kernel's file time.
    kernels = sorted(file for file in ROOT.glob("grasp_planner/**/*.py") if b"jit" in file.read_bytes())
    inputs = digest(ROOT / "runtime/tools.lock", *(str(file.stat().st_mtime_ns) for file in kernels))
    return Step("kernels", "compiling the solvers, once", inputs, lambda: _compile_kernels(runtime), True)


def build_step(runtime: Runtime) -> Step:
    compiled = [ROOT / "CMakeLists.txt", ROOT / "package.xml"]
    compiled += sorted(
        file for folder in ("msg", "srv", "action", "resource") for file in ROOT.glob(f"{folder}/*")
    )
    # These are installed as links, so only their names matter.
    linked = [
        file
        for pattern in ("launch/*.py", "config/*", "grasp_planner/ros/*/node.py")
        for file in ROOT.glob(pattern)
    ]
    inputs = digest(*compiled, *sorted(map(str, compiled + linked)))
    return Step("build", "building grasp_planner", inputs, lambda: _build(runtime))


def environment(runtime: Runtime) -> dict[str, str]:
    variables = private_ros.environment(runtime) if runtime.private else dict(os.environ)
    install = runtime.folder / "install"
    for name, folders in {
        "PATH": [install / "bin", runtime.prefix / "bin"],
        "AMENT_PREFIX_PATH": [install],
        "CMAKE_PREFIX_PATH": [install],
        "LD_LIBRARY_PATH": [install / "lib"],
        # The checkout comes first, so that a new Python file needs no build.
        "PYTHONPATH": [ROOT, install / "lib/python3.12/site-packages"],
    }.items():
        paths = [*map(str, folders), *variables.get(name, "").split(os.pathsep)]
        variables[name] = os.pathsep.join(dict.fromkeys(filter(None, paths)))
    return variables


def _compile_kernels(runtime: Runtime) -> None:
    """Once here, not in several nodes at once. Broken code is left for the command to report."""
    # Two halves that take about as long, and share no kernel at one time. A pick then compiles any others.
    paths = "from grasp_planner.planning.kernels import load_kernels; load_kernels()"
    others = "from grasp_planner import motion, robot; from grasp_planner.grasping.planner import warm_up"
    others += "; panda = robot.load_robot('panda'); warm_up(panda.gripper)"
    others += "; motion.Servo(robot.Arm(panda.description(), panda.base_frame, panda.flange_frame))"
    script = f'python -c "{paths}" & python -c "{others}"; wait; python -m grasp_planner.cli simulate'
    runtime.call("nice", "sh", "-c", script, environment=environment(runtime))


def _build(runtime: Runtime) -> None:
    # CMake refuses include folders inside the source folder, where NumPy's are. So it builds from links.
    source = runtime.folder / "source"
    source.mkdir(exist_ok=True)
    for name in _PACKAGE_PARTS:
        if not (source / name).is_symlink():
            (source / name).symlink_to(ROOT / name)
    runtime.call(
        *("colcon", "--log-base", runtime.folder / "log", "build", "--paths", source),
        *("--build-base", runtime.folder / "build", "--install-base", runtime.folder / "install"),
        *("--merge-install", "--symlink-install", "--cmake-force-configure"),
        *("--cmake-args", *private_ros.cmake_settings(runtime)),
        environment=environment(runtime),
    )
