"""Imports point down the layers, and heavy libraries stay where they belong."""

import ast
import graphlib
import importlib
import subprocess
import sys
from pathlib import Path

import pytest

PACKAGE = Path(__file__).resolve().parent.parent / "grasp_planner"
LAYERS = [
    {"errors"},
    {"spatial", "values"},
    {"options", "jit"},
    {"documents"},
    {"mechanics", "geometry"},
    {"world"},
    {"robot"},
    {"motion", "perception"},
    {"grasping", "planning"},
    {"pick_place", "sim"},
    {"trials"},
    {"plots"},
    {"viewer"},
    {"ros", "cli"},
]
LEVEL = {name: level for level, names in enumerate(LAYERS) for name in names}
SOURCES = [file for file in sorted(PACKAGE.rglob("*.py")) if file != PACKAGE / "__init__.py"]


def imported_by(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "a relative import would escape this test"
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def is_ros(top, second="", *_):
    generated = top == "grasp_planner" and second in ("msg", "srv", "action")
    return (
        generated or top.startswith(("rclpy", "tf2_", "launch", "ament_")) or top.endswith(("_msgs", "_srvs"))
    )


def unit(package):
    return "ros" if package == "client" else package  # it shares the nodes' conversions


def test_imports_point_down():
    faults = []
    for file in SOURCES:
        own = unit(file.relative_to(PACKAGE).parts[0].removesuffix(".py"))
        ceiling = LEVEL["robot"] + 1 if own == "sim" else LEVEL[own]  # the judge knows no planner
        for name in imported_by(file):
            if is_ros(*name):
                allowed = own == "ros"
            elif name[0] == "grasp_planner" and unit(name[1]) in LEVEL:
                allowed = unit(name[1]) == own or LEVEL[unit(name[1])] < ceiling
            else:
                allowed = name[0] != "mujoco" or own == "sim"
            if not allowed:
                faults.append(f"{file.relative_to(PACKAGE)} imports {'.'.join(name)}")
    assert not faults


def modules_imported_by(file, known):
    for name in imported_by(file):
        yield from [dotted for dotted in (".".join(name), ".".join(name[:-1])) if dotted in known][:1]


def test_no_modules_import_each_other_in_a_circle():
    files = {
        ".".join(f.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): f
        for f in SOURCES
    }
    graph = {name: set(modules_imported_by(file, files)) for name, file in files.items()}
    assert "grasp_planner.pick_place.plan" in graph["grasp_planner.pick_place.outcome"]
    graphlib.TopologicalSorter(graph).prepare()


def test_each_node_has_a_folder_and_numba_is_called_from_one_file():
    assert not list(PACKAGE.glob("ros/*_node.py"))
    assert {file.parent.name for file in PACKAGE.glob("ros/*/node.py")} >= {"world", "diff_ik", "pick_place"}
    assert [file.name for file in SOURCES if any(name[0] == "numba" for name in imported_by(file))] == [
        "jit.py"
    ]


def loaded_by(*words):
    code = f"""
import contextlib, sys
from grasp_planner.cli.main import main
with contextlib.suppress(SystemExit):
    main({list(words)!r})
print(*sys.modules)"""
    run = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True, cwd=PACKAGE.parent
    )
    return set(run.stdout.splitlines()[-1].split())


@pytest.mark.parametrize("command", ["", "score", "distribute", "plan", "simulate", "check-robot"])
def test_help_loads_no_heavy_library(command):
    heavy = {"scipy", "numba", "pinocchio", "mujoco", "trimesh", "matplotlib"}
    assert not heavy & loaded_by(*command.split(), "--help")


def test_scoring_loads_neither_pinocchio_nor_mujoco():
    loaded = loaded_by("score", "examples/pinch.yaml")
    assert "numba" in loaded
    assert not {"pinocchio", "mujoco"} & loaded


def test_warming_up_loads_the_fallback_solvers_so_that_no_goal_has_to():
    code = """
import sys
from grasp_planner.grasping.planner import warm_up
from grasp_planner.robot import load_robot
warm_up(load_robot("panda").gripper)
print(*sys.modules)"""
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True, cwd=PACKAGE.parent)
    assert {"clarabel", "scipy.optimize"} <= set(loaded.split())


@pytest.mark.parametrize("name", sorted(file.parent.name for file in PACKAGE.glob("*/__init__.py")))
def test_every_exported_name_loads(name):
    if name == "client":
        pytest.importorskip("rclpy")
    package = importlib.import_module(f"grasp_planner.{name}")
    assert [each for each in getattr(package, "__all__", ()) if not hasattr(package, each)] == []
