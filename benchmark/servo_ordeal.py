"""Runs the servo's stateful property test for ten million steps. It exits with 1 if an invariant breaks.

python benchmark/servo_ordeal.py [--steps 10000000] [--first-seed 1000] [--processes 2]
"""

import argparse
import os
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "test"))
from support.ordeal import Ordeal

OUTPUTS = ("velocity", "position", "trajectory")
STEPS_PER_SEED = 50_000


def run(seed):
    ordeal = Ordeal(OUTPUTS[seed % len(OUTPUTS)], seed)
    try:
        ordeal.run(STEPS_PER_SEED)
    except AssertionError as error:
        print(f"seed {seed}, {ordeal.output}, step {ordeal.steps}: {error}", flush=True)
        ordeal.events["BROKEN"] += 1
    return ordeal.events + Counter(steps=ordeal.steps, radians=round(ordeal.travel))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--steps", type=int, default=10**7)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--processes", type=int, default=os.cpu_count())
    given = parser.parse_args()
    seeds = range(given.first_seed, given.first_seed - (-given.steps // STEPS_PER_SEED))
    with ProcessPoolExecutor(given.processes) as pool:
        totals = sum(pool.map(run, seeds), Counter())
    print(*(f"{count:,} × {name}" for name, count in totals.most_common()), sep="\n")
    print(f"Broken invariants: {totals['BROKEN']}")
    return bool(totals["BROKEN"])


if __name__ == "__main__":
    sys.exit(main())
