"""A grasp as line segments, which both Matplotlib and RViz can draw. Each set is n×2×3."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from grasp_planner import spatial
from grasp_planner.grasping import GraspPlan, Rejection
from grasp_planner.mechanics import Contact
from grasp_planner.robot.hands import Hand
from grasp_planner.spatial import Array
from grasp_planner.world.finger_grip import Posture

# Colours that stay apart for colour-blind eyes.
COLORS = {
    "object": "#b9b2a5",
    "contacts": "#d55e00",
    "friction cones": "#e69f00",
    "forces": "#009e73",
    "weight": "#cc79a7",
    "gripper": "#0072b2",
    "other grasps": "#56b4e9",
    "path": "#0072b2",
    "place": "#009e73",
}

# They differ from the colours that show a chance.
_REASON_COLORS = (
    "#882255",
    "#332288",
    "#aa4499",
    "#33bbee",
    "#555555",
    "#6699cc",
    "#000000",
)
_CONE_SIDES = 16
_CORNERS = np.array(list(itertools.product((0, 1), repeat=3)))
_EDGES = np.array([pair for pair in itertools.combinations(_CORNERS, 2) if (pair[0] != pair[1]).sum() == 1])


def glyph_length(contacts: Sequence[Contact]) -> float:
    """A size for cones and arrows that suits the grasp."""
    span = np.linalg.norm(np.ptp(np.vstack([contact.vertices for contact in contacts]), axis=0))
    return max(0.22 * float(span), 0.015)


def contact_lines(contacts: Sequence[Contact], contact_wrenches: Array) -> dict[str, Array]:
    """By their names in `COLORS`, in the object's frame. The largest force is drawn two cones long."""
    length, forces = glyph_length(contacts), np.asarray(contact_wrenches)[:, :3]
    forces = np.nan_to_num(forces, posinf=0, neginf=0)
    scale = 2 * length / max(np.linalg.norm(forces, axis=1).max(), 1e-12)
    arrows = [arrow_lines(c.position, scale * force) for c, force in zip(contacts, forces, strict=True)]
    return {
        "contacts": np.concatenate([_loop(contact.vertices) for contact in contacts]),
        "friction cones": np.concatenate([_cone_lines(contact, length) for contact in contacts]),
        "forces": np.concatenate(arrows),
    }


def arrow_lines(tail: Array, vector: Array) -> Array:
    length, tip = np.linalg.norm(vector), tail + vector
    if length < 1e-9:
        return np.empty((0, 2, 3))
    sides = np.linalg.svd(vector[None])[2][1:]
    barbs = tip - 0.2 * vector + 0.06 * length * np.vstack([sides, -sides])
    return np.array([[end, tip] for end in (tail, *barbs)])


def gripper_lines(gripper: Hand, X_OG: Array, width: Posture) -> Array:
    """The edges of the boxes that stand for the gripper."""
    edges = gripper.boxes(width)[:, _EDGES, np.arange(3)]
    return spatial.transform_points(X_OG, edges.reshape(-1, 2, 3))


def fork_lines(gripper: Hand, X_OG: Array, width: Posture) -> Array:
    return spatial.transform_points(X_OG, gripper.outline(width))


def rejected_lines(plan: GraspPlan, hand: Hand) -> Iterator[tuple[str, str, Array]]:
    """For each reason, the commonest first: its count and meaning, a colour, and the open hands."""
    reasons = sorted(plan.examples.keys() & plan.rejected, key=lambda each: (-plan.rejected[each], each))
    for reason, color in zip(reasons, itertools.cycle(_REASON_COLORS)):
        forks = [fork_lines(hand, X_OG, hand.max_opening) for X_OG in plan.examples[reason]]
        yield f"{plan.rejected[reason]:,} {Rejection(reason).meaning}", color, np.concatenate(forks)


def _cone_lines(contact: Contact, length: float) -> Array:
    angles = np.linspace(0, 2 * np.pi, _CONE_SIDES, endpoint=False)
    radius, height = length * np.sin(contact.half_angle), length * np.cos(contact.half_angle)
    rim = np.column_stack([radius * np.cos(angles), radius * np.sin(angles), np.full(_CONE_SIDES, height)])
    sides = np.stack([np.zeros_like(rim), rim], axis=1)[::2]
    return spatial.transform_points(contact.frame, np.vstack([sides, _loop(rim)]))


def _loop(points: Array) -> Array:
    return np.stack([points, np.roll(points, 1, axis=0)], axis=1)
