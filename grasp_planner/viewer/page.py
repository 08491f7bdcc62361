"""What a page holds, and its file. Lengths are in m, in a frame whose z is up."""

import base64
import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from grasp_planner import spatial
from grasp_planner.errors import InputError
from grasp_planner.geometry import Mesh, PointCloud, Primitive, Surface
from grasp_planner.spatial import Array

MAX_FACES, MAX_POINTS = 50_000, 60_000  # of one shape; a larger one is thinned to points
_FILES = Path(__file__).parent


class Page:
    """Shapes in layers that the reader may switch off, on a timeline of frames, beside the outcome in words.

    Every text reaches the page as data, and is shown as text.
    """

    def __init__(self, title: str, succeeded: bool, *paragraphs: str) -> None:
        self.title, self.succeeded, self.paragraphs = title, succeeded, [*filter(None, paragraphs)]
        self.captions: list[str] = [""]  # one for each frame
        self.times: list[float] = []  # s of each frame. Empty: the frames are stills, and do not play.
        self.first_frame = 0
        self.forces: dict[str, list[float | None]] = {}  # N in each frame, by the name of the curve
        self.worst_frame: int | None = None  # which the chart marks
        self.heading: list[str] = []  # of the table of choices
        self.first_choice = 0
        self._choices: list[dict[str, Any]] = []
        self.views: dict[str, Array] = {}  # the least and greatest corners of each. It opens on the first.
        self._layers: dict[str, dict[str, Any]] = {}
        self._geometries: list[dict[str, str]] = []
        self._known: dict[int, tuple[int, Surface]] = {}  # by id, which holding the shape keeps unique

    def shape(
        self,
        layer: str,
        shape: Surface,
        poses: ArrayLike,
        color: str,
        marked: Sequence[int] = (),
        opacity: float = 1.0,
    ) -> None:
        """`poses` is one pose or one for each frame, where NaN hides it. It is red in the `marked` frames."""
        if id(shape) not in self._known:
            self._known[id(shape)] = self._geometry(*_drawable(shape)), shape
        self._add(layer, self._known[id(shape)][0], poses, color, marked=[*marked], opacity=opacity)

    def lines(self, layer: str, segments: Array, color: str, poses: ArrayLike | None = None) -> None:
        if len(segments):
            self._add(layer, self._geometry("lines", segments), np.eye(4) if poses is None else poses, color)

    def choice(self, words: str, cells: list[str], lines: list[tuple[Array, str]], X_WL: Array) -> None:
        """Segments in L with their colours, which are drawn only while the reader has chosen them.

        The first are a hand, which can be clicked. With `cells` it is a row of the table, and else rejected.
        """
        for segments, color in lines:
            self._add(
                "The chosen grasp", self._geometry("lines", segments), X_WL, color, choice=len(self._choices)
            )
        hand = spatial.transform_points(X_WL, lines[0][0].reshape(-1, 3)).round(4).tolist()
        self._choices.append({"words": words, "cells": cells, "hand": hand})

    def switch_off(self, layer: str) -> None:
        if layer in self._layers:
            self._layers[layer]["on"] = False

    def write(self, path: str | Path) -> None:
        names: tuple[str, ...] = (
            "title",
            "succeeded",
            "paragraphs",
            "captions",
            "times",
            "first_frame",
            "forces",
        )
        names += ("worst_frame", "heading", "first_choice")
        data = {name: getattr(self, name) for name in names} | {
            "views": {name: corners.tolist() for name, corners in self.views.items()},
            "layers": [*self._layers.values()],
            "choices": self._choices,
            "geometries": self._geometries,
        }
        script = "".join((_FILES / name).read_text("utf-8") for name in ("scene.js", "page.js"))
        parts = {
            "SCRIPT_HASH": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            "SCRIPT": script,
            "DATA": json.dumps(data, allow_nan=False).replace("<", "\\u003c"),  # last, as it has users' text
        }
        html = (_FILES / "page.html").read_text("utf-8")
        for key, text in parts.items():
            html = html.replace(f"@{key}@", text)
        try:
            Path(path).expanduser().write_text(html, encoding="utf-8")
        except OSError as error:
            raise InputError(f"{path}: cannot be written: {error.strerror}") from None

    def _geometry(self, kind: str, points: Array, faces: np.ndarray | None = None) -> int:
        self._geometries.append({"kind": kind, "points": _packed(points, "<f4")})
        if faces is not None:
            self._geometries[-1]["faces"] = _packed(faces, "<u4")
        return len(self._geometries) - 1

    def _add(self, layer: str, geometry: int, poses: ArrayLike, color: str, **more: object) -> None:
        X_WS = np.reshape(poses, (-1, 4, 4))
        X_WS = X_WS[:1] if (X_WS[0] == X_WS).all() else X_WS
        item = {
            "geometry": geometry,
            "poses": _packed(X_WS[:, :3], "<f4"),
            "color": color,
            **more,
        }
        self._layers.setdefault(layer, {"name": layer, "on": True, "items": []})["items"].append(item)


def _drawable(shape: Surface) -> tuple[str, Array, np.ndarray | None]:
    mesh = shape.mesh if isinstance(shape, Primitive) else shape
    if isinstance(mesh, Mesh):
        vertices, faces = mesh.as_given
        if len(faces) <= MAX_FACES:
            return "triangles", vertices, faces
        points = vertices[faces].mean(axis=1)
    else:
        assert isinstance(shape, PointCloud)
        points = shape.points
    return "points", points[:: len(points) // MAX_POINTS + 1], None


def _packed(numbers: np.ndarray, dtype: str) -> str:
    return base64.b64encode(np.ascontiguousarray(numbers, dtype).tobytes()).decode()
