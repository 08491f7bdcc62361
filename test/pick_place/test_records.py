"""Records of goals: today's, and those that earlier releases wrote."""

import datetime
import inspect
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st
from support import pick_cell
from support.recorded_goals import BRICK, CARRY, TOO_WIDE, WALL, attempt, save

from grasp_planner import spatial
from grasp_planner.cli.main import main
from grasp_planner.errors import InputError
from grasp_planner.geometry import Cylinder, Mesh, Obstacle, PointCloud, Sphere
from grasp_planner.pick_place import CloseHand, MoveTo, OpenHand, Pick, Place
from grasp_planner.pick_place.records import RecordFolder, RecordOptions, read_record
from grasp_planner.pick_place.records.schema import KINDS

STORED = Path(__file__).with_name("records")
NOT_PLANNED_WITH = {
    *(("robot", name) for name in ("model", "arm", "neighbours")),
    ("fingers", "joint_states_topic"),
    *(("finger_urdf", name) for name in ("file", "root", "joints")),
    *(("finger_driver", name) for name in ("command_type", "position_service", "position_offset")),
    ("parallel_jaw", "model"),
    ("grasp_plan", "examples"),
    ("contact", "position"),
}


@pytest.fixture(scope="module")
def planner():
    return pick_cell.planner(motion="straight", seed=7)


@pytest.fixture(scope="module")
def refused(planner, tmp_path_factory):
    return save(planner, attempt(planner, TOO_WIDE), tmp_path_factory.mktemp("refused"))


def assert_replays(planner, first, folder):
    again = read_record(save(planner, first, folder), folder).plan_again()
    assert again.result == first.result
    for old, new in zip(*(each.plan.motions if each.plan else () for each in (first, again)), strict=True):
        times = old.trajectory.sample_times()
        assert new.trajectory.positions(times) == pytest.approx(old.trajectory.positions(times), abs=1e-9)


def rewritten(path, folder, change):
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(folder / "b.goal.zip", "w") as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name).decode()) if name == "record.json" else old.read(name))
    return folder / "b.goal.zip"


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.tag)
def test_the_schema_stores_every_field(kind):
    fields = {
        name for name in inspect.signature(kind.of).parameters if (kind.tag, name) not in NOT_PLANNED_WITH
    }
    assert set(kind.fields) == fields


def test_a_pick_among_every_kind_of_shape_and_what_follows_replay_to_the_same_motion(planner, tmp_path):
    ball = trimesh.creation.icosphere(2, 0.03)
    shapes = [Sphere(0.03), Cylinder(0.02, 0.1), PointCloud(ball.vertices), Mesh(ball.vertices, ball.faces)]
    others = [Obstacle("thing", s, spatial.pose([0.7, 0.1 * i, 0.05])) for i, s in enumerate(shapes)]
    place = Place(X_WO=spatial.pose([0.45, 0.2, 0.031]))
    picked = attempt(
        planner, Pick(**BRICK | {"shape": shapes[3]}, center_of_mass=np.zeros(3), place_hint=place), *others
    )
    assert_replays(planner, picked, tmp_path)
    for goal in (place, OpenHand(allow_drop=True), CloseHand(mass=0.3)):
        following = planner.attempt(picked.plan.end, goal)
        assert following.plan
        assert_replays(planner, following, tmp_path)


@pytest.mark.parametrize("goal", [CARRY, TOO_WIDE, MoveTo(X_WG=spatial.pose([3, 0, 0]))])
def test_a_refusal_replays_in_the_same_words(planner, tmp_path, goal):
    first = attempt(planner, goal, WALL)
    assert first.refusal
    assert_replays(planner, first, tmp_path)


def test_a_cups_goal_replays(tmp_path):
    planner = pick_cell.planner("panda+suction_cup")
    first = attempt(planner, CARRY)
    assert first.plan
    assert_replays(planner, first, tmp_path)


