"""The choices that perception offers. This module is light, so that `--help` can read it."""

from dataclasses import dataclass

from grasp_planner.options import Options, option


@dataclass(frozen=True, kw_only=True)
class HeapOptions(Options):
    max_object_size: float = option(0.35, "In a view, anything longer is furniture.", unit="m", above=0)
    min_object_size: float = option(
        0.012, "In a view, anything smaller is only an obstacle.", unit="m", low=0
    )
    calibration_error: float = option(
        0.006, "A seen container's walls are taken to be this much nearer.", unit="m", low=0, high=0.05
    )
