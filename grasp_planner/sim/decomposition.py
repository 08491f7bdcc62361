"""Convex parts of a mesh, since MuJoCo collides every mesh as its convex hull."""

import contextlib
import hashlib
import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import trimesh
from scipy.spatial import ConvexHull, QhullError

from grasp_planner.errors import InputError, SolverError, needs_extra
from grasp_planner.geometry import Mesh
from grasp_planner.geometry.surface import hull_vertices
from grasp_planner.spatial import Array

TOLERANCE = 0.003  # m of hollow that a part may bridge
_PLATE, _CORNER_PLATE = 0.1, 0.015  # m across, where the surface is flat and where it is not
_PLATE_MARGIN = 0.0005  # m, which gives a plate its thickness
_MOST_PLATES = 20_000
_MOST_CUTS = 6  # of a link's surface in half
_TIMEOUT = 600  # s
_WORKER = Path(__file__).with_name("coacd_worker.py")


def convex_parts(mesh: Mesh) -> list[Array]:
    """The vertices of each part. The result is cached by content, in the user's cache folder."""
    recipe = f"coacd 1 {TOLERANCE}".encode()
    key = hashlib.sha256(recipe + mesh.vertices.tobytes() + mesh.faces.tobytes()).hexdigest()
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "grasp_planner" / "convex"
    with contextlib.suppress(OSError, ValueError, EOFError, zipfile.BadZipFile):
        return _load(folder / f"{key}.npz")
    parts = [mesh.hull_points()] if _deepest_hollow(mesh) < TOLERANCE else _decompose(mesh)
    with contextlib.suppress(OSError):  # a read-only home only costs time
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:
            np.savez(file, *parts)
        Path(file.name).replace(folder / f"{key}.npz")
    return parts


def covering_parts(mesh: Mesh) -> list[Array]:
    """The hulls of patches of its surface, which together enclose all of it.

    For an arm's link, which only has to notice a touch. CoACD's solid parts take minutes for one arm.
    """
    if _deepest_hollow(mesh) < TOLERANCE:
        return [mesh.hull_points()]
    vertices, faces = trimesh.remesh.subdivide_to_size(mesh.vertices, mesh.faces, mesh.extents.max() / 8)[:2]
    parts, pending = [], [(vertices[faces], 0)]
    for triangles, cuts in pending:
        points, centers = np.unique(triangles.reshape(-1, 3), axis=0), triangles.mean(axis=1)
        if not _is_solid(points):
            points = (points[:, None] + _PLATE_MARGIN * np.vstack([np.eye(3), -np.eye(3)])).reshape(-1, 3)
        corners, sampled = hull_vertices(points), triangles[:: 1 + len(triangles) // 300]
        normals = trimesh.util.unitize(trimesh.triangles.cross(sampled))
        bulge = np.einsum("tj,tvj->tv", normals, corners - sampled[:, :1]).max()  # of the hull, past a face
        if bulge < TOLERANCE or cuts == _MOST_CUTS or len(triangles) == 1:
            parts.append(corners)
        else:
            order = centers[:, np.ptp(centers, axis=0).argmax()].argsort()
            pending += [(triangles[half], cuts + 1) for half in np.array_split(order, 2)]
    return parts


def _load(path: Path) -> list[Array]:
    with path.open("rb") as file, np.load(file) as archive:
        return list(archive.values())


def _deepest_hollow(mesh: Mesh) -> float:
    try:
        planes = ConvexHull(mesh.hull_points()).equations
    except QhullError:
        raise InputError("a flat mesh has no volume, and cannot be simulated") from None
    centers = mesh.vertices[mesh.faces[:: 1 + len(mesh.faces) // 4000]].mean(axis=1)
    return float(-(centers @ planes[:, :3].T + planes[:, 3]).max(axis=1).min())


def _decompose(mesh: Mesh) -> list[Array]:
    """CoACD is truest on the mesh as it is, but may crash on it. So it runs apart, then remeshes."""
    with needs_extra("sim"):
        import coacd  # noqa: F401

    middle = mesh.bounds.mean(axis=0)
    with tempfile.TemporaryDirectory() as folder:
        given, found = Path(folder, "mesh.npz"), Path(folder, "parts.npz")
        np.savez(given, vertices=mesh.vertices - middle, faces=mesh.faces)
        for remesh in ("off", "on"):
            command = [sys.executable, "-P", str(_WORKER), str(given), str(found), str(TOLERANCE), remesh]
            with contextlib.suppress(subprocess.SubprocessError):
                subprocess.run(command, check=True, capture_output=True, timeout=_TIMEOUT)
                if parts := [part + middle for part in _load(found) if _is_solid(part)]:
                    return parts
    raise SolverError(f"CoACD could not split {mesh} into convex parts; repair or simplify the mesh")


def _is_solid(points: Array) -> bool:
    try:
        return bool(ConvexHull(points).volume > 1e-10)
    except (QhullError, ValueError):
        return False


def shell_parts(points: Array) -> list[Array]:
    """Small plates that cover a surface which encloses nothing, such as a cloud or an open bin's sheets."""
    parts, pending = [], [points]
    while pending:
        patch = pending.pop()
        sizes, middle = np.ptp(patch, axis=0), (patch.min(axis=0) + patch.max(axis=0)) / 2
        normal = np.linalg.eigh((patch - patch.mean(axis=0)).T @ (patch - patch.mean(axis=0)))[1][:, 0]
        if sizes.max() <= (_PLATE if np.ptp(patch @ normal) < TOLERANCE else _CORNER_PLATE):
            parts.append(
                (hull_vertices(patch)[:, None] + _PLATE_MARGIN * np.vstack([np.eye(3), -np.eye(3)])).reshape(
                    -1, 3
                )
            )
            if len(parts) > _MOST_PLATES:
                raise InputError(
                    f"the surface takes more than the limit of {_MOST_PLATES:,} plates to simulate"
                )
        else:
            is_low = patch[:, sizes.argmax()] < middle[sizes.argmax()]
            pending += [patch[is_low], patch[~is_low]]
    return parts
