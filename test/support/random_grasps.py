"""Seeded grasps for the mechanics' tests and benchmarks, and their comparison with the library solvers."""

import math
from collections import Counter

import numpy as np

from grasp_planner.mechanics import Contact, GraspBatch, solve_equilibria
from grasp_planner.mechanics.closure import solve_epsilons
from grasp_planner.mechanics.cones import Cones
from grasp_planner.mechanics.contact import contact_axes
from grasp_planner.mechanics.models import MODELS
from grasp_planner.mechanics.reference import conic_force, hull_epsilon

RADIUS = 0.05
MOST_EDGES = 48  # a grasp with more is compared on cones of 4 edges, not 8, since Qhull would take long
ORIGIN = np.zeros(3)


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def spread_grasps(rng, count, contacts, model):
    """Fingers spread around a rough ball, as a planner would propose them. Most have force closure."""
    angles = 2 * np.pi * np.arange(contacts) / contacts
    ring = np.column_stack([np.cos(angles), np.sin(angles), np.zeros(contacts)])
    turns = np.linalg.qr(rng.normal(size=(count, 3, 3)))[0]
    outward = unit(ring @ turns + 0.1 * (contacts - 1) * rng.normal(size=(count, contacts, 3)))
    points = RADIUS * outward * rng.uniform(0.7, 1.3, (count, contacts, 1))
    normals = -outward + 0.1 * rng.normal(size=outward.shape)
    return GraspBatch(points, normals, contacts, model, rng.uniform(0.4, 1.0, count * contacts))


def contact_of(model, position, normal, friction=0.5, torsion=0.005, size=0.01):
    """A contact of any model. A patch is a regular polygon, or a line, about the position."""
    corners = min(4, MODELS[model].vertices[1])
    angles = 2 * np.pi * np.arange(corners) / corners
    ring = np.column_stack([np.cos(angles), np.sin(angles)]) * size * (corners > 1)
    vertices = position + ring @ contact_axes(unit(np.asarray(normal, dtype=float)))[:, :2].T
    return Contact(
        None,
        normal,
        model,
        friction,
        torsion,
        vertices=vertices,
        radius=size * MODELS[model].is_passive * (1 if MODELS[model].is_cup else 0.5),
    )


def mixed_grasp(rng):
    """Two to five contacts of any models, anywhere on a rough ball."""
    outward = unit(rng.normal(size=(rng.integers(2, 6), 3)))
    outward[1] = unit(0.3 * rng.normal(size=3) - outward[0])
    models = rng.choice(list(MODELS), len(outward), p=_model_shares())
    return [
        contact_of(model, RADIUS * out, 0.15 * rng.normal(size=3) - out, rng.uniform(0.1, 1.2))
        for model, out in zip(models, outward, strict=True)
    ]


def degenerate_grasp(rng):
    """Axis-aligned contacts on a box, often coincident or collinear, jittered by 1e-12 to 1e-3."""
    half, axis, jitter = np.array([0.05, 0.03, 0.02]), rng.integers(3), 10 ** rng.uniform(-12, -3)
    spot = half * rng.choice([-0.5, 0, 0, 0, 0.5], 3)
    model, friction = rng.choice(list(MODELS), p=_model_shares()), rng.choice([0.25, 0.5, 1.0])
    contacts = []
    for index in range(rng.integers(2, 6)):
        position, side = spot.copy(), (-1) ** index
        if index >= 2:
            kind = rng.choice(["coincident", "collinear", "another face"])
            position[(axis + 1) % 3] += (kind == "collinear") * half[(axis + 1) % 3] * rng.choice([-0.4, 0.4])
            axis = (axis + (kind == "another face")) % 3
        position[axis] = side * half[axis]
        normal = -side * np.eye(3)[axis] + jitter * rng.normal(size=3)
        contacts.append(contact_of(model, position + RADIUS * jitter * rng.normal(size=3), normal, friction))
    return contacts


def _model_shares():
    """Patches and cups are rarer, since Qhull takes long over their many edges."""
    shares = np.array([0.05 if m.is_passive else 1.0 if m.vertices[1] == 1 else 0.2 for m in MODELS.values()])
    return shares / shares.sum()


def compare_with_libraries(seed, count):
    """Counts and worst errors over `count` grasps, of which a third are nearly degenerate."""
    rng = np.random.default_rng(seed)
    is_degenerate = np.arange(count) % 3 == 0
    batch = GraspBatch.from_contacts([(degenerate_grasp if d else mixed_grasp)(rng) for d in is_degenerate])
    loads = rng.normal(size=(count, 6)) * np.repeat([5.0, 0.05], 3)
    loads[::2] = 4.905 * np.eye(6)[rng.integers(3, size=len(loads[::2]))]  # a weight along an axis
    found = solve_equilibria(batch, loads[:, None])
    epsilons = {edges: solve_epsilons(batch, ORIGIN, np.full(count, RADIUS), edges) for edges in (4, 8)}
    cone_edges = np.where(batch.edge_counts(8) <= MOST_EDGES, 8, 4).tolist()
    counts, worst = Counter(), {"force": 0.0, "epsilon": 0.0}
    for grasp, scale in enumerate(batch.lever_arms(ORIGIN)):
        load = loads[grasp] / np.repeat([1, scale], 3)
        force = conic_force(Cones.of(batch, grasp, ORIGIN, scale), load).force
        radius = hull_epsilon(np.concatenate(Cones.of(batch, grasp, ORIGIN, RADIUS).edges(cone_edges[grasp])))
        epsilon, used_qhull = epsilons[cone_edges[grasp]]
        ours = found.required_force[grasp]
        errors = {
            "force": 0.0 if ours == force else abs(ours - force) / min(ours, force),
            "epsilon": abs(epsilon[grasp] - radius),
        }
        for name, allowed in (("force", 1e-4), ("epsilon", 1e-7)):
            counts[f"{name} disagreements"] += not errors[name] <= allowed
            worst[name] = max(worst[name], errors[name])
        kind = "degenerate" if is_degenerate[grasp] else "ordinary"
        counts[f"force fallbacks, {kind}"] += int(found.used_fallback[grasp])
        counts[f"epsilon fallbacks, {kind}"] += int(used_qhull[grasp])
        counts["held"] += math.isfinite(force)
        counts["in force closure"] += radius > 0
    return counts, worst
