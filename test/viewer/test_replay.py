"""The pages of goals, in a real browser."""

import contextlib
import dataclasses
from pathlib import Path

import numpy as np
import pytest
from support import pick_cell
from support.browser import CHROMIUM, Browser
from support.recorded_goals import BRICK, CARRY, NAME, TABLE, TOO_WIDE, WALL, attempt, save

from grasp_planner import spatial
from grasp_planner.cli.main import main
from grasp_planner.plots import sketch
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
    assert found.examples.keys() == found.rejected.keys()
    hand, margin = planner.gripper, 0.006
    for X_OG in found.examples["hits_obstacle"]:
        corners = sketch.gripper_lines(hand, BRICK["X_WO"] @ X_OG, hand.max_opening)
        assert corners[..., 2].min() < margin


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


RED, ROBOT, OBJECT, REJECTED = (224, 32, 27), (157, 183, 209), (217, 169, 91), (136, 34, 85)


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


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    path = tmp_path_factory.mktemp("page") / "pick.html"
    assert main(["simulate", "--replay", str(path)]) == 0
    return path


def test_a_grasp_is_chosen_by_its_row_or_its_hand_and_the_rejected_are_stepped_through(browser, page):
    assert "(used) has a chance" in show(browser, page)
    before = browser.view()
    browser.run("document.querySelector('tr:last-child').click()")
    assert "(used)" not in (last := browser.run("byId('chosen').innerText"))
    assert (browser.view() != before).any()
    browser.run("byId('next').click(); byId('next').click()")
    assert "(2 of" in browser.run("byId('chosen').innerText")
    browser.press("2")
    x, y = browser.run("scene.project(data.choices.findLast(choice => choice.row).hand[0])")
    browser.drag((x + browser.run("view.offsetLeft"), y))
    assert browser.run("byId('chosen').innerText") == last


def test_the_contacts_travel_with_the_object(browser, page):
    show(browser, page)
    for layer in ("Robot", "Grasps with", "The chosen", "Object"):
        switch(browser, layer)
    columns = []
    for phase in ("post_pick", "place"):
        browser.run(f"seek(data.captions.indexOf({phase!r}) + 1)")
        columns.append(np.argwhere(is_shade(browser.view(), (230, 159, 0)))[:, 1].mean())
    assert columns[1] > columns[0] + 50


def test_keys_scrubbing_a_narrow_window_and_a_lost_context(browser, page):
    show(browser, page)
    before = browser.view()
    browser.press("ArrowLeft")
    assert (browser.view() != before).any()
    browser.run("document.querySelector('#views button').click()")
    assert (browser.view() == before).all()
    y = browser.run("chart.getBoundingClientRect().y") + 50
    browser.drag((500, y), (1200, y))
    assert browser.run("slider.value / slider.max") > 0.8
    browser.resize(600, density=2)
    assert browser.run("byId('table').scrollIntoView(), view.getBoundingClientRect().top") == 0
    browser.resize()
    lose = "new Promise(done => { view.addEventListener('webglcontextlost', () => done(notice.innerText));"
    assert "stopped drawing" in browser.run(lose + "gl.getExtension('WEBGL_lose_context').loseContext() })")


def test_a_refused_place_is_a_ghost_with_its_drop(planner, browser, tmp_path):
    high = dataclasses.replace(CARRY, X_WO_placed=spatial.pose([0.45, 0.25, 0.325]))
    assert main(["replay", str(save(planner, attempt(planner, high), tmp_path))]) == 0
    assert "The refused place is 300 mm above table" in show(browser, tmp_path / "a.goal.html")
    before = browser.view()
    switch(browser, "The refused place")
    assert (browser.view() != before).any(axis=2).sum() > 500


def test_a_simulated_pick_plays_on_a_timeline_with_its_forces(browser, page):
    words = show(browser, page)
    assert page.stat().st_size < 5e6
    assert all(part in words for part in ("Succeeded", "placed after", "is available", "chance of", "cones"))
    for layer in ("Robot", "Grasps with", "Contacts", "The chosen", "Contact force"):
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
    assert "50 kg needs a grip of" in show(browser, page) and count(browser.view(), REJECTED) > 100


def test_plan_shows_a_views_cloud_and_its_grasps(browser, tmp_path):
    view = Path(__file__).parents[1] / "perception/views/01_thin_post.pcd"
    assert main(["plan", str(view), "--replay", str(tmp_path / "a.html")]) == 0
    words = show(browser, tmp_path / "a.html")
    assert all(part in words for part in ("Cloud", "Rejected", "Chance"))
    assert count(browser.view(), OBJECT) > 500
