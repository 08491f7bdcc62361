"""Seeded goals in which the world is not as it was told. The simulator judges each."""

import dataclasses
from typing import NamedTuple

import numpy as np
from support.pick_cell import planner

from grasp_planner import spatial
from grasp_planner.geometry import Box, Cylinder, Obstacle
from grasp_planner.pick_place import Executor, Hooks, Outcome, Pick, PickGoal, PickResult
from grasp_planner.sim import ForceSensor, Scene, SceneObject, Simulator
from grasp_planner.trials import SimulatedCell
from grasp_planner.world import World
from grasp_planner.world.nest import Nest

TABLE = Obstacle("table", Box([1.1, 1.2, 0.05]), spatial.pose([0.3, 0, -0.025]))
PEG, DEPTH = 0.016, 0.02
SENSOR = ForceSensor()


class Run(NamedTuple):
    result: PickResult
    sim: Simulator
    world: World  # as the goal left it
    phases: np.ndarray  # at each step of the servo
    forces: np.ndarray  # N on the hand and the part
    poses: np.ndarray  # of the part

    @property
    def succeeded(self):
        return self.result.outcome is Outcome.SUCCEEDED

    def peak(self, *phases):
        return self.forces[np.isin(self.phases, phases)].max(initial=0.0)

    def seconds(self, *phases):
        return 0.01 * np.isin(self.phases, phases).sum()


def run(arm, scene, told, goal, seed, sensor=SENSOR, at_each_step=lambda sim, phase: None, **options):
    """`told` are the obstacles that the planner knows. The scene's first object is named `part`."""
    sim = Simulator(planner(arm).robot, scene, seed, sensor)
    cell, rows, phase = SimulatedCell(sim, planner(arm, **options)), [], ["planning"]
    step = cell.step

    def watched():
        step()
        rows.append((phase[-1], np.linalg.norm(sim.contact_force("part")), sim.object_pose("part")))
        at_each_step(sim, phase[-1])

    cell.step = watched
    executor = Executor(planner(arm, **options), ports := cell.ports(World(told)))
    result = executor.run(goal, Hooks(report=lambda progress: phase.append(progress.phase)))
    phase.append("after")
    for _ in range(15):
        cell.rest()
    return Run(result, sim, ports.surroundings.world, *map(np.array, zip(*rows, strict=True)))


def lying(rng, height, y=-0.2):
    position = [rng.uniform(0.4, 0.55), y + rng.uniform(-0.05, 0.05), height]
    return spatial.pose(position, spatial.rotation_from_rpy([0, 0, rng.uniform(-0.7, 0.7)]))


def goal_for(part, X_WO_placed, **fields):
    given = {"shape": part.shape, "X_WO": part.X_WO, "mass": part.mass, "friction": part.friction}
    return PickGoal(X_WO_placed=X_WO_placed, **given | fields)


def set_down(arm, seed, error, **more):
    """A block goes on to a stand whose top is `error` higher than told. Also returns how far it fell."""
    rng = np.random.default_rng(seed)
    size = rng.uniform([0.04, 0.03, 0.04], [0.08, 0.055, 0.07])
    part = SceneObject("part", Box(size), rng.uniform(0.05, 0.5), X_WO=lying(rng, size[2] / 2))
    X_WS = lying(rng, 0.02, y=0.22)
    told, true = (
        Obstacle("stand", Box([0.2, 0.2, 0.04]), spatial.pose([0, 0, z]) @ X_WS) for z in (0, error)
    )
    goal = goal_for(part, spatial.pose([0, 0, 0.02 + size[2] / 2]) @ X_WS)
    ran = run(arm, Scene((TABLE, true), objects=(part,)), [TABLE, told], goal, seed, **more)
    released = np.flatnonzero(ran.phases == "release")
    return ran, ran.poses[released[0] - 1][2, 3] - ran.poses[-1][2, 3] if len(released) else 0.0


def weighed(arm, seed, mass):
    """A pick and place of a part whose mass is not given."""
    rng = np.random.default_rng(seed)
    part = SceneObject("part", Box([0.1, 0.04, 0.05]), mass, 0.8, X_WO=lying(rng, 0.025))
    goal = goal_for(part, lying(rng, 0.025, y=0.22), mass=None)
    return run(arm, Scene((TABLE,), objects=(part,)), [TABLE], goal, seed), goal


def lifted(arm, seed, mass, offset):
    """A pick, with the centre of mass told `offset` off. Also returns the body as the world then knows it."""
    part = SceneObject(
        "part", Box([0.1, 0.04, 0.05]), mass, 0.8, X_WO=lying(np.random.default_rng(seed), 0.025)
    )
    goal = Pick(shape=part.shape, X_WO=part.X_WO, friction=0.8, center_of_mass=np.array([offset, 0, 0]))
    ran = run(arm, Scene((TABLE,), objects=(part,)), [TABLE], goal, seed)
    return ran, ran.world.held


def insertion(arm, seed, clearance, is_square=False, flaw="", is_known=True, **more):
    """The opening is 2 to 3 mm, 2° and up to 1 mm in height off. Also returns whether the peg is seated.

    A `flaw` is "blocked", "solid" for a nest with no opening, or "missing" for no nest.
    """
    rng = np.random.default_rng(seed)
    shape = Box([PEG, PEG, 0.07]) if is_square else Cylinder(PEG / 2, 0.07)
    part = SceneObject("part", shape, 0.1, 0.5, X_WO=lying(rng, 0.035))
    told = Nest("nest", np.full(1 + is_square, PEG + clearance), DEPTH, lying(rng, 0.02, y=0.18))
    bearing, turn = rng.uniform(0, 2 * np.pi), rng.normal(size=3) * [1, 1, is_square]
    shift = [
        *rng.uniform(0.002, 0.003) * np.array([np.cos(bearing), np.sin(bearing)]),
        rng.uniform(-1e-3, 1e-3),
    ]
    X_NT = spatial.pose(shift, spatial.rotation_from_rotvec(np.radians(2) * turn / np.linalg.norm(turn)))
    true = dataclasses.replace(told, X_WN=told.X_WN @ X_NT)
    fixtures = [] if flaw == "missing" else true.obstacles()
    if filled := {"blocked": rng.uniform(0.005, 0.015), "solid": DEPTH}.get(flaw):
        fixtures.append(
            Obstacle("nest/chip", Box([0.02, 0.02, filled]), true.X_WN @ spatial.pose([0, 0, filled / 2]))
        )
    goal = goal_for(part, told.X_WN @ spatial.pose([0, 0, 0.035]), insert=True)
    known = [TABLE, *(told.obstacles() if is_known else ())]
    ran = run(arm, Scene((TABLE, *fixtures), objects=(part,)), known, goal, seed, **more)
    tip = spatial.transform_points(spatial.invert(true.X_WN) @ ran.poses[-1], np.array([0, 0, -0.035]))
    return ran, bool(not flaw and np.abs(tip).max() < 0.002 and not ran.sim.collisions)
