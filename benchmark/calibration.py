"""`calibrate` from 50 mm and 10° off.

PYTHONPATH=test ./run python benchmark/calibration.py [FIRST COUNT]
"""

import sys

import numpy as np
from support.calibrations import calibrated

first, count = map(int, sys.argv[1:3] or (1000, 10))
for is_on_wrist in (False, True):
    runs = [
        calibrated(arm, seed, is_on_wrist)
        for seed in range(first, first + count)
        for arm in ("panda", "ur5e")
    ]
    errors = np.array([(1000 * shift, np.degrees(turn)) for result, shift, turn in runs if not result.doubt])
    print(
        f"{'Wrist' if is_on_wrist else 'Fixed'}: {(errors < [2, 0.3]).all(axis=1).sum()} of {len(runs)} "
        f"within 2 mm and 0.3°, {len(runs) - len(errors)} refused; median and worst mm and degrees:",
        np.percentile(errors, [50, 100], axis=0).round(2).tolist(),
    )
