"""Fits the weights of `grasping/heap/success_model.py`, on the scans for tuning alone.

`fit_odds.py FOLDER FIRST_SEED END_SEED` adds attempts to a folder, and `fit_odds.py FOLDER` prints weights.
"""

import itertools
import pickle
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import scenes
from floating_hand import FloatingHand, gantry
from scipy.optimize import minimize
from scipy.special import expit

from grasp_planner.grasping.heap import VIEW_OPTIONS
from grasp_planner.grasping.jaw import success_model
from grasp_planner.grasping.jaw.on_view import JawSearch
from grasp_planner.grasping.jaw.view_grasps import judge
from grasp_planner.grasping.rejections import Tally
from grasp_planner.perception import View, perceive

TRIES = 8  # from each view


def attempts(scene, seed):
    """For each view, several grasps from the same state, good and doubtful, and how each ended."""
    hand, camera, rng = FloatingHand(scene, seed), scene.cameras[0], np.random.default_rng(seed)
    while hand.left:
        depth = hand.sim.depth_image(camera)
        heap, search, masses = prepare(depth, camera)
        if not heap.objects:
            return
        rings = itertools.islice(search.rings(1 + 0 * masses), rng.integers(1, 5))
        best = {}  # of each object on each ring, with luck
        for ring, fits in enumerate(rings):
            found = judge(search, fits, heap, gantry().gripper, masses, VIEW_OPTIONS)
            for row in (
                np.argsort(found.robustness + 0.05 * rng.gumbel(size=len(found.forces))) if found else ()
            ):
                if found.robustness[row] > 0.2:
                    best[ring, found.fits.objects[row]] = found.fits.take(row)
        state, removed, tries = hand.state(), None, []
        for choice in rng.permutation(len(best))[:TRIES]:
            fit = list(best.values())[choice]
            inside, ending = (
                hand.penetration(fit.frames, fit.openings),
                hand.attempt(fit.frames, fit.openings, settles=False),
            )
            tries.append((fit.frames, fit.openings, np.ptp(fit.patches.y), ending, inside))
            removed = removed or next(iter(set(state[-1]) - set(hand.left)), None)
            hand.restore(state)
        yield depth, camera, tries
        hand.remove(removed or hand.left[0])
        hand.settle()


def prepare(depth, camera):
    heap = perceive(View.from_depth(depth, camera.sensor.K, camera.X_WC))
    rejected = {index: Tally() for index in range(len(heap.objects))}
    search = JawSearch(heap, gantry().gripper, VIEW_OPTIONS, (), rejected) if rejected else None
    return heap, search, np.array([1000 * thing.volume for thing in heap.objects])


def labelled(folder):
    """The hazards of each attempt, as today's code sees them."""
    for path in sorted(folder.glob("*.pickle")):
        depth, camera, tries = pickle.loads(path.read_bytes())
        heap, search, masses = prepare(depth, camera)
        if not (search and tries):
            continue
        frames, openings, widths, endings, depths = map(np.array, zip(*tries, strict=True))
        gaps = [
            np.linalg.norm(o.surface.points[::4, None] - frames[:, :3, 3], axis=2).min(0)
            for o in heap.objects
        ]
        fits = search.close_at(frames, np.argmin(gaps, axis=0), openings, widths)
        found = judge(search, fits, heap, gantry().gripper, masses, VIEW_OPTIONS)
        for row, X_WG in enumerate(found.fits.frames) if found else ():
            one = np.abs(frames - X_WG).sum(axis=(1, 2)).argmin()
            yield {"ending": str(endings[one]), "depth": depths[one]} | {
                k: x[row] for k, x in found.hazards.items()
            }


def fit(rows):
    """Logistic regression, in which each hazard costs a little. Entering a solid counts as a failure."""
    hazards = np.array([[row[name] for name in success_model.WEIGHTS] for row in rows])
    lifted = np.array([row["ending"] == "lifted" and row["depth"] <= 0.003 for row in rows])

    def cost(weights):
        return (
            np.logaddexp(0, (1 - 2 * lifted) * (weights[0] - hazards @ weights[1:])).sum()
            + 0.1 * weights[1:] @ weights[1:]
        )

    weights = minimize(cost, np.ones(1 + hazards.shape[1]), bounds=[(0.2, None)] * (1 + hazards.shape[1])).x
    print(
        len(rows),
        Counter(row["ending"] for row in rows),
        dict(zip(["safe", *success_model.WEIGHTS], weights.round(1).tolist(), strict=True)),
    )
    risks, is_deep = np.array([(row["unseen_space"], row["depth"] > 0.003) for row in rows]).T
    for low, high in itertools.pairwise([0, 0.01, 0.1, 0.2]):
        part = (low <= risks) & (risks < high)
        print(f"risk {risks[part].mean():.1%}, in a solid {is_deep[part].mean():.1%} of {part.sum()}")
    chances = expit(weights[0] - hazards @ weights[1:])
    for part in np.array_split(np.argsort(chances), 8):
        print(f"predicted {chances[part].mean():.1%}, lifted {lifted[part].mean():.1%}")


if __name__ == "__main__":
    (folder := Path(sys.argv[1])).mkdir(exist_ok=True)
    for seed in range(*map(int, sys.argv[2:4])) if sys.argv[2:] else ():
        scene = (scenes.pile if seed % 2 else scenes.bin_of_ten)(seed, held_out=False)
        for index, view in enumerate(attempts(scene, seed)):
            (folder / f"{seed}_{index}.pickle").write_bytes(pickle.dumps(view))
    if not sys.argv[2:]:
        fit(list(labelled(folder)))
