"""How much the scorer takes on at once. It has one thread, so every other caller waits meanwhile."""

from dataclasses import dataclass

import numpy as np

from grasp_planner.errors import InputError
from grasp_planner.mechanics import GraspBatch, Load, ScoreOptions, Uncertainty
from grasp_planner.mechanics.metrics import METRICS
from grasp_planner.options import Options, option

# Rough costs, in microseconds of one core.
_MASS_SEARCH_STEPS = 5
_PER_EDGE = 2
_MANY_EDGES, _PER_EXTRA_EDGE_SQUARED = 128, 0.15  # epsilon's hull grows with the square of a large grasp
_PER_SAMPLE = 500
_PER_LIBRARY_METRIC = 2000
_PER_EDGE_CUBED_IN_QHULL = 0.1
_PER_LINF_EPSILON = 1_000_000


@dataclass(frozen=True, kw_only=True)
class ScoreLimits(Options):
    max_contacts: int = option(20_000, "The most contacts and vertices in nested messages.", low=1)
    max_batch_contacts: int = option(500_000, "The most contacts and vertices in flat arrays.", low=1)
    max_work: float = option(2e7, "The most work in one request, in units of roughly a microsecond.", above=0)

    def check_count(self, count: int, name: str) -> None:
        """`name` is the option that limits the count."""
        if count > getattr(self, name):
            raise InputError(f"{count:,} contacts are past the limit of {getattr(self, name):,} ({name})")

    def check_work(
        self, batch: GraspBatch, load: Load, options: ScoreOptions, uncertainty: Uncertainty | None
    ) -> None:
        edges = batch.edge_counts(options.cone_edges).astype(float)
        sizes = np.diff(batch.point_starts) * (2 + np.diff(batch.grasp_starts) / 5)
        has_mass_search = np.isfinite(options.max_normal_force) and load.case_parts()[1].any()
        forces = sizes.sum() * len(load.cases())
        extra_edges = np.maximum(edges - _MANY_EDGES, 0)
        once = forces + (_PER_EDGE * edges + _PER_EXTRA_EDGE_SQUARED * extra_edges**2).sum()
        work = once + _MASS_SEARCH_STEPS * forces * has_mass_search
        work += uncertainty.samples * (once + _PER_SAMPLE) if uncertainty else 0
        for name in {options.rank_by, *options.metrics} & set(METRICS):
            work += (_PER_LIBRARY_METRIC + _PER_EDGE_CUBED_IN_QHULL * edges**3 * (name == "volume")).sum()
            work += _PER_LINF_EPSILON * len(batch) * (name == "epsilon_linf")
        if work > self.max_work:
            raise InputError(
                f"the work of {work:.3g} is past the limit of {self.max_work:.3g} (max_work); ask for fewer "
                "candidates, samples, task wrenches, cone edges or metrics"
            )
