"""Bins of ten with the whole arm, judged by the simulator.

./run python benchmark/clutter/whole_arm.py ROBOT bin|cartons FIRST_SEED BINS [OPTION...]
"""

import argparse
import json
from collections import Counter
from pathlib import Path
from unittest import mock

import numpy as np
import scenes

from grasp_planner import spatial
from grasp_planner.grasping import heap, planner
from grasp_planner.grasping.heap_task import HeapTask
from grasp_planner.pick_place import PickOptions, PickPlanner
from grasp_planner.planning.kernels import load_kernels
from grasp_planner.robot import load_robot
from grasp_planner.sim import Simulator
from grasp_planner.trials import run_clearing

FALL, FALLING = 0.05, 0.5  # m and s from the hand's last touch, which is more than toppling over


class Attempts:
    """Each attempt's promised chance and hazards, and whether an object then arrived in the second bin."""

    def __init__(self, sim):
        self.sim, self.rows, self._weighed, self._arrived = sim, [], [], 0
        self.falls, self._left_at = 0, {}

    def weighed(self, task, found, hazards, *more, weigh=HeapTask.weighed, **named):
        self._weighed = [*self._weighed[-60:], (found.frames.copy(), hazards)]
        return weigh(task, found, hazards, *more, **named)

    def count_falls(self):
        for item in self.sim.scene.objects:
            height = spatial.transform_points(self.sim.object_pose(item.name), item.shape.center_of_mass)[2]
            if self.sim.is_in_hand(item.name):
                self._left_at[item.name] = height, self.sim.time
            before, when = self._left_at.get(item.name, (height, 0.0))
            if before > height + FALL and self.sim.time < when + FALLING:
                self.falls += 1
                del self._left_at[item.name]

    def record(self, sample):
        self.count_falls()
        plan = sample.progress.plan
        if sample.progress.attempt > len(self.rows) and plan and plan.grips:
            self.judge()
            grasp, row = plan.grips[0].grasp, {}
            for frames, hazards in self._weighed:
                for index in np.flatnonzero(
                    np.abs(frames[:, :, 2:] - grasp.X_OG[:, 2:]).max(axis=(1, 2)) < 1e-9
                ):
                    row = {name: float(values[index]) for name, values in hazards.items()}
            self.rows.append({"robustness": grasp.robustness, "hazards": row})

    def judge(self):
        target = self.sim.scene.bins[1]
        poses = (spatial.invert(target.X_WB) @ self.sim.object_pose(o.name) for o in self.sim.scene.objects)
        middles = map(
            spatial.transform_points, poses, (o.shape.center_of_mass for o in self.sim.scene.objects)
        )
        arrived = sum(bool((np.abs(p[:2]) < target.size[:2] / 2).all()) for p in middles)
        for row in self.rows[-1:]:
            row["placed"] = arrived > self._arrived
        self._arrived = arrived


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name, kind in (("robot", str), ("kind", str), ("first", int), ("count", int)):
        parser.add_argument(name, type=kind)
    parser.add_argument("--push", action="store_true")
    parser.add_argument("--full-speed", action="store_true")
    parser.add_argument("--tuning", action="store_true", help="use the scans that are for tuning")
    parser.add_argument("--log", type=Path, help="add each attempt to this file, for fit_success.py")
    given, total = parser.parse_args(), Counter()
    robot = load_robot(given.robot)
    picks = PickPlanner(robot, robot.description(), PickOptions(full_speed=given.full_speed))
    planner.warm_up(robot.gripper)
    heap.warm_up(robot.gripper)
    load_kernels()
    for seed in range(given.first, given.first + given.count):
        attempts = Attempts(sim := Simulator(robot, scenes.KINDS[given.kind](seed, not given.tuning), seed))
        with mock.patch.object(HeapTask, "weighed", autospec=True, side_effect=attempts.weighed):
            trial = run_clearing(sim, picks, record=attempts.record, allow_push=given.push)
        attempts.judge()
        if given.log:
            with given.log.open("a") as log:
                log.writelines(json.dumps(row) + "\n" for row in attempts.rows)
        total.update(objects=trial.objects, cleared=trial.cleared, attempts=len(attempts.rows))
        total.update(placed=sum(row["placed"] for row in attempts.rows), collisions=len(trial.collisions))
        total.update(falls=attempts.falls)
        total.update(seconds=trial.duration + trial.waiting_time, planning=trial.planning_time)
        print(f"  {seed}: {trial.cleared} of {trial.objects}: {trial.result.message}", *trial.collisions)
    print(
        f"placed {total['placed'] / max(total['attempts'], 1):.1%}, "
        f"cleared {total['cleared'] / total['objects']:.1%}, "
        f"{3600 * total['cleared'] / total['seconds']:.0f} an hour,",
        {name: round(value, 1) for name, value in total.items()},
    )


if __name__ == "__main__":
    main()
