"""Perception and grasps on real depth frames, with default options: `real_frames.py [NAME...]`.

The frames are in the folder `frames` of `GRASP_PLANNER_TEST_DATA`. docs/benchmarks/real_frames.md has their
makers. Each is an `.npz` with `depth`, `unit`, `K`, and model-labelled `boxes` or its maker's `labels`.
"""

import os
import resource
import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np

from grasp_planner import spatial
from grasp_planner.grasping.heap import plan_heap, warm_up
from grasp_planner.perception import View, perceive
from grasp_planner.robot import load_gripper

FOLDER = Path(os.environ["GRASP_PLANNER_TEST_DATA"], "frames")
HANDS = {"jaw": load_gripper("panda"), "cup": load_gripper("suction_cup")}


def pixels_of(points, view, frame):
    u, v, w = (spatial.transform_points(spatial.invert(view.X_WC), points) @ frame["K"].T).T
    height, width = frame["depth"].shape
    return np.rint(v / w).clip(0, height - 1).astype(int), np.rint(u / w).clip(0, width - 1).astype(int)


def judge(name):
    """An object is false with under 30% of it in the boxes. A box is missed with under 15% of it found."""
    frame, start = dict(np.load(FOLDER / f"{name}.npz")), time.process_time()
    heap = perceive(View.from_depth(frame["depth"] * frame["unit"], frame["K"]))
    seconds = {"perceive": time.process_time() - start}
    boxes = frame.get("boxes", np.empty((0, 4))).astype(int)
    is_thing = frame["labels"] > 0 if "labels" in frame else np.zeros(frame["depth"].shape, bool)
    for x0, y0, x1, y1 in boxes:
        is_thing[max(y0 - 4, 0) : y1 + 4, max(x0 - 4, 0) : x1 + 4] = True
    pixels = [pixels_of(thing.seen.points, heap.view, frame) for thing in heap.objects]
    is_false = [is_thing[each].mean() < 0.3 for each in pixels]
    rows, columns = np.hstack([np.empty((2, 0)), *pixels])
    area = (heap.view.pitch * frame["K"][0, 0]) ** 2  # of one of the view's pixels, in the frame's
    missed = sum(
        area * np.sum((x0 <= columns) & (columns < x1) & (y0 <= rows) & (rows < y1))
        < 0.15 * (x1 - x0) * (y1 - y0)
        for x0, y0, x1, y1 in boxes
    )
    counts = Counter(bins=len(heap.containers), objects=len(pixels), false=sum(is_false), missed=missed)
    for kind, hand in HANDS.items():
        start, plan = time.process_time(), plan_heap(heap, hand)
        seconds[kind] = seconds["perceive"] + time.process_time() - start
        counts.update(
            {kind: bool(plan.grasps), "on_nothing": sum(is_false[i] for i in plan.object_indices[:1])}
        )
    return counts, seconds


def main():
    for hand in HANDS.values():
        warm_up(hand)
    total, times = Counter(), []
    for name in sys.argv[1:] or sorted(path.stem for path in FOLDER.glob("*.npz")):
        counts, seconds = judge(name)
        print(f"{name:14}", *(f"{key} {count}," for key, count in counts.items()), f"{seconds['jaw']:.2f} s")
        total.update(counts)
        times.append(list(seconds.values()))
    print({key: int(count) for key, count in total.items()})
    print("Median s to perceive, and to a jaw's and a cup's grasps:", np.median(times, axis=0).round(2))
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    main()
