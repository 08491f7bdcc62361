"""Piles and bins of scanned objects, each seen by one faulty camera."""

import csv
import dataclasses
import functools
import os
from pathlib import Path

import numpy as np

from grasp_planner import spatial
from grasp_planner.geometry import Box, Mesh, Obstacle, load_surface
from grasp_planner.sim import Bin, Camera, Scene, SceneObject, Sensor, geoms, load_scene, look_at, pouring

FOLDER = Path(os.environ["GRASP_PLANNER_TEST_DATA"], "objects")
SENSOR = Sensor(width=640, height=480, field_of_view=0.836)  # f = 540
TABLE = Obstacle("table", Box([1.2, 1.2, 0.05]), spatial.pose([0.47, -0.22, -0.025]))
BOTTLES = ("coq10", "femdoph", "german", "krill", "marc_", "phillips", "thean", "weston", "womens", "yumyum")

pouring.DROP = 0.15  # m to its lowest point: as in VGN, an object's middle falls about 0.2 m
PARTS = {}  # the scans come with their convex parts, which spares CoACD
_decompose = geoms.convex_parts
geoms.convex_parts = lambda mesh: PARTS.get(mesh) or _decompose(mesh)


@functools.cache
def scans(held_out, for_cup=False):
    """Every second scan for a jaw, or of the cartons and bottles: its mesh, convex parts and volume in m³."""
    with (FOLDER / "manifest.csv").open() as file:
        rows = list(csv.DictReader(file))
    if for_cup:
        kinds = [r for r in rows if r["use"] == "wide"], [r for r in rows if r["name"].startswith(BOTTLES)]
    else:
        kinds = ([r for r in rows if r["use"] == "jaw"],)
    rows = [row for kind in kinds for row in kind[int(held_out) :: 2]]
    found = {}
    for row in rows:
        groups = ("\n" + (FOLDER / f"{row['name']}.hulls.obj").read_text()).split("\no ")[1:]
        parts = [np.loadtxt([line[2:] for line in g.splitlines() if line.startswith("v ")]) for g in groups]
        found[row["name"]] = (
            load_surface(FOLDER / f"{row['name']}.stl"),
            parts,
            float(row["volume_cm3"]) / 1e6,
        )
    return found


def objects(count, rng, held_out, shrink, for_cup=False):
    """With `shrink`, as in VGN: at most 70 mm on the middle side, and then scaled by 0.8 to 1."""
    chosen = []
    for name in rng.choice(list(scans(held_out, for_cup)), count, replace=False):
        mesh, parts, volume = scans(held_out, for_cup)[name]
        scale = min(0.07 / np.sort(mesh.extents)[1], 1) * rng.uniform(0.8, 1) if shrink else 1.0
        shape = Mesh(mesh.vertices * scale, mesh.faces)
        PARTS[shape] = [part * scale for part in parts]
        mass = np.clip(rng.uniform(300, 1000) * volume * scale**3, 0.02, 0.6)
        chosen.append(SceneObject(str(name), shape, float(mass)))
    return tuple(chosen)


def camera(target, rng, slants, distances, headings=(-180, 180)):
    slant, heading = np.radians([rng.uniform(*slants), rng.uniform(*headings)])
    way = [np.sin(slant) * np.cos(heading), np.sin(slant) * np.sin(heading), np.cos(slant)]
    return Camera(look_at(target + rng.uniform(*distances) * np.array(way), target), SENSOR)


def pile(seed, held_out):
    """Five objects in a tray, which the caller takes away."""
    rng = np.random.default_rng([seed, 5])
    tray = Bin("tray", np.array([0.26, 0.26, 0.1]), spatial.pose([0.47, -0.22, 1e-4]), heaped=True)
    view = camera(tray.X_WB[:3, 3], rng, (30, 60), (0.6, 0.75))
    return Scene((TABLE,), (tray,), objects(5, rng, held_out, shrink=True), (view,))


def bin_of_ten(seed, held_out, shrink=False, for_cup=False):
    """The bins of the scene `heap`, with ten scans. The first is sloped and ribbed, and may be cut off."""
    rng, shipped = np.random.default_rng([seed, 10]), load_scene("heap")
    view = camera(shipped.bins[0].X_WB[:3, 3], rng, (5, 20), (0.55, 0.8), (-90, 45))
    taper, ribs = rng.uniform([0.01, 0.003], [0.025, 0.01])
    bins = (dataclasses.replace(shipped.bins[0], taper=taper, ribs=ribs), shipped.bins[1])
    return Scene(shipped.fixtures, bins, objects(10, rng, held_out, shrink, for_cup), (view,))


KINDS = {
    "pile": pile,
    "bin": functools.partial(bin_of_ten, shrink=True),
    "true_size_bin": bin_of_ten,
    "cartons": functools.partial(bin_of_ten, for_cup=True),
}
