"""The door to the compiled kernels: their arguments, their work space, and sharing a batch among threads.

numba takes a while to import, so it is loaded on first use.
"""

import importlib
import math
import os
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from grasp_planner.mechanics import tolerances
from grasp_planner.mechanics.batch import GraspBatch
from grasp_planner.mechanics.edges import passive_edges
from grasp_planner.mechanics.models import MODELS, section
from grasp_planner.options import Options, option
from grasp_planner.spatial import Array

if TYPE_CHECKING:
    from grasp_planner.mechanics.kernels.force_check import Forces

_GRASPS_IN_A_TASK = 512  # with fewer, making a task's work space costs as much as solving
_GRASPS_AT_ONCE = 4096  # whose pads' edges are in memory together: about 40 MB
_MAX_FACETS = 2**17  # a hull that outgrows this or the next two is left to Qhull
_MAX_HULL_VERTICES = 512
_RIDGE_SLOTS = 2**16


@dataclass(frozen=True, kw_only=True)
class Threads(Options):
    """How a large batch is shared out."""

    threads: int = option(1, "How many threads share a large batch. 0: one for each core.", low=0, high=256)

    @property
    def count(self) -> int:
        """The number of threads, with 0 resolved."""
        return self.threads or os.cpu_count() or 1


def warm_up() -> None:
    """Compile the kernels or read them from the cache, and load their fallback, so that no call has to."""
    importlib.import_module("grasp_planner.mechanics.reference")
    batch = GraspBatch([0, 0, 0], [0, 0, 1], 1)
    forces(batch, np.zeros((1, 1, 6)), np.zeros(3), np.ones(1), None, None)
    epsilons(batch, np.zeros(3), np.ones(1), 4, None)


def forces(
    batch: GraspBatch,
    cases: Array,
    center: Array,
    scales: Array,
    decide_at: float | None,
    executor: Executor | None,
) -> "Forces":
    """The fast answers for `solve_equilibria`. An unproved force is NaN."""
    from grasp_planner.mechanics.kernels.force import Demands
    from grasp_planner.mechanics.kernels.force_check import Forces, solve_forces

    demands = Demands(
        tolerances.FORCE_GAP,
        tolerances.FORCE_TOLERANCE,
        tolerances.RESIDUAL,
        tolerances.LOOSE_RESIDUAL,
        tolerances.HOPELESS,
        enough=0.0 if decide_at is None else float(decide_at),
        too_much=math.inf if decide_at is None else decide_at * (1 + tolerances.FORCE_TOLERANCE),
    )
    count, grasps = len(batch), _grasps(batch, center, scales)
    out = Forces(
        np.empty(count), np.zeros(count, np.int64), np.zeros((count, 6)), np.zeros((len(batch.points), 6))
    )
    _share(lambda *span: solve_forces(grasps, cases, demands, _simplex(batch), out, *span), count, executor)
    return out


def epsilons(
    batch: GraspBatch, center: Array, scales: Array, cone_edges: int, executor: Executor | None
) -> Array:
    """The fast answers for `solve_epsilons`. An unproved one is NaN."""
    from grasp_planner.mechanics.kernels.epsilon import Edges, solve_epsilons

    sections = [section(model, cone_edges)[: 0 if model.is_passive else None] for model in MODELS.values()]
    grasps, starts = _grasps(batch, center, scales), np.cumsum([0, *map(len, sections)])
    out, most_edges = np.empty(len(batch)), int(batch.edge_counts(cone_edges).max())

    def solve(first: int, last: int) -> None:
        for start in range(first, last, _GRASPS_AT_ONCE):
            end = min(start + _GRASPS_AT_ONCE, last)
            passive = passive_edges(batch, start, end, center, scales, cone_edges)
            edges = Edges(
                np.concatenate(sections), starts, *passive, tolerances.CLOSURE, tolerances.EPSILON_TOLERANCE
            )
            solve_epsilons(grasps, edges, _simplex(batch), _hull(most_edges), out, start, end)

    _share(solve, len(batch), executor)
    return out


def _share(solve: Callable[[int, int], None], count: int, executor: Executor | None) -> None:
    if executor is None or count <= _GRASPS_IN_A_TASK:
        solve(0, count)
        return
    size = max(_GRASPS_IN_A_TASK, count // 64)
    for task in [executor.submit(solve, first, min(first + size, count)) for first in range(0, count, size)]:
        task.result()


def _grasps(batch: GraspBatch, center: Array, scales: Array) -> Any:
    from grasp_planner.mechanics.kernels.generators import Grasps

    return Grasps(
        batch.points,
        batch.pressure_points,
        batch.normals,
        batch.friction,
        batch.torsion,
        batch.radius,
        batch.preload,
        batch.models,
        batch.grasp_starts,
        batch.contact_starts,
        np.array(center, dtype=float),
        np.array(scales, dtype=float),
        np.array([model.is_used for model in MODELS.values()], dtype=float),
        np.array([model.is_coupled for model in MODELS.values()], dtype=float),
        np.array([model.is_passive for model in MODELS.values()], dtype=np.int64),
        np.array([model.is_cup for model in MODELS.values()], dtype=np.int64),
    )


def _simplex(batch: GraspBatch) -> Any:
    from grasp_planner.mechanics.kernels.force import Simplex

    cups = np.add.reduceat(batch.is_cup.astype(np.int64), batch.grasp_starts[:-1])
    points = int((np.diff(batch.point_starts) + 2 * cups).max())
    rows = 6 + int((np.diff(batch.grasp_starts) + cups).max())
    return Simplex(
        generators=np.zeros((points, 4, 6)),
        coupled=np.zeros((points, 3)),
        owners=np.zeros(points, np.int64),
        is_passive=np.zeros(points, np.int64),
        vertices=np.zeros(points, np.int64),
        spin=np.zeros(points),
        tilt=np.zeros(points),
        target=np.zeros(6),
        tableau=np.zeros((rows + 1, rows + 3)),
        column=np.zeros(rows + 3),
        wrench=np.zeros(6),
        basic=np.zeros(rows, np.int64),
        duals=np.zeros((rows, 6)),
        supports=np.zeros(rows),
        best_points=np.zeros(rows, np.int64),
        dual=np.zeros(6),
        amounts=np.zeros((points, 4)),
        twist=np.zeros(6),
    )


def _hull(points: int) -> Any:
    from grasp_planner.mechanics.kernels.hull import Hull

    return Hull(
        points=np.empty((points, 6)),
        normals=np.empty((_MAX_FACETS, 6)),
        offsets=np.empty(_MAX_FACETS),
        vertices=np.empty((_MAX_FACETS, 6), np.uint32),
        neighbours=np.empty((_MAX_FACETS, 6), np.uint32),
        heights=np.empty(_MAX_FACETS),
        seen=np.empty(_MAX_FACETS, np.uint32),
        free=np.empty(_MAX_FACETS + 2, np.uint32),
        horizon=np.empty(6 * _MAX_FACETS + 1, np.uint32),
        vertex_points=np.empty(_MAX_HULL_VERTICES, np.uint32),
        vertex_keys=np.random.default_rng(0).integers(1, 2**63, _MAX_HULL_VERTICES),
        ridges=np.zeros((_RIDGE_SLOTS, 3), np.int64),
        axes=np.empty((6, 6)),
        center=np.empty(6),
    )
