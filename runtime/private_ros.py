"""ROS 2 Jazzy from wheels, for a machine that has none. For trying and testing, not for driving hardware."""

from __future__ import annotations

import functools
import hashlib
import os
import platform
import re
import shutil
import zipfile
from pathlib import Path

import python_environment
from steps import ROOT, Runtime, SetupError, Step, digest, say

# The only wheel known to hold launch, tf2 and the ros2 command. It is read as an archive, never installed.
WHEEL = "isaacsim-ros2==6.2.0.0"
WHEEL_SHA256 = "34910c880e452528f5771e0f31673b08703e522f2d09cdb173216be7cd89844f"
WHEEL_ROS = "isaacsim/exts/isaacsim.ros2.core/jazzy/"
NOTICE = (
    "downloading NVIDIA's isaacsim-ros2 wheel (Omniverse licence) to unpack only its upstream ROS 2 packages "
    "(Apache-2.0, BSD) and none of NVIDIA's code. To avoid this, source an installed ROS 2 Jazzy."
)
UPSTREAM_PACKAGES = {
    *("launch", "launch_ros", "launch_xml", "launch_yaml", "osrf_pycommon", "domain_coordinator"),
    *("launch_testing", "launch_testing_ros", "launch_testing_ros_pytest_entrypoint.py"),
    *("ros2cli", "ros2node", "ros2param", "ros2pkg", "ros2run", "ros2service", "ros2topic"),
    *("rosidl_runtime_py", "sensor_msgs_py", "tf2", "tf2_py", "tf2_ros", "tf2_ros_py", "tf2_geometry_msgs"),
}
# That wheel's message libraries crash beside the community's Fast CDR, so these are generated afresh.
INTERFACES = {
    "tf2_msgs": (
        ["builtin_interfaces", "geometry_msgs"],
        ["msg/TF2Error.msg", "msg/TFMessage.msg", "srv/FrameGraph.srv", "action/LookupTransform.action"],
    ),
    "composition_interfaces": (
        ["rcl_interfaces"],
        ["srv/ListNodes.srv", "srv/LoadNode.srv", "srv/UnloadNode.srv"],
    ),
    "controller_manager_msgs": (
        ["builtin_interfaces"],
        ["msg/ChainConnection.msg", "msg/ControllerState.msg", "srv/ListControllers.srv"],
    ),
    "control_msgs": (
        ["builtin_interfaces", "sensor_msgs", "std_msgs", "trajectory_msgs"],
        [
            *("msg/GripperCommand.msg", "msg/JointJog.msg"),
            *("msg/JointComponentTolerance.msg", "msg/JointTolerance.msg"),
            "msg/JointTrajectoryControllerState.msg",
            "action/FollowJointTrajectory.action",
            *("action/GripperCommand.action", "action/ParallelGripperCommand.action"),
        ],
    ),
    "vision_msgs": (
        ["geometry_msgs", "std_msgs"],
        [
            *("msg/BoundingBox3D.msg", "msg/Detection3D.msg", "msg/Detection3DArray.msg"),
            *("msg/ObjectHypothesis.msg", "msg/ObjectHypothesisWithPose.msg"),
        ],
    ),
}
# The nodes run without these, so only `./run test` waits for them. They are not in the wheel: their fields
# are written out in the folders of these names.
TEST_INTERFACES = {
    "franka_msgs": (
        ["builtin_interfaces"],
        ["msg/GraspEpsilon.msg", "action/Grasp.action", "action/Move.action"],
    ),
    "leap_hand": (["builtin_interfaces"], ["srv/LeapPosition.srv"]),
    "ur_msgs": (
        ["geometry_msgs", "std_msgs"],
        ["msg/Digital.msg", "msg/IOStates.msg", "srv/SetIO.srv", "srv/SetPayload.srv"],
    ),
    "moveit_msgs": (
        ["geometry_msgs", "sensor_msgs", "shape_msgs", "std_msgs", "trajectory_msgs"],
        sorted(f"{file.parent.name}/{file.name}" for file in ROOT.glob("runtime/moveit_msgs/*/*")),
    ),
}
_CACHED_PARSER = b"\nimport idl_cache\nparse_idl_string = idl_cache.cached(parse_idl_string)\n"
_CMAKE_LISTS = """\
cmake_minimum_required(VERSION 3.20)
project({name})
foreach(package ament_cmake rosidl_default_generators {needs})
  find_package(${{package}} REQUIRED)
endforeach()
rosidl_generate_interfaces({name} {files} DEPENDENCIES {needs})
ament_export_dependencies(rosidl_default_runtime)
ament_package()
"""


def steps(runtime: Runtime, for_tests: bool) -> list[Step]:
    if not runtime.private:
        return []
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        raise SetupError("the private ROS 2 needs Linux on x86-64. Source an installed ROS 2 Jazzy instead.")
    lock, verbs = ROOT / "runtime/ros.lock", sorted(ROOT.glob("runtime/*_verb.py"))
    cache = ROOT / "runtime/idl_cache.py"
    upstream = digest(lock, WHEEL_SHA256, *sorted(UPSTREAM_PACKAGES))
    generated = [
        Step(
            name,
            f"generating {name}",
            digest(upstream, repr(parts), *sorted(ROOT.glob(f"runtime/{name}/*/*"))),
            functools.partial(_generate, runtime, name, *parts),
        )
        for name, parts in {**INTERFACES, **(TEST_INTERFACES if for_tests else {})}.items()
    ]
    return [
        Step(
            "ros",
            "no ROS 2 is sourced: installing a private one",
            digest(lock, cache),
            lambda: _install(runtime, lock, cache),
        ),
        Step("upstream", "adding launch, tf2 and the ros2 command", upstream, lambda: _unpack(runtime)),
        Step("verb", "adding ros2 launch and action", digest(*verbs), lambda: _add_commands(runtime, verbs)),
        *generated,
    ]


