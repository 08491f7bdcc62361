"""Grasps on a page: those found, by their chance; the chosen one's contacts; those rejected, by reason."""

from collections.abc import Sequence

import numpy as np

from grasp_planner import spatial
from grasp_planner.geometry import Obstacle, PointCloud, Surface
from grasp_planner.grasping import Grasp, GraspPlan, Rejection
from grasp_planner.plots import sketch
from grasp_planner.robot.hands import Hand
from grasp_planner.spatial import Array
from grasp_planner.viewer.page import Page

OBJECT_COLOR, WORLD_COLOR, CLOUD_COLOR = "#d9a95b", "#c4c8cc", "#4a5a68"
_CHANCES = {0.9: ("90% or more", "#009e73"), 0.5: ("50 to 90%", "#e69f00"), 0.0: ("under 50%", "#cc3311")}
_MOST_REJECTED, _CHOSEN_REJECTED = 8, "#5b2a86"  # for each reason; and the colour of the one in view


def grasp_page(
    surface: Surface, X_WO: Array, plan: GraspPlan, hand: Hand, obstacles: Sequence[Obstacle] = ()
) -> Page:
    """Of a search with no arm. `plan` is in the frame of `surface`."""
    title, words = (
        ("Grasps were found", f"Found {plan.summary}.") if plan.grasps else ("No grasp", f"{plan.summary}.")
    )
    page = Page(title, bool(plan.grasps), words)
    page.paragraphs += [f"Note: {warning}." for warning in plan.warnings]
    page.shape("Object", surface, X_WO, OBJECT_COLOR)
    draw_obstacles(page, obstacles)
    draw_grasps(page, plan, hand, X_WO)
    page.views["The object"] = around(spatial.transform_points(X_WO, surface.hull_points()), 0.06)
    return page


def draw_obstacles(page: Page, obstacles: Sequence[Obstacle], marked: Sequence[Sequence[str]] = ()) -> None:
    """`marked` has, for each frame, the names of what is red in it."""
    for obstacle in obstacles:
        layer, color = (
            ("Cloud", CLOUD_COLOR) if isinstance(obstacle.shape, PointCloud) else ("World", WORLD_COLOR)
        )
        frames = [frame for frame, names in enumerate(marked) if obstacle.name in names]
        page.shape(layer, obstacle.shape, obstacle.X_WO, color, frames)


def draw_grasps(page: Page, plan: GraspPlan, hand: Hand, X_WO: Array, used: Grasp | None = None) -> None:
    """The rejected ones start switched off, but for the commonest kind when there are no others."""
    for least, (words, color) in _CHANCES.items():
        band = [g for g in plan.grasps if max(low for low in _CHANCES if low <= g.robustness) == least]
        forks = np.array([sketch.fork_lines(hand, grasp.X_OG, grasp.open_posture) for grasp in band])
        page.lines(f"Grasps with a chance of {words} ({len(band)})", forks, color, X_WO)
    for rank, (label, color, segments) in enumerate(sketch.rejected_lines(plan, hand)):
        page.lines(layer := f"Rejected: {label}", segments, color, X_WO)
        if plan.grasps or rank:
            page.switch_off(layer)
    _offer_found(page, plan.grasps, hand, X_WO, used)
    for reason, poses in reversed(plan.examples.items()):
        for X_OG in poses[:_MOST_REJECTED]:
            fork = sketch.fork_lines(hand, X_OG, hand.max_opening)
            words = f"Rejected, as one of {plan.rejected.get(reason, 0):,} that {Rejection(reason).meaning}."
            page.choice(words, [], [(fork, _CHOSEN_REJECTED)], X_WO)


def _offer_found(page: Page, grasps: list[Grasp], hand: Hand, X_WO: Array, used: Grasp | None) -> None:
    """The one that was used is chosen first. It may be a twin of one here, or of an earlier search."""
    if used:
        same = (row for row, grasp in enumerate(grasps) if np.allclose(grasp.X_OG[:, 2:], used.X_OG[:, 2:]))
        row = page.first_choice = next(same, len(grasps))
        grasps = [*grasps[:row], used, *grasps[row + 1 :]]
    page.heading = ["Grasp", "Chance", "Force (N)", "Width (mm)"] if grasps else []
    for rank, grasp in enumerate(grasps, 1):
        name = f"{rank}{' (used)' * (grasp is used)}"
        chance = f"{grasp.robustness:.0%}"
        force = f"{grasp.required_force:.2f}"
        lines = [(sketch.fork_lines(hand, grasp.X_OG, grasp.open_posture), sketch.COLORS["gripper"])]
        lines.append((sketch.gripper_lines(hand, grasp.X_OG, grasp.closed_posture), sketch.COLORS["gripper"]))
        contacts = sketch.contact_lines(grasp.contacts, grasp.contact_wrenches)
        lines += [(segments, sketch.COLORS[kind]) for kind, segments in contacts.items()]
        words = f"Grasp {name} has a chance of {chance}, and needs {force} N."
        page.choice(words, [name, chance, force, f"{1000 * grasp.width:.1f}"], lines, X_WO)


def draw_contacts(page: Page, grasp: Grasp, X_WO: Array) -> None:
    """`X_WO` may have a pose for each frame."""
    for name, segments in sketch.contact_lines(grasp.contacts, grasp.contact_wrenches).items():
        page.lines("Contacts, cones and forces of the carry", segments, sketch.COLORS[name], X_WO)


def around(points: Array, margin: float) -> Array:
    return np.array([points.min(axis=0) - margin, points.max(axis=0) + margin])
