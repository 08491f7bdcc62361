"""Scene, robot and gripper files as people save them, and as they break them."""

import dataclasses
import json
import re
import subprocess
import sys

import numpy as np
import pytest
import yaml
from hypothesis import example, given
from hypothesis import strategies as st

from grasp_planner.documents.shipped import locate
from grasp_planner.errors import GraspPlannerError, InputError
from grasp_planner.geometry import Surface
from grasp_planner.robot import load_gripper, load_robot
from grasp_planner.sim import Scene, Simulator, load_scene

LOADERS = {"scene": load_scene, "robot": load_robot, "gripper": load_gripper}
SAMPLES = [("scene", "three_objects"), ("robot", "ur5e"), ("gripper", "robotiq_2f85")]


def plain(value):
    if isinstance(value, Surface):
        return repr(value)
    if dataclasses.is_dataclass(value):
        return plain(list(vars(value).values()))
    return [plain(item) for item in value] if isinstance(value, list | tuple | np.ndarray) else value


def load(folder, kind, name, content):
    path = folder / f"{name}.yaml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return LOADERS[kind](path)


SAVINGS = {
    "byte-order mark and CRLF": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "exponents": lambda text: re.sub(r"\b0\.(\d+)\b", lambda m: f"{int(m[1])}e-{len(m[1])}", text),
    "quoted numbers": lambda text: re.sub(r"-?\b\d+\.\d+\b", r'"\g<0>"', text),
    "capital keys": lambda text: re.sub(r"\w+:", lambda key: key[0].upper(), text),
    "JSON": lambda text: json.dumps(yaml.safe_load(text)),
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize(("kind", "name"), SAMPLES)
def test_how_a_file_was_saved_changes_nothing(tmp_path, kind, name, saving):
    saved = SAVINGS[saving](locate(kind, name).read_text())
    assert plain(load(tmp_path, kind, name, saved)) == plain(LOADERS[kind](name))


@pytest.mark.parametrize(
    ("sample", "old", "new", "message"),
    [
        (0, "mass: 0.2", "mas: 0.2", r"line \d+: objects\[0\].mas: .*did you mean 'mass'"),
        (0, "mass: 0.2", "mass: 0,2", "decimal comma; write 0.2"),
        (0, "mass: 0.2", "mass: 0.2, mass: 3", "'mass' appears twice"),
        (0, "mass: 0.2", "mass: 0", "mass: must be at least"),
        (0, "mass: 0.2", "mass: 0.2, rpy: [0, 0, 1]", "'position' is missing"),
        (0, "name: puck", "name: brick", "'brick' is used twice"),
        (0, "[0.075, 0.05, 0.05]", "[75, 50, 50]", "millimetres"),
        (0, "[0.45, -0.225, 0.01]", "[450, -225, 10]", "millimetres"),
        (0, "[0.8, 0.12, 0.1]", "[200, 30, 25]", "from 0 to 1"),
        (0, "version: 1", "version: 2\nlights: []", "reads version 1; upgrade"),
        (1, "home: [-0.3, ", "home: [", "home: expected 6 numbers, got 5"),
        (1, "home: [-0.3, -1.7, 1.5,", "home: [-17, -97, 86,", "degrees"),
        (1, "elbow_joint", "wrist_1_joint", "each named once"),
        (1, "robotiq_2f85", "robotiq_2f58", r"gripper.name: .*did you mean 'robotiq_2f85'"),
        (1, "max_acceleration: 5", "max_acceleration: [5, 5]", "one for each of 6"),
        (1, "output: velocity", "output:", "driver: 'output' is missing"),
        (1, "output: velocity", "output: torque", "Known: velocity, position, trajectory"),
        (1, "command_topic: forward_", "command_topic: forward ", "is not a ROS name"),
        (2, "[0.0991, 0.07594", "[0.9910, 0.07594", "rises or falls"),
        (2, "min_force: 20", "min_force: 300", "at most 235"),
        (2, "effort_range: [0, 235]", "effort_range: [235, 0]", "a greater one for max_force"),
    ],
)
def test_a_mistake_is_named_with_its_file_and_place(tmp_path, sample, old, new, message):
    kind, name = SAMPLES[sample]
    text = locate(kind, name).read_text()
    assert old in text
    with pytest.raises(InputError, match=rf"{name}\.yaml: .*{message}"):
        load(tmp_path, kind, name, text.replace(old, new))


def test_files_are_found_beside_the_file_that_names_them(tmp_path):
    (tmp_path / "mine.yaml").write_text(locate("gripper", "panda").read_text().replace(": 70", ": 55"))
    text = locate("robot", "panda").read_text().replace("name: panda", "name: mine.yaml")
    assert load(tmp_path, "robot", "arm", text).gripper.max_force == 55


def test_a_scene_can_place_its_own_cameras(tmp_path):
    text = "cameras: [{position: [1, 0, 1], look_at: [0, 0, 0], width: 8}]"
    (camera,) = load(tmp_path, "scene", "lit", text).cameras
    assert camera.sensor.width == 8
    assert camera.X_WC[:3, 2] == pytest.approx(np.array([-1, 0, -1]) / np.sqrt(2))


def test_scenes_load_without_mujoco():
    code = "import sys, grasp_planner.sim as sim; sim.load_scene(); sys.exit('mujoco' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True, cwd=locate("scene", "two_bins").parents[3])


def places(value, place=()):
    yield place
    children = (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    )
    for step, child in children:
        yield from places(child, (*place, step))


EXTREMES = st.sampled_from(
    [0, -1, 1e-300, 1e-7, 50, 1e300, "nan", "", "a\0b", "~nobody/x", "../x.stl", "world"]
)
NONSENSE = st.recursive(
    st.none() | st.booleans() | st.floats() | st.text(max_size=5) | EXTREMES,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=4), inner, max_size=2),
    max_leaves=5,
)


def broken(data, kind, name):
    document = yaml.safe_load(locate(kind, name).read_text())
    *path, last = data.draw(st.sampled_from(list(places(document))[1:]))
    parent = document
    for step in path:
        parent = parent[step]
    parent[last] = data.draw(st.just(parent[last]) | EXTREMES | NONSENSE)
    return json.dumps(document)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("kind", "name"), SAMPLES)
@given(data=st.data())
def test_a_file_with_any_one_value_broken_simulates_or_raises_our_error(
    tmp_path, may_refuse, kind, name, data
):
    with may_refuse(kind=GraspPlannerError):
        loaded = load(tmp_path, kind, name, broken(data, kind, name))
        robot = loaded if kind == "robot" else load_robot("panda")
        if kind == "gripper":
            robot = dataclasses.replace(robot, mounted_gripper=loaded)
        sim = Simulator(robot, loaded if kind == "scene" else Scene())
        sim.step(0.01)
        assert np.isfinite(sim.joint_state()).all()


@pytest.mark.parametrize(("kind", "name"), SAMPLES)
@given(start=st.integers(0, 2000), length=st.integers(0, 40), patch=st.binary(max_size=8))
@example(start=0, length=0, patch=b"\r\n")
def test_a_file_with_damaged_bytes_loads_or_raises_our_error(
    tmp_path, may_refuse, kind, name, start, length, patch
):
    content = locate(kind, name).read_bytes()
    start %= len(content)
    damaged = content[:start] + patch + content[start + length :]
    with may_refuse(unless=damaged.lstrip(b"\r\n") == content, naming=f"{name}.yaml"):
        assert type(load(tmp_path, kind, name, damaged)) is type(LOADERS[kind](name))