def test_a_record_carries_the_robots_meshes(planner, refused, tmp_path):
    replayed = read_record(refused, tmp_path).planner
    assert "example-robot-data" in planner.urdf and "example-robot-data" not in replayed.urdf
    assert replayed.collision.nearest(planner.robot.home) == planner.collision.nearest(planner.robot.home)


@pytest.mark.parametrize(
    ("name", "goal"),
    [("jaw", "PickGoal"), ("cup", "Pick"), ("cloud", "Pick"), ("held", "Place"), ("move", "MoveTo")],
)
def test_a_record_of_version_1_opens_whole(name, goal, tmp_path):
    path = STORED / f"{name}.goal.zip"
    record = read_record(path, tmp_path)
    with zipfile.ZipFile(path) as archive:
        stored = json.loads(archive.read("record.json"))
    state, joints = record.given.state, record.planner.arm.joint_names
    assert (stored["version"], type(record.given.goal).__name__, record.notes) == (1, goal, [])
    assert state.q(joints).tolist() == stored["q"]["numbers"]
    assert {joint: state.positions[joint] for joint in record.planner.gripper.joints} == pytest.approx(
        record.planner.gripper.posture(stored["width"])
    )
    assert [body.name for body in state.world.bodies] == [
        body["fields"]["name"] for body in stored["world"]["fields"]["obstacles"]
    ]
    assert len(record.given.failed) == len(stored["failed"]) and record.given.options.seed == 5
    assert record.plan_again().plan


@pytest.mark.parametrize(
    ("old", "new", "status", "words"),
    [
        ('"version": 2,', '"version": 3,', 2, "Upgrade grasp_planner"),
        ('"kind": "box"', '"kind": "Popen"', 2, "unknown kind 'Popen'"),
        ('"positions":', '"p":', 2, "'positions' is missing"),
        ('"panda_joint1": ', '"elbow": ', 2, "positions: 'panda_joint1' is missing"),
        ('"mass": 0.2', '"mass": "heavy"', 2, "goal: mass: expected a number"),
        (
            '"size": [0.1, 0.11, 0.1]',
            '"size": [0.1, null, 0.1]',
            2,
            "goal: shape: size: expected an array of numbers",
        ),
        ('"result": "it is', '"result": "one grasp', 1, "the result differs"),
        ('"max_attempts":', '"patience": 1, "max_attempts":', 0, "the option 'patience' is retired"),
    ],
)
def test_a_record_that_cannot_be_repeated_as_it_is_says_so(
    refused, tmp_path, capsys, old, new, status, words
):
    assert main(["replay", str(rewritten(refused, tmp_path, lambda text: text.replace(old, new)))]) == status
    assert words in "".join(capsys.readouterr())


def test_a_page_never_overwrites_its_record(refused, capsys):
    before = refused.read_bytes()
    assert main(["replay", str(refused), "-o", str(refused)]) == 2
    assert refused.read_bytes() == before and "is the record itself" in capsys.readouterr().err


@settings(max_examples=15)
@given(st.floats(0, 0.999))
def test_a_record_that_is_cut_short_is_refused(refused, tmp_path_factory, share):
    path = tmp_path_factory.mktemp("cut") / "a.goal.zip"
    path.write_bytes(refused.read_bytes()[: int(share * refused.stat().st_size)])
    with pytest.raises(InputError, match="not a whole record"):
        read_record(path, path.parent)


def test_a_folder_keeps_its_newest_records_within_its_limit_and_touches_nothing_else(tmp_path):
    (tmp_path / "mine.zip").write_bytes(bytes(5000))
    folder = RecordFolder(RecordOptions(record_dir=str(tmp_path), record_limit=0.001))
    saved = [folder.save(bytes(400), "pick", datetime.datetime(2025, 1, day)) for day in range(1, 6)]
    with pytest.raises(InputError, match="more than record_limit"):
        folder.save(bytes(1001), "pick", datetime.datetime(2025, 2, 1))
    assert sorted(tmp_path.iterdir()) == [*saved[-2:], tmp_path / "mine.zip"]
