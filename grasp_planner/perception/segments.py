"""Splits what stands on the support into things. Where two things meet, the surface folds inward or steps."""

import itertools

import numpy as np
from scipy import ndimage

from grasp_planner.perception import filters
from grasp_planner.perception.containers import Container
from grasp_planner.perception.view import BORDER, Mask, View

_FOLD_REACH, _FOLD_DEPTH = 0.007, 0.0018  # m: a fold is this deep behind a chord of twice this reach
_SMALLEST_PART = 8e-4  # m² of the image; a smaller part belongs to whatever it touches most
_WALL_MARGIN, _TAPER = 0.004, 0.04  # m inside a rim: surely wall, and wall if it is steep and joins the rim
_RIM, _WIDEST_HOLLOW = 0.012, 0.2  # m from a top that count as its rim, and across one
_OUTSIDE = 0.02  # m outside a rim that still belongs to it


def find_folds(view: View, where: Mask, spacing: float, noise: float) -> Mask:
    reach = int(np.clip(round(_FOLD_REACH / spacing), 1, BORDER))
    return filters.creases(view.points, view.eye, where, reach, max(_FOLD_DEPTH, 1.5 * noise))


def wall_pixels(view: View, container: Container, raised: Mask, folds: Mask) -> Mask:
    """Which of the `raised` pixels show the container itself."""
    rows, columns = np.nonzero(raised)
    insets, heights = container.locate(view.points[rows, columns])
    is_near = (insets > -container.wall - _OUTSIDE) & (heights < container.size[2] + 2 * _WALL_MARGIN)
    is_wall = is_near & (insets < _WALL_MARGIN)
    parts = ndimage.label(raised & ~folds)[0][rows, columns]
    joins_rim = np.bincount(parts, is_wall) > 0.25 * np.bincount(parts)
    sloping = np.flatnonzero(is_near & ~is_wall & (insets < _TAPER) & joins_rim[parts] & (parts > 0))
    is_wall[sloping] = np.abs(view.normals(rows[sloping], columns[sloping]) @ container.X_WB[:3, 2]) < 0.5
    walls = np.zeros_like(raised)
    walls[rows, columns] = is_wall
    return walls


def segment(view: View, where: Mask, folds: Mask, spacing: float) -> np.ndarray:
    """A label from 1 for each pixel of `where`, and 0 for the others."""
    labels, count = ndimage.label(where & ~folds)
    gap = 3 * spacing + 0.002
    for _ in range(BORDER + 1):
        labels = filters.grow(labels, view.points, where, gap)
    rest, _ = ndimage.label(where & (labels == 0))
    labels = np.where(rest > 0, rest + count, labels)
    return _merged(view, labels, gap, _SMALLEST_PART / spacing**2)[labels]


def with_hollows_joined(view: View, labels: np.ndarray, spacing: float) -> np.ndarray:
    """A mug's or a bowl's inside takes the label of its outside: two steep faces that meet at one rim."""
    sizes, sides = np.bincount(labels.ravel()), {}
    for label, window in enumerate(ndimage.find_objects(labels), 1):
        if window and sizes[label] * spacing**2 > _SMALLEST_PART / 2:
            rows, columns = (
                each[::3] + side.start
                for each, side in zip(np.nonzero(labels[window] == label), window, strict=True)
            )
            points, normals = view.points[rows, columns], view.normals(rows, columns)
            if np.mean(normals[:, 2] > 0.9) < 0.25:
                sides[label] = points, normals, np.percentile(points[:, 2], 90)
    into = np.arange(len(sizes))
    for (a, (p_A, n_A, top_A)), (b, (p_B, n_B, top_B)) in itertools.permutations(sides.items(), 2):
        rim = np.vstack([p_A[np.abs(p_A[:, 2] - top_A) < _RIM], p_B[np.abs(p_B[:, 2] - top_B) < _RIM]])[:, :2]
        if abs(top_A - top_B) > _RIM or np.ptp(rim, axis=0).max() > _WIDEST_HOLLOW:
            continue
        middle = (rim.min(axis=0) + rim.max(axis=0)) / 2
        outward = [
            np.mean(np.einsum("ij,ij->i", p[:, :2] - middle, n[:, :2]) > 0)
            for p, n in ((p_A, n_A), (p_B, n_B))
        ]
        radii = np.linalg.norm(rim - middle, axis=1)
        if outward[0] > 0.75 and outward[1] < 0.25 and radii.std() < 0.2 * radii.mean():
            into[b] = a
    return into[labels].astype(labels.dtype)


def _merged(view: View, labels: np.ndarray, gap: float, least: float) -> np.ndarray:
    """For each label, the one that it becomes once the parts of under `least` pixels have joined others."""
    flat, points, sizes = labels.ravel(), view.points.reshape(-1, 3), np.bincount(labels.ravel())
    inside, pairs = np.flatnonzero(flat), []
    for step in (1, 2, labels.shape[1], 2 * labels.shape[1]):  # two steps bridge a line of missing depth
        at = inside[(flat[inside + step] != flat[inside]) & (flat[inside + step] > 0)]
        at = at[np.linalg.norm(points[at] - points[at + step], axis=1) < gap]
        ends = np.sort([flat[at], flat[at + step]], axis=0).astype(np.int64)
        pairs.append(ends[0] * len(sizes) + ends[1])
    keys, lengths = np.unique(np.concatenate(pairs), return_counts=True)
    into = np.arange(len(sizes))
    for key in keys[np.argsort(-lengths, kind="stable")].tolist():
        a, b = (into[label] for label in divmod(key, len(sizes)))
        if a != b and min(sizes[a], sizes[b]) < least:
            into[into == b], sizes[a] = a, sizes[a] + sizes[b]
    return into
