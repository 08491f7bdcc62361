"""The cache of compiled kernels, and their pinned arguments."""

import copy
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np

from grasp_planner.jit import Pinned, borrow, kernel, pinning

CALLER = """
from callee import inner
from settings import OFFSET
from grasp_planner.jit import kernel

@kernel
def outer(x):
    return inner(x) + OFFSET
"""
CALLEE = "from grasp_planner.jit import step\n\n@step\ndef inner(x):\n    return {} * x\n"


def test_a_cached_kernel_is_compiled_again_when_its_callee_or_a_constant_changes(tmp_path):
    (tmp_path / "caller.py").write_text(CALLER)

    def result(factor, offset):
        (tmp_path / "callee.py").write_text(CALLEE.format(factor))
        (tmp_path / "settings.py").write_text(f"OFFSET = {offset}")
        code = f"import sys; sys.path.insert(0, {str(tmp_path)!r}); from caller import outer; "
        code += "print(outer(10), len(outer.stats.cache_hits))"
        return subprocess.check_output(
            [sys.executable, "-B", "-c", code], text=True, cwd=Path(__file__).parents[1]
        )

    assert [result(*given).split() for given in ((2, 0), (2, 0), (3, 0), (3, 1))] == [
        ["20", "0"],
        ["20", "1"],
        ["30", "0"],
        ["31", "0"],
    ]


class Tally(NamedTuple):
    total: np.ndarray


@pinning
def pin_tally(tally):
    return Pinned(tally)


@kernel
def count(tally, amount):
    borrow(tally).total[0] += amount


def test_a_pinned_tuple_shares_its_arrays_with_kernels_and_a_copy_has_its_own():
    tally = pin_tally(Tally(np.zeros(1)))
    count(tally, 1.0)
    tally.bind(count)(2)
    other = copy.deepcopy(tally)
    count(other, 4.0)
    assert (tally.value.total[0], other.value.total[0], len(count.signatures)) == (3, 7, 1)
