"""Records of goals, and their pages in a real browser."""

import contextlib
import datetime
import zipfile
from pathlib import Path

import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st
from support.browser import CHROMIUM, Browser

from grasp_planner import spatial
from grasp_planner.cli.main import main
from grasp_planner.errors import InputError
from grasp_planner.geometry import Box, Cylinder, Mesh, Obstacle, PointCloud, Sphere
from grasp_planner.grasping import HandPose, evaluate_grasps
from grasp_planner.pick_place import MoveTo, Pick, PickGoal, PickOptions, Place, Stop
from grasp_planner.pick_place.plan import Grip
from grasp_planner.pick_place.records import RecordFolder, RecordOptions, read_record, record_bytes
from grasp_planner.pick_place.records.attempt import WitnessedPlanner
from grasp_planner.robot import load_robot
from grasp_planner.viewer.motion import planned_moments, refused_moments
from grasp_planner.world import World

NAME = "</script><img src=x onerror=document.title='run'>@SCRIPT@ <!-- wall"
TABLE = Obstacle("table", Box([1.1, 1.2, 0.05]), spatial.pose([0.3, 0, -0.025]))
WALL = Obstacle(NAME, Box([0.5, 0.02, 0.3]), spatial.pose([0.5, 0.1, 0.15]))
BRICK = {"shape": Box([0.075, 0.05, 0.05]), "mass": 0.2, "X_WO": spatial.pose([0.45, -0.2, 0.025])}
CARRY = PickGoal(**BRICK, X_WO_placed=spatial.pose([0.45, 0.25, 0.025]))
TOO_WIDE = Pick(shape=Box([0.1, 0.11, 0.1]), mass=0.2, X_WO=spatial.pose([0.45, -0.2, 0.05]))


@pytest.fixture(scope="module")
def planner():
    robot = load_robot("panda")
    return WitnessedPlanner(robot, robot.description(), PickOptions(motion="straight", seed=7))


def attempt(planner, goal, *bodies, q=None):
    with contextlib.suppress(Stop):
        planner.plan_goal(World([TABLE, *bodies]), planner.robot.home if q is None else q, goal)
    return planner.attempts[0]


def save(planner, folder):
    (folder / "a.goal.zip").write_bytes(record_bytes(planner, f"ended: {planner.attempts[0].result}"))
    return folder / "a.goal.zip"


def assert_replays(planner, folder):
    first, again = planner.attempts[0], read_record(save(planner, folder), folder).plan_again()
    assert again.result == first.result
    for old, new in zip(*(each.plan.motions if each.plan else () for each in (first, again)), strict=True):
        times = old.trajectory.sample_times()
        assert new.trajectory.positions(times) == pytest.approx(old.trajectory.positions(times), abs=1e-9)


def test_a_pick_among_every_kind_of_shape_and_its_place_replay_to_the_same_motion(planner, tmp_path):
    ball = trimesh.creation.icosphere(2, 0.03)
    shapes = [Sphere(0.03), Cylinder(0.02, 0.1), PointCloud(ball.vertices), Mesh(ball.vertices, ball.faces)]
    others = [Obstacle("thing", s, spatial.pose([0.7, 0.1 * i, 0.05])) for i, s in enumerate(shapes)]
    picked = attempt(planner, Pick(**BRICK | {"shape": shapes[3]}, center_of_mass=np.zeros(3)), *others).plan
    assert_replays(planner, tmp_path)
    held, lift = next(s.held for s in picked.steps if isinstance(s, Grip)), picked.motions[-1].trajectory
    goal = Place(X_WO=spatial.pose([0.45, 0.2, 0.031]))
    assert attempt(planner, goal, held, q=lift.positions(lift.duration)).plan
    assert_replays(planner, tmp_path)


@pytest.mark.parametrize("goal", [CARRY, TOO_WIDE, MoveTo(X_WG=spatial.pose([3, 0, 0]))])
def test_a_refusal_replays_in_the_same_words(planner, tmp_path, goal):
    assert attempt(planner, goal, WALL).refusal
    assert_replays(planner, tmp_path)


