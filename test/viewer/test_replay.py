"""The pages of goals, in a real browser."""

import contextlib
import dataclasses
from pathlib import Path

import numpy as np
import pytest
from support import pick_cell
from support.browser import CHROMIUM, Browser
from support.recorded_goals import BRICK, CARRY, NAME, TABLE, TOO_WIDE, WALL, attempt, save

from grasp_planner.cli.main import main
from grasp_planner.grasping import HandPose, evaluate_grasps
from grasp_planner.viewer.motion import planned_moments, refused_moments


@pytest.fixture
def planner():
    return pick_cell.planner(motion="straight", seed=7)


def test_the_posture_that_is_shown_has_that_pair_in_collision(planner):
    refused = attempt(planner, CARRY, WALL)
    shown = list(refused_moments(planner, refused))[1:]
    assert shown
    for moment, (fault, _) in zip(shown, refused.collisions, strict=False):
        model = fault.clash.collision
        near = model.near(moment.q, planner.options.clearance, 0.0)
        assert NAME in moment.marked and moment.marked in map(model.pair_names, near.pairs[near.spare < 0])


def test_grasps_shown_as_hitting_an_obstacle_do_hit_it(planner):
    found = planner.propose(dataclasses.replace(CARRY, obstacles=[TABLE]), seed=0)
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
    forces = [moment.required_force for moment in planned_moments(planner, planned, planned.plan)]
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
    assert main(["replay", str(save(planner, attempt(planner, CARRY, WALL), tmp_path))]) == 0
    assert f"would hit {NAME}" in show(browser, tmp_path / "a.goal.html")
    assert browser.run("[document.title, document.images.length]") == ["Failed: ended", 0]
    assert count(browser.view(), RED) > 5000 and count(browser.view(), ROBOT) > 5000
    assert "where the arm stood" in slide(browser, 0)
    assert count(browser.view(), RED) == 0


def test_rejected_grasps_are_drawn_and_can_be_switched_off(planner, browser, tmp_path):
    assert main(["replay", str(save(planner, attempt(planner, TOO_WIDE), tmp_path))]) == 0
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
