"""Seeded goals under default settings."""

import contextlib
import dataclasses

import numpy as np
from support.felt_cases import TABLE
from support.pick_cell import planner

from grasp_planner import spatial
from grasp_planner.geometry import Box, Obstacle
from grasp_planner.motion import solve_ik
from grasp_planner.pick_place import Executor, Hooks, MoveTo, Outcome, Pick, Place, Stop
from grasp_planner.sim import SceneObject, Simulator, load_scene
from grasp_planner.trials import SimulatedCell, run_clearing
from grasp_planner.world import World


def down(position, yaw=0.0):
    return spatial.pose(position, spatial.rotation_from_rpy([np.pi, 0, yaw]))


def joint_travel(plan):
    q = np.vstack([step.trajectory.positions(step.trajectory.sample_times()) for step in plan.motions])
    return np.linalg.norm(np.diff(q, axis=0), axis=1).sum()


def travel_ratio(name, seed):
    """Of a move past a wall to a pose, over the best of that pose's joint goals. None if those have none."""
    rng, chosen = np.random.default_rng(seed), planner(name)
    length, height = rng.uniform([0.25, 0.15], [0.45, 0.45])
    world = World([TABLE, Obstacle("wall", Box([length, 0.01, height]), spatial.pose([0.55, 0, height / 2]))])
    X_WA, X_WB = (
        down(rng.uniform([0.35, 0.2, 0.08], [0.55, 0.35, 0.3]) * [1, side, 1], rng.uniform(-1, 1))
        for side in (-1, 1)
    )
    arm, travels = chosen.arm, []
    q = solve_ik(arm, X_WA, rng, start=chosen.robot.home).q
    for start in [q, *(arm.random_positions(rng) for _ in range(5))]:
        if (found := solve_ik(arm, X_WB, rng, start=start)).solved:
            with contextlib.suppress(Stop):
                travels.append(joint_travel(chosen.plan_goal(world, q, MoveTo(joints=found.q))))
    try:
        return travels and joint_travel(chosen.plan_goal(world, q, MoveTo(X_WG=X_WB))) / min(travels)
    except Stop:
        return np.inf


def sequence_of_places(name, seed, way, count=5):
    """Blocks go to the second bin, which no camera sees, by "shape", by "name" or by "clear_bin".

    Returns how many got there, the greatest fall and shift of a placed one in m, and the collisions.
    """
    rng, scene = np.random.default_rng(seed), load_scene()
    blocks = [SceneObject(f"block{k}", Box(rng.uniform(0.035, 0.06, 3)), 0.1) for k in range(count)]
    sim = Simulator(planner(name).robot, scene.with_objects(*blocks), seed)
    left, phases = {}, ["planning"]

    def report(progress):
        if progress.phase == "release" != phases[-1]:
            left.update({b.name: sim.object_pose(b.name)[:3, 3] for b in blocks if sim.is_in_hand(b.name)})
        phases.append(progress.phase)

    if way == "clear_bin":
        run_clearing(sim, planner(name), from_depth=False, watch=report)
    else:
        lying = [Obstacle(block.name, block.shape, sim.object_pose(block.name)) for block in blocks]
        ports = SimulatedCell(sim, planner(name)).ports(
            World([*scene.obstacles, *(lying if way == "name" else ())])
        )
        executor = Executor(planner(name), ports)
        for row, each in enumerate(lying):
            pick = Pick(shape=each.shape, X_WO=each.X_WO, mass=0.1, body=each.name)
            pick = pick if way == "name" else dataclasses.replace(pick, body="", obstacles=lying[row + 1 :])
            if executor.run(pick).outcome is Outcome.SUCCEEDED:
                executor.run(Place(surface="target"), Hooks(report=report))
    sim.step(0.5)
    moves = np.array([np.zeros(3), *(sim.object_pose(block)[:3, 3] - p for block, p in left.items())])
    placed = sum(sim.is_at_rest_in(block.name, "target") for block in blocks)
    return placed, -moves[:, 2].min(), np.linalg.norm(moves[:, :2], axis=1).max(), len(sim.collisions)