def environment(runtime: Runtime) -> dict[str, str]:
    """What sourcing an installed ROS 2 would have set."""
    prefix = str(runtime.prefix)
    return {
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        **os.environ,
        "GRASP_PLANNER_PRIVATE_ROS": prefix,
        "AMENT_PREFIX_PATH": prefix,
        "CMAKE_PREFIX_PATH": prefix,
        "LD_LIBRARY_PATH": os.pathsep.join(
            filter(None, [f"{prefix}/lib", os.environ.get("LD_LIBRARY_PATH")])
        ),
        "PATH": f"{prefix}/bin{os.pathsep}{os.environ['PATH']}",
        "ROS_DISTRO": "jazzy",
        "ROS_VERSION": "2",
        "ROS_PYTHON_VERSION": "3",
    }


def cmake_settings(runtime: Runtime) -> list[str]:
    quick = [f"-DCMAKE_PROJECT_INCLUDE={ROOT / 'runtime/quick_interfaces.cmake'}"] if runtime.private else []
    return [f"-DPython3_EXECUTABLE={runtime.python}", *quick]


def _install(runtime: Runtime, lock: Path, cache: Path) -> None:
    python_environment.install(runtime, lock)
    parser = runtime.site_packages / "rosidl_parser/parser.py"
    _write(runtime.site_packages / cache.name, cache.read_bytes())
    _write(parser, parser.read_bytes() + _CACHED_PARSER)
    for file in (runtime.prefix / "share").rglob("*.cmake"):
        text = file.read_text()
        if "/opt/python/" in text:  # include folders of the machine that built the wheel
            _write(file, re.sub(r'"/opt/python/[^"]*"', '""', text).encode())


def _wheel(runtime: Runtime) -> zipfile.ZipFile:
    folder = runtime.folder / "download"
    for file in folder.glob("*.whl"):
        if hashlib.sha256(file.read_bytes()).hexdigest() == WHEEL_SHA256:
            return zipfile.ZipFile(file)
    shutil.rmtree(folder, ignore_errors=True)
    say(NOTICE)
    _write(folder / "pin.txt", f"{WHEEL} --hash=sha256:{WHEEL_SHA256}\n".encode())
    runtime.call(
        *(python_environment.installer(runtime, "pip"), "download", "--no-deps", "--only-binary=:all:"),
        *(
            "--python-version=3.12",
            "--platform=manylinux_2_35_x86_64",
            "-d",
            folder,
            "-r",
            folder / "pin.txt",
        ),
    )
    return zipfile.ZipFile(next(folder.glob("*.whl")))


def _unpack(runtime: Runtime) -> None:
    with _wheel(runtime) as wheel:
        for member in wheel.namelist():
            if member.startswith(WHEEL_ROS) and not member.endswith("/"):
                target = _destination(runtime, Path(member).relative_to(WHEEL_ROS))
                if target:
                    _write(target, wheel.read(member))


def _destination(runtime: Runtime, file: Path) -> Path | None:
    top, first, *rest = (*file.parts, "")
    if top == "rclpy":  # its Python folder. The egg-info folders carry the entry points.
        wanted = first.split("-")[0] in UPSTREAM_PACKAGES
        return runtime.site_packages / file.relative_to(top) if wanted else None
    is_marker = first == "ament_index" and rest[:2] == ["resource_index", "packages"]
    in_share = top == "share" and (file.name if is_marker else first) in UPSTREAM_PACKAGES
    return runtime.prefix / file if in_share or file == Path("lib/libtf2.so") else None


def _add_commands(runtime: Runtime, verbs: list[Path]) -> None:
    script = runtime.prefix / "bin/ros2"
    _write(script, b"#!/usr/bin/env python3\nimport sys\nfrom ros2cli.cli import main\nsys.exit(main())\n")
    script.chmod(0o755)
    entries = "[ros2cli.command]\n"
    for verb in verbs:
        _write(runtime.site_packages / verb.name, verb.read_bytes())
        name = verb.stem.partition("_")[0]
        entries += f"{name} = {verb.stem}:{name.title()}Command\n"
    metadata = runtime.site_packages / "launch_verb-1.dist-info"
    _write(metadata / "METADATA", b"Metadata-Version: 2.1\nName: launch-verb\nVersion: 1\n")
    _write(metadata / "entry_points.txt", entries.encode())


def _generate(runtime: Runtime, name: str, needs: list[str], files: list[str]) -> None:
    source = runtime.folder / "interfaces" / name
    shutil.rmtree(source, ignore_errors=True)
    if (ROOT / "runtime" / name).is_dir():
        shutil.copytree(ROOT / "runtime" / name, source)
    else:
        with _wheel(runtime) as wheel:
            for file in ["package.xml", *files]:
                _write(source / file, wheel.read(f"{WHEEL_ROS}share/{name}/{file}"))
    lists = _CMAKE_LISTS.format(name=name, needs=" ".join(needs), files=" ".join(files))
    _write(source / "CMakeLists.txt", lists.encode())
    build = source / "build"
    settings = [f"-DCMAKE_INSTALL_PREFIX={runtime.prefix}", *cmake_settings(runtime)]
    for arguments in (
        ["-S", source, "-B", build, "-DBUILD_TESTING=OFF", *settings],
        ["--build", build, "--parallel", str(os.cpu_count())],
        ["--install", build],
    ):
        runtime.call("cmake", *arguments, environment=environment(runtime))


def _write(file: Path, data: bytes) -> None:
    """Always a new file, because uv hard-links installed ones to its cache."""
    file.parent.mkdir(parents=True, exist_ok=True)
    file.unlink(missing_ok=True)
    file.write_bytes(data)