def test_a_cups_goal_replays(tmp_path):
    robot = load_robot("panda+suction_cup")
    planner = WitnessedPlanner(robot, robot.description())
    assert attempt(planner, CARRY).plan
    assert_replays(planner, tmp_path)


def test_a_record_carries_the_robots_meshes(planner, tmp_path):
    attempt(planner, TOO_WIDE)
    replayed = read_record(save(planner, tmp_path), tmp_path).planner
    assert "example-robot-data" in planner.urdf and "example-robot-data" not in replayed.urdf
    assert replayed.collision.nearest(planner.robot.home) == planner.collision.nearest(planner.robot.home)


def rewrite(path, change):
    with zipfile.ZipFile(path) as old:
        files = {name: old.read(name) for name in old.namelist()}
    with zipfile.ZipFile(path, "w") as new:
        for name, data in files.items():
            new.writestr(name, change(data.decode()) if name == "record.json" else data)


@pytest.mark.parametrize(
    ("old", "new", "status", "words"),
    [
        ('"version": 1', '"version": 2', 2, "Upgrade grasp_planner"),
        ('"type": "Box"', '"type": "Popen"', 2, "unknown type 'Popen'"),
        ('"q":', '"p":', 2, "not a whole record"),
        ('"result": "no grasp', '"result": "one grasp', 1, "the result differs"),
    ],
)
def test_a_record_that_cannot_be_repeated_says_so(planner, tmp_path, capsys, old, new, status, words):
    attempt(planner, TOO_WIDE)
    rewrite(path := save(planner, tmp_path), lambda text: text.replace(old, new))
    assert main(["replay", str(path)]) == status
    assert words in "".join(capsys.readouterr())


@settings(max_examples=15)
@given(st.floats(0, 0.999))
def test_a_record_that_is_cut_short_is_refused(planner, tmp_path_factory, share):
    attempt(planner, MoveTo(named="home"))
    path = save(planner, tmp_path_factory.mktemp("cut"))
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match="not a whole record"):
        read_record(path, path.parent)


def test_a_folder_keeps_its_newest_records_within_its_limit_and_touches_nothing_else(tmp_path):
    (tmp_path / "mine.zip").write_bytes(bytes(5000))
    folder = RecordFolder(RecordOptions(record_dir=str(tmp_path), record_limit=0.001))
    saved = [folder.save(bytes(400), "pick", datetime.datetime(2025, 1, day)) for day in range(1, 6)]
    with pytest.raises(InputError, match="more than record_limit"):
        folder.save(bytes(1001), "pick", datetime.datetime(2025, 2, 1))
    assert sorted(tmp_path.iterdir()) == [*saved[-2:], tmp_path / "mine.zip"]


def test_the_posture_that_is_shown_has_that_pair_in_collision(planner):
    refused = attempt(planner, CARRY, WALL)
    shown = list(refused_moments(planner.arm, refused))[1:]
    assert shown
    for moment, (fault, _) in zip(shown, refused.collisions, strict=False):
        model = fault.clash.stage.collision
        near = model.near(moment.q, planner.options.clearance, 0.0)
        assert NAME in moment.marked and moment.marked in map(model.pair_names, near.pairs[near.spare < 0])


def test_grasps_shown_as_hitting_an_obstacle_do_hit_it(planner):
    found = attempt(planner, CARRY).grasps
    poses = [HandPose(X_OG) for X_OG in found.examples["hits_obstacle"]]
    among, alone = (
        evaluate_grasps(BRICK["shape"], planner.gripper, 0.2, poses, BRICK["X_WO"], o) for o in ([TABLE], [])
    )
    assert found.examples.keys() == found.rejected.keys()
    assert sum(c.rejection == "hits_obstacle" for c in among) > sum(
        c.rejection == "hits_obstacle" for c in alone
    )


def test_the_chart_of_a_plan_peaks_at_its_required_force(planner):
    planned = attempt(planner, CARRY)
    forces = [moment.required_force for moment in planned_moments(planner.arm, planned, planned.plan)]
    assert np.nanmax(forces) == pytest.approx(planned.plan.required_force, rel=0.03)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not CHROMIUM:
        pytest.skip("Chromium is not installed")
    with contextlib.closing(Browser(tmp_path_factory.mktemp("profile"))) as browser:
        yield browser


