"""What default settings do past obstacles, and over sequences of places. Seeds under 1000 were tuned on.

PYTHONPATH=test ./run python benchmark/defaults.py [--seeds 150] [PART...]
"""

import argparse
import itertools

import numpy as np
from support.default_cases import sequence_of_places, travel_ratio

ARMS = ("panda", "ur5e")


def travel(seeds):
    ratios = np.array([ratio for arm in ARMS for seed in seeds if (ratio := travel_ratio(arm, seed))])
    print(
        f"{len(ratios)} moves by pose: {np.mean(ratios <= 1.5):.1%} within 1.5 times the best joint goal's "
        f"travel, median {np.median(ratios):.2f}, most {ratios[np.isfinite(ratios)].max():.2f}, "
        f"{np.isinf(ratios).sum()} refused"
    )


def sequences(seeds):
    ways = itertools.cycle(("shape", "name", "clear_bin"))
    runs = [sequence_of_places(arm, seed, next(ways)) for seed in seeds[: len(seeds) // 10] for arm in ARMS]
    placed, falls, shifts, hits = np.array(runs).T
    print(
        f"{len(runs)} sequences: {placed.sum():.0f} of {5 * len(runs)} placed, greatest fall "
        f"{1000 * falls.max():.1f} mm, an earlier object moved by at most {1000 * shifts.max():.1f} mm, "
        f"{hits.sum():.0f} collisions"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=["travel", "sequences"])
    parser.add_argument("--seeds", type=int, default=150, help="for each arm; a tenth as many sequences")
    parser.add_argument("--first-seed", type=int, default=1000)
    given = parser.parse_args()
    for part in given.parts:
        {"travel": travel, "sequences": sequences}[part](
            range(given.first_seed, given.first_seed + given.seeds)
        )
