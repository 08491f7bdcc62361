"""MoveIt's `.scene` files, with or without the objects' own poses and subframes."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from grasp_planner import spatial, values
from grasp_planner.documents import read_text
from grasp_planner.errors import InputError, brief
from grasp_planner.geometry import Box, Cylinder, Mesh, Obstacle, Sphere, Surface
from grasp_planner.spatial import Array
from grasp_planner.world.world import MAX_BODIES

THINNEST = 0.001  # m, for a side of no length
_MAX_BYTES = 64 * 2**20
_SLAB = (20.0, 20.0, 0.01)  # m: what stands for a plane, and lies behind it


def read_moveit_scene(path: Path) -> list[Obstacle]:
    """An obstacle for each shape, named as its object is. Raises `InputError`, which names the line."""
    reader = _Reader(read_text(path, _MAX_BYTES))
    try:
        return reader.obstacles()
    except InputError as error:
        raise InputError(f"{path}: line {reader.row}: {error}") from None


def plane_slab(coefficients: Array) -> tuple[Surface, Array]:
    """A thin box for the plane ax + by + cz + d = 0, and its pose."""
    normal = spatial.as_unit(coefficients[:3], 3, "a plane's normal")
    height = -coefficients[3] / np.linalg.norm(coefficients[:3]) - _SLAB[2] / 2
    x = spatial.as_unit(np.cross(np.eye(3)[np.abs(normal).argmin()], normal), 3, "a plane's axis")
    return Box(_SLAB), spatial.pose(height * normal, np.column_stack([x, np.cross(normal, x), normal]))


class _Reader:
    def __init__(self, text: str) -> None:
        self._lines: Iterator[str] = iter(text.splitlines())
        self.row = 0

    def obstacles(self) -> list[Obstacle]:
        found, line = list[Obstacle](), self._line()
        line = line if line.startswith("*") or line == "." else self._line()  # past the scene's name
        while line != ".":
            if not line.startswith("*"):
                raise InputError(f"expected '* NAME' or a last '.', got {brief(line)}")
            name, words, X_WO = line[1:].strip(), self._line(), np.eye(4)
            if len(words.split()) > 1:
                X_WO, words = self._pose(words), self._line()
            for _ in range(self._count(words, MAX_BODIES - len(found))):
                shape, X_PS = self._shape()
                found.append(Obstacle(name, shape, X_WO @ self._pose(self._line()) @ X_PS))
                self._numbers(4)  # its colour
            if (line := self._line()).isdecimal():
                for _ in range(3 * int(line)):  # each subframe's name, position and orientation
                    self._line()
                line = self._line()
        return found

    def _shape(self) -> tuple[Surface, Array]:
        kind = values.as_choice(self._line(), ("box", "sphere", "cylinder", "cone", "plane", "mesh"), "shape")
        if kind == "plane":
            return plane_slab(self._numbers(4))
        if kind == "mesh":
            vertices, faces = ([self._numbers(3) for _ in range(int(count))] for count in self._numbers(2))
            return Mesh(np.array(vertices), np.array(faces).astype(int)), np.eye(4)
        sizes = self._numbers({"box": 3, "sphere": 1}.get(kind, 2))
        sizes[sizes == 0] = THINNEST
        if kind == "box":
            return Box(sizes), np.eye(4)
        return (Sphere(*sizes) if kind == "sphere" else Cylinder(*sizes)), np.eye(4)

    def _pose(self, position: str) -> Array:
        p = self._numbers(3, position)
        return spatial.pose(
            p, spatial.rotation_from_quaternion(spatial.as_unit(self._numbers(4), 4, "the orientation"))
        )

    def _count(self, words: str, most: int) -> int:
        values.check_range(count := values.as_integer(words), 0, most)
        return count

    def _numbers(self, count: int, line: str = "") -> Array:
        if len(words := (line or self._line()).split()) != count:
            raise InputError(f"expected {count} numbers, got {brief(' '.join(words))}")
        return np.array([values.as_number(word) for word in words])

    def _line(self) -> str:
        """The next that is not blank."""
        for line in self._lines:
            self.row += 1
            if line.strip():
                return line.strip()
        raise InputError("the file ends before its last '.'")