def show(browser, path):
    """Returns the page's words."""
    browser.open(path)
    assert not browser.seen("Runtime.exceptionThrown")
    assert [each["request"]["url"] for each in browser.seen("Network.requestWillBeSent")] == [path.as_uri()]
    return browser.run("document.body.innerText")


def is_shade(pixels, color):
    hues = pixels / np.maximum(np.linalg.norm(pixels, axis=-1, keepdims=True), 1)
    return hues @ (np.array(color) / np.linalg.norm(color)) > 0.9995


def count(pixels, color):
    return int(is_shade(pixels, color).sum())


def switch(browser, words):
    browser.run(f"[...document.querySelectorAll('label')].find(l => l.innerText.includes({words!r})).click()")


def slide(browser, share):
    browser.run(
        f"{{ const s = document.getElementById('frame'); s.value = Math.round({share} * s.max);"
        "s.dispatchEvent(new Event('input')); }"
    )
    return browser.run("document.getElementById('caption').innerText")


RED, ROBOT, OBJECT, REJECTED = (224, 32, 27), (157, 183, 209), (217, 169, 91), (204, 51, 17)


def test_a_collision_is_drawn_in_red_and_a_name_stays_text(planner, browser, tmp_path):
    attempt(planner, CARRY, WALL)
    assert main(["replay", str(save(planner, tmp_path))]) == 0
    assert f"would hit {NAME}" in show(browser, tmp_path / "a.goal.html")
    assert browser.run("[document.title, document.images.length]") == ["Failed: ended", 0]
    assert count(browser.view(), RED) > 5000 and count(browser.view(), ROBOT) > 5000
    assert "where the arm stood" in slide(browser, 0)
    assert count(browser.view(), RED) == 0


def test_rejected_grasps_are_drawn_and_can_be_switched_off(planner, browser, tmp_path):
    attempt(planner, TOO_WIDE)
    assert main(["replay", str(save(planner, tmp_path))]) == 0
    assert "found no opposite face" in show(browser, tmp_path / "a.goal.html")
    assert count(browser.view(), REJECTED) > 100
    switch(browser, "Rejected")
    assert count(browser.view(), REJECTED) == 0


def test_a_simulated_pick_plays_on_a_timeline_with_its_forces(browser, tmp_path):
    page = tmp_path / "pick.html"
    assert main(["simulate", "--replay", str(page)]) == 0
    words = show(browser, page)
    assert page.stat().st_size < 5e6
    assert all(part in words for part in ("Succeeded", "placed after", "is available", "chance of", "cones"))
    for layer in ("Robot", "Grasps with", "Contacts"):
        switch(browser, layer)
    before = np.argwhere(is_shade(browser.view(), OBJECT)).mean(axis=0)
    assert "the end" in slide(browser, 1)
    assert np.argwhere(is_shade(browser.view(), OBJECT)).mean(axis=0)[1] > before[1] + 50  # to the other bin
    assert count(browser.screenshot()[600:], (213, 94, 0)) > 100  # the curve of the required force
    slide(browser, 0.97)
    browser.run("document.getElementById('play').click()")
    assert browser.run(
        "new Promise(done => setInterval(() => play.innerText == 'Play' && done(caption.innerText)))"
    ).endswith("the end")


def test_a_refusal_in_the_simulator_is_plotted_and_shown(browser, tmp_path):
    plot, page = tmp_path / "a.svg", tmp_path / "a.html"
    assert main(["simulate", "--mass", "50", "--plot", str(plot), "--replay", str(page)]) == 1
    assert "too heavy" in plot.read_text()
    assert "Failed: no grasp" in show(browser, page) and count(browser.view(), REJECTED) > 100


def test_plan_shows_a_views_cloud_and_its_grasps(browser, tmp_path):
    view = Path(__file__).parents[1] / "perception/views/01_thin_post.pcd"
    assert main(["plan", str(view), "--replay", str(tmp_path / "a.html")]) == 0
    words = show(browser, tmp_path / "a.html")
    assert all(part in words for part in ("Cloud", "Rejected", "Chance"))
    assert count(browser.view(), OBJECT) > 500
