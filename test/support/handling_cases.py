"""Seeded objects to turn over, to free from corners, and to pack. The simulator judges each."""

import dataclasses
import time
from typing import NamedTuple

import numpy as np
from support.felt_cases import TABLE, lying
from support.pick_cell import planner

from grasp_planner import spatial
from grasp_planner.geometry import Box, Cylinder
from grasp_planner.pick_place import Executor, Outcome, Pick, Place
from grasp_planner.pick_place.placement.resting import laid_on, stable_downs
from grasp_planner.sim import Bin, Scene, SceneObject, Simulator
from grasp_planner.trials import SimulatedCell, run_trial
from grasp_planner.world import World

TOTE = Bin("tote", np.array([0.3, 0.4, 0.2]), spatial.pose([0.47, 0.22, -0.09]))

LOW_TOTE = dataclasses.replace(TOTE, size=np.array([0.3, 0.398, 0.09]))


def resting(shape, down, X_WF):
    """With that axis of it pointing down, and its footprint's middle at the frame F."""
    R_FO = laid_on(down, np.eye(3))
    points = shape.hull_points() @ R_FO.T
    low, high = points.min(axis=0), points.max(axis=0)
    return X_WF @ spatial.pose(-np.r_[(low + high)[:2] / 2, low[2]], R_FO)


def turn_over(arm, seed, shape=None, mass=0.15, **fields):
    """From one stable pose to another. Returns the trial, and the angle by which the object ended off."""
    rng = np.random.default_rng(seed)
    shape = shape or Box(rng.uniform([0.04, 0.04, 0.05], [0.06, 0.07, 0.12]))
    downs = stable_downs(shape.hull_points(), shape.center_of_mass)
    first, last = (downs[row] for row in rng.choice(len(downs), 2, replace=len(downs) < 2))
    X_WF = lying(rng, 0, 0.2) @ spatial.pose(
        rotation=spatial.rotation_from_rpy([0, 0, rng.uniform(-np.pi, np.pi)])
    )
    poses = {"X_WO": resting(shape, first, lying(rng, 0)), "X_WO_placed": resting(shape, last, X_WF)}
    part = SceneObject("part", shape, mass, **poses)
    sim = Simulator(planner(arm).robot, Scene((TABLE,), objects=(part,)), seed)
    trial = run_trial(sim, planner(arm), **{"allow_regrasp": True} | fields)
    return trial, np.linalg.norm(spatial.pose_error(sim.object_pose("part"), part.X_WO_placed)[3:])


def cornered(arm, seed, **fields):
    """A block or a puck in a corner of a deep bin, or a block that is too long to pinch along a wall."""
    rng = np.random.default_rng(seed)
    bins = [
        Bin(name, np.array([0.4, 0.3, h]), spatial.pose([0.47, y, 0.01]))
        for name, y, h in [("source", -0.22, 0.12), ("target", 0.22, 0.04)]
    ]
    is_at_wall, (x, y) = seed % 3 == 2, rng.choice([-1, 1], 2)
    shape = Box(
        rng.uniform([0.09 if is_at_wall else 0.05, 0.04, 0.04], [0.11 if is_at_wall else 0.08, 0.055, 0.06])
    )
    shape = Cylinder(rng.uniform(0.02, 0.03), rng.uniform(0.04, 0.05)) if seed % 3 == 1 else shape
    room = bins[0].size[:2] / 2 - shape.extents[:2] / 2 - 0.001
    position = [x * room[0] * (rng.uniform(0, 0.5) if is_at_wall else 1), y * room[1], shape.extents[2] / 2]
    part = SceneObject("part", shape, rng.uniform(0.05, 0.25), X_WO=bins[0].X_WB @ spatial.pose(position))
    sim = Simulator(planner(arm).robot, Scene((TABLE,), tuple(bins), (part,)), seed)
    return run_trial(sim, planner(arm), **{"allow_push": True} | fields)


class Packing(NamedTuple):
    sim: Simulator
    placed: dict  # each carton's pose, as it was planned
    last: object  # the result that ended it
    seconds: float  # of the processor

    @property
    def filled(self):
        cartons = (item.shape for item in self.sim.scene.objects if item.name in self.placed)
        return sum(shape.extents.prod() for shape in cartons) / self.sim.scene.bins[0].size.prod()

    @property
    def worst_shift(self):
        """m of any corner from where it was planned."""
        corners = {item.name: item.shape.hull_points() for item in self.sim.scene.objects}
        ends = [
            [spatial.transform_points(X, corners[name]) for X in (pose, self.sim.object_pose(name))]
            for name, pose in self.placed.items()
        ]
        return max((np.linalg.norm(a - b, axis=1).max() for a, b in ends), default=0.0)


def random_cartons(seed, count):
    return np.random.default_rng(seed).uniform([0.04, 0.06, 0.03], [0.075, 0.15, 0.1], (count, 3))


def larger_cartons(seed, count):
    return np.random.default_rng(seed).uniform([0.06, 0.06, 0.04], [0.15, 0.2, 0.1], (count, 3))


def pack(arm, sizes, seed, choice=1, tote=TOTE, **fields):
    """Cartons come at any angle, as on a conveyor. It ends when none of the next `choice` fits."""
    rng, start = np.random.default_rng(seed), time.process_time()
    feeder = dataclasses.replace(TABLE, shape=Box([0.6, 0.45, 0.05]), X_WO=spatial.pose([0.45, -0.3, -0.025]))
    waiting = [
        SceneObject(
            f"carton{k}", Box(size), 300 * size.prod(), X_WO=spatial.pose([3 + k, 0, size[2] / 2 - 0.75])
        )
        for k, size in enumerate(np.array(sizes))
    ]
    scene = Scene((feeder,), (tote,), tuple(waiting))
    sim = Simulator(planner(arm).robot, scene, seed)
    place = Place(surface=tote.name, **fields)
    placed = {}
    result = None
    ports = SimulatedCell(sim, planner(arm)).ports(World(scene.obstacles))
    executor = Executor(planner(arm), ports)
    while waiting:
        X_WF = lying(rng, 0, -0.3) @ spatial.pose(
            rotation=spatial.rotation_from_rpy([0, 0, rng.uniform(0, np.pi)])
        )
        picks = {
            item: Pick(
                shape=item.shape,
                mass=item.mass,
                X_WO=X_WF @ spatial.pose([0, 0, item.shape.extents[2] / 2]),
                place_hint=place,
            )
            for item in waiting[:choice]
        }
        for item in sorted(
            picks, key=lambda item: planner(arm).packing_cost(ports.surroundings.world, picks[item])
        ):
            if (result := executor.run(picks[item], plan_only=True)).outcome is Outcome.SUCCEEDED:
                break
        else:
            break
        waiting.remove(item)
        sim.feed(item.name, picks[item].X_WO)
        for goal, plan in ((picks[item], result.plan), (place, None)):
            if (result := executor.run(goal, plan=plan)).outcome is not Outcome.SUCCEEDED:
                return Packing(sim, placed, result, time.process_time() - start)
        placed[item.name] = result.plan.X_WO_placed
    sim.step(0.5)
    return Packing(sim, placed, result, time.process_time() - start)
