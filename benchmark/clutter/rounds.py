"""Clutter removal with a floating hand: `rounds.py pile|bin|true_size_bin FIRST_SEED ROUNDS [--tuning]`."""

import sys
import time
from collections import Counter

import numpy as np
import scenes
from floating_hand import FloatingHand, gantry

from grasp_planner.grasping.heap import plan_heap
from grasp_planner.perception import View, perceive

DEEP = 0.003  # m inside a true solid


def one_round(scene, seed, tally, log):
    """It ends when empty, after two failures in a row, or at an answer with no grasp."""
    hand, camera, failed, in_a_row = FloatingHand(scene, seed), scene.cameras[0], [], 0
    tally["objects"] += len(hand.left)
    while hand.left and in_a_row < 2:
        depth, start = hand.sim.depth_image(camera), time.process_time()
        heap = perceive(View.from_depth(depth, camera.sensor.K, camera.X_WC))
        plan = plan_heap(heap, gantry().gripper, failed=failed)
        log["seconds"].append(time.process_time() - start)
        if not plan.grasps:
            print(f"  {seed}: {hand.left} left: {plan.summary}", flush=True)
            break
        deep = [int(hand.penetration(grasp.X_OG, grasp.opening) > DEEP) for grasp in plan.grasps]
        tally.update(views=1, grasps=len(deep), deep=sum(deep), best_deep=deep[0])
        best = plan.grasps[0]
        ending = hand.attempt(best.X_OG, best.opening)
        tally.update(["attempts", ending])
        log["promised"].append(best.robustness)
        in_a_row = 0 if ending == "lifted" else in_a_row + 1
        if in_a_row:
            failed.append(best.X_OG)
            print(
                f"  {seed}: {ending}, {best.width * 1000:.0f} mm, robustness {best.robustness:.2f}",
                flush=True,
            )


def main():
    kind, first, count = sys.argv[1], *map(int, sys.argv[2:4])
    tally, log = Counter(), {"seconds": [], "promised": []}
    for seed in range(first, first + count):
        one_round(scenes.KINDS[kind](seed, held_out="--tuning" not in sys.argv), seed, tally, log)
        print(
            f"{seed - first + 1} rounds: success {tally['lifted'] / max(tally['attempts'], 1):.1%}, cleared "
            f"{tally['lifted'] / tally['objects']:.1%}, mean robustness {np.mean(log['promised']):.1%}, "
            f"plan {np.percentile(log['seconds'], [50, 90]).round(3)} s, {dict(tally)}",
            flush=True,
        )


if __name__ == "__main__":
    main()
