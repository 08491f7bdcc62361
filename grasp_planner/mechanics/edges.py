"""Polyhedral cones of pads and suction cups, for the metrics. Forces use the exact cones."""

from typing import NamedTuple

import numpy as np

from grasp_planner.mechanics.batch import GraspBatch, Indices
from grasp_planner.mechanics.contact import contact_axes
from grasp_planner.mechanics.models import MODELS, edge_count, section
from grasp_planner.spatial import Array


class GraspEdges(NamedTuple):
    """Wrenches with normal force 1, grasp after grasp."""

    edges: Array
    starts: Indices
    """Where each grasp's edges start, and the last one's end."""


def passive_edges(
    batch: GraspBatch, first: int, last: int, center: Array, scales: Array, cone_edges: int
) -> GraspEdges:
    """The edges of the passive contacts of the grasps from `first` up to `last`."""
    bounds, table = batch.grasp_starts[first : last + 1], list(MODELS.values())
    contacts = np.arange(bounds[0], bounds[-1])
    models, vertices = batch.models[contacts], np.diff(batch.contact_starts)[contacts]
    counts = (
        np.array([edge_count(model, cone_edges) * model.is_passive for model in table])[models] * vertices
    )
    starts = np.concatenate([[0], np.cumsum(counts)])
    edges, scales = np.empty((starts[-1], 6)), np.repeat(scales[first:last], np.diff(bounds))
    for model, count in set(zip(models[counts > 0].tolist(), vertices[counts > 0].tolist(), strict=True)):
        alike = np.flatnonzero((models == model) & (vertices == count))
        found = contact_edges(batch, contacts[alike], center, scales[alike, None, None], cone_edges)
        edges[starts[alike, None] + np.arange(found.shape[1])] = found
    return GraspEdges(edges, starts[bounds - bounds[0]])


def contact_edges(
    batch: GraspBatch, contacts: Indices, center: Array, scale: float | Array, cone_edges: int
) -> Array:
    """contacts × edges × 6, about `center`. They are passive, and alike in model and number of vertices."""
    count = int(np.diff(batch.contact_starts[contacts[0] : contacts[0] + 2])[0])
    rows = batch.contact_starts[contacts, None] + np.arange(count)
    points = batch.points[rows]
    R_OC, positions = contact_axes(batch.normals[contacts]), points.mean(axis=1, keepdims=True)
    friction = batch.friction[contacts, None, None]
    if list(MODELS.values())[batch.models[contacts[0]]].is_cup:
        radius, preload = batch.radius[contacts, None, None], batch.preload[contacts, None, None]
        local = _cup_edges(friction, radius, preload, cone_edges)
    else:
        local = _pad_edges(
            friction,
            (points - positions) @ R_OC,
            (batch.pressure_points[rows] - positions) @ R_OC,
            cone_edges,
        )
    forces, torques = (part @ R_OC.transpose(0, 2, 1) for part in np.split(local, 2, axis=-1))
    return np.concatenate([forces, (torques + np.cross(positions - center, forces)) / scale], axis=-1)


def _pad_edges(friction: Array, offsets: Array, pressed: Array, cone_edges: int) -> Array:
    """In the contact's frame: its friction under several slips, with the normal force at each vertex."""
    slips = section(MODELS["soft_elliptic"], cone_edges)[:, 1:]
    size = np.sqrt((offsets**2).sum(axis=2).mean(axis=1))[:, None, None, None]
    swirl = np.cross([0, 0, 1], offsets)[:, None] / np.maximum(size, 1e-300)
    velocities = slips[:, None] * [1, 1, 0] + slips[:, None, 2:] * swirl
    forces = velocities / np.maximum(np.linalg.norm(velocities, axis=-1, keepdims=True), 1e-9)
    rubbing = friction * np.concatenate([forces, np.cross(offsets[:, None], forces)], axis=-1).mean(axis=2)
    pressing = np.concatenate([0 * offsets + [0, 0, 1], np.cross(pressed, [0, 0, 1])], axis=-1)
    return (rubbing[:, :, None] + pressing[:, None]).reshape(len(offsets), -1, 6)


def _cup_edges(friction: Array, radius: Array, preload: Array, cone_edges: int) -> Array:
    """In the contact's frame: the lip pressed with 1 N, and the pull of 1 N of vacuum."""
    slips, tilts = (section(MODELS[name], cone_edges)[:, 1:] for name in ("soft_elliptic", "frictional"))
    rubbing = friction * (slips @ np.eye(6)[[0, 1, 5]]) * np.where(np.arange(6) < 3, 1.0, radius)
    push = np.eye(6)[2]
    lip = rubbing[:, :, None] + (push + radius / 2 * (tilts @ np.eye(6)[3:]))[:, None]
    return np.concatenate([lip.reshape(len(radius), -1, 6), preload * rubbing + (preload - 1) * push], axis=1)
