"""A few of benchmark/pinch_slip.py's pinches."""

import runpy
from pathlib import Path

import pytest

pytest.importorskip("mujoco")
RIG = runpy.run_path(str(Path(__file__).resolve().parents[2] / "benchmark" / "pinch_slip.py"))


@pytest.mark.parametrize("pinch", RIG["random_pinches"](9))
def test_a_pinch_slips_in_mujoco_within_five_percent_of_the_required_force(pinch):
    model, force = RIG["rig"](pinch), RIG["predicted_force"](pinch)
    assert RIG["slips"](model, 0.95 * force)
    assert not RIG["slips"](model, 1.05 * force)
