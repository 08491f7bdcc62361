"""A simulated pick over time."""

import itertools
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from grasp_planner.errors import needs_extra
from grasp_planner.plots.saving import save_figure
from grasp_planner.robot import Arm
from grasp_planner.trials import Sample

with needs_extra("plot"):
    from matplotlib.figure import Figure


def plot_history(path: str | Path, samples: Sequence[Sample], arm: Arm) -> None:
    figure = Figure(figsize=(10, 7), layout="constrained")
    error, speed, force = panels = figure.subplots(3, sharex=True)
    times = [sample.time for sample in samples]

    error.plot(times, [1000 * sample.tracking_error for sample in samples])
    error.set(ylabel="Tracking error (mm)", ylim=(0, None))

    shares = 100 * np.abs([sample.joint_velocity for sample in samples]) / arm.limits.velocity
    speed.plot(times, shares, label=[name.replace("$", r"\$") for name in arm.joint_names], linewidth=1)
    speed.axhline(100, color="firebrick", linestyle="--", label="limit")
    speed.set(ylabel="Joint speed (% of limit)", ylim=(0, 110))

    force.plot(times, [sample.pad_force for sample in samples], label="grip, measured")
    required = [sample.required_force for sample in samples]
    force.plot(times, required, color="firebrick", linestyle="--", label="required")
    force.set(ylabel="Grip force (N)", xlabel="Simulated time (s)", ylim=(0, None))

    for index, (phase, run) in enumerate(itertools.groupby(samples, lambda sample: sample.progress.phase)):
        span = [sample.time for sample in run]
        above = error.get_xaxis_transform()
        error.text(np.mean(span), 1.03, phase, transform=above, rotation=35, rotation_mode="anchor", size=9)
        for panel in panels if index % 2 else ():
            panel.axvspan(span[0], span[-1], color="0.93", zorder=0)
    for panel in (speed, force):
        panel.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=9)
    save_figure(figure, path)
