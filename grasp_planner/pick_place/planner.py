"""Choose one grasp for the pick and the place together, with its motion, timing and grip force."""

import dataclasses
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from grasp_planner import spatial
from grasp_planner.geometry import Obstacle
from grasp_planner.grasping import Grasp, GraspPlan, PlanOptions, plan_grasps
from grasp_planner.mechanics import Candidate
from grasp_planner.motion import IKOptions, solve_ik
from grasp_planner.motion.move import Move
from grasp_planner.pick_place import carry
from grasp_planner.pick_place.cell import Cell
from grasp_planner.pick_place.goal import PickGoal
from grasp_planner.pick_place.keyframes import CARRYING, keyframes_to_pick, keyframes_to_place, place_poses
from grasp_planner.pick_place.options import PickOptions
from grasp_planner.pick_place.outcome import Outcome, Stop
from grasp_planner.pick_place.rollout import OBJECT, Fault, Rehearsal, Rollout
from grasp_planner.robot import Arm, CollisionModel, RobotPreset
from grasp_planner.spatial import Array

_MAX_REHEARSALS = 120
_FEW_GRASPS = 5  # with fewer, the search is run again more densely
_QUICK_IK = IKOptions(restarts=3)
_SAME_SPOT = 0.015  # m between two grasps that would fail alike
_FAILED_BEFORE = 2.0  # the cost of being such a grasp


@dataclass(frozen=True, eq=False)
class PickPlan:
    grasp: Grasp
    moves: dict[str, Move]
    """In order, by the keyframe at which each ends."""
    X_WO_placed: Array
    required_force: float
    """N on each pad, the most over the whole carry."""
    grip_force: float

    @property
    def X_WG(self) -> Array:
        return self.moves["pick"].X_WB


class PickPlanner:
    """This is no general motion planner: it tries straight moves between keyframes, and checks them."""

    def __init__(self, robot: RobotPreset, urdf: str, options: PickOptions | None = None) -> None:
        self.gripper, self.options = robot.gripper, options or PickOptions()
        self.arm = Arm(urdf, robot.base_frame, robot.flange_frame, robot.joints, robot.X_FG, robot.driver)
        self.collision = CollisionModel(self.arm)
        self._home = robot.home

    def plan(self, goal: PickGoal, cell: Cell, failed: Sequence[Grasp] = ()) -> PickPlan:
        """Grasps unlike the `failed` ones come first. With no plan, raises `Stop` with the reasons."""
        q = cell.read().q
        world = self.collision.copy()
        for obstacle in goal.obstacles:
            world.add(obstacle)
        faults: Counter[str] = Counter()
        places = place_poses(goal)
        for grasp in self._ranked_grasps(goal, cell, failed):
            for X_WO_placed, rehearsal in self._rehearse(goal, grasp, places, world.copy(), q):
                cell.read()  # so that a cancel is noticed
                fault = rehearsal.fault
                if fault is None:
                    plan = self._timed(goal, grasp, rehearsal.moves, X_WO_placed, cell)
                    if plan.required_force <= self.max_force(goal) or not self.options.slow_for_grasp:
                        return plan
                    fault = Fault("carry", "the object would slip, however slowly it went")
                elif fault.phase == "place" and fault.is_objects_own:
                    places = [X_WO for X_WO in places if X_WO is not X_WO_placed]
                faults[str(fault)] += 1
            if not places or faults.total() > _MAX_REHEARSALS:
                break
        reasons = "; ".join(f"{count} × {fault}" for fault, count in faults.most_common(4))
        raise Stop(Outcome.NO_MOTION, f"grasps hold, but none of {faults.total()} motions works: {reasons}")

    def max_force(self, goal: PickGoal) -> float:
        return min(self.gripper.max_force, goal.max_grip_force or np.inf)

    def propose(self, goal: PickGoal, seed: int) -> GraspPlan:
        """The candidates. Override this to bring grasps from elsewhere."""
        rng = np.random.default_rng(seed)
        options = PlanOptions(
            seed=seed,
            friction=goal.friction,
            max_force=self.max_force(goal),
            approach_angle=self.options.approach_angle,
            approach_distance=self.options.approach_distance,
        )

        def reachable(X_WG: Array) -> bool:
            return solve_ik(self.arm, X_WG, rng, start=self._home, options=_QUICK_IK).solved

        def search(options: PlanOptions) -> GraspPlan:
            arguments = (goal.shape, self.gripper, goal.mass, goal.X_WO, goal.obstacles, options, reachable)
            return plan_grasps(*arguments, center_of_mass=goal.p_OM)

        plan = search(options)
        if len(plan.grasps) < _FEW_GRASPS:
            plan = search(dataclasses.replace(options, search_points=4 * options.search_points))
        return plan

    def _ranked_grasps(self, goal: PickGoal, cell: Cell, failed: Sequence[Grasp]) -> Iterator[Grasp]:
        """Those that the scorer says hold at both ends, each with its half-turn twin."""
        max_force = self.max_force(goal)
        if max_force < self.gripper.min_force:
            raise Stop(
                Outcome.NO_GRASP,
                f"max_grip_force is {max_force:g} N, but the gripper's least is {self.gripper.min_force:g} N",
            )
        proposed = self.propose(goal, self.options.seed + len(failed))
        if not proposed.grasps:
            raise Stop(Outcome.NO_GRASP, "; ".join([proposed.summary, *proposed.warnings]))
        candidates = [Candidate(str(index), grasp.contacts) for index, grasp in enumerate(proposed.grasps)]
        load = carry.load_of(goal, [carry.resting_wrench(goal, goal.X_WO_placed[:3, :3])])
        scores = cell.score(candidates, load, max_force)
        costs = {}
        for score in scores:
            grasp = proposed.grasps[score.place]
            if score.feasible:
                repeats = sum(np.linalg.norm((grasp.X_OG - old.X_OG)[:3, 3]) < _SAME_SPOT for old in failed)
                costs[grasp] = (
                    score.required_force / max_force - np.log(grasp.quality) + _FAILED_BEFORE * repeats
                )
        if not costs:
            raise Stop(
                Outcome.NO_GRASP, f"the scorer refused all {len(scores)} grasps. The best: {scores[0].reason}"
            )
        # The twin nearer to home goes first, so that the wrist does not wind up over many picks.
        R_OG_home = goal.X_WO[:3, :3].T @ self.arm.tool_pose(self._home)[:3, :3]
        for grasp in sorted(costs, key=costs.__getitem__):
            yield from sorted([grasp, grasp.twin()], key=lambda twin: -np.sum(twin.X_OG[:3, :3] * R_OG_home))

    def _rehearse(
        self, goal: PickGoal, grasp: Grasp, places: list[Array], world: CollisionModel, q: Array
    ) -> Iterator[tuple[Array, Rehearsal]]:
        """The whole motion with one grasp, for each place pose and height of carry."""
        rollout, X_WG = Rollout(world, self.options), goal.X_WO @ grasp.X_OG
        keyframes = keyframes_to_pick(self.arm.tool_pose(q), X_WG, self.options)
        self._set_width(world, grasp.opening)
        world.add(Obstacle(OBJECT, goal.shape, goal.X_WO))
        reach = rollout.then(Rehearsal({}, q), keyframes, "rise", "pre_pick")
        world.remove(OBJECT)  # the grasp's own approach was checked on its true shape, not its hull
        reach = rollout.then(reach, keyframes, "pick")
        if reach.fault:
            yield goal.X_WO_placed, reach
            return
        for lift in (self.options.lift_height, 2 * self.options.lift_height):
            for X_WO_placed in places:
                keyframes = keyframes_to_place(X_WG, X_WO_placed @ grasp.X_OG, lift, self.options)
                self._set_width(world, grasp.width)
                world.attach(OBJECT, goal.shape, spatial.invert(grasp.X_OG))
                carried = rollout.then(reach, keyframes, *CARRYING)
                world.detach(OBJECT)
                self._set_width(world, grasp.opening)
                yield X_WO_placed, rollout.then(carried, keyframes, "post_place")
                if (
                    carried.fault and carried.fault.phase == "post_pick"
                ):  # whatever the place, this lift fails
                    return

    def _timed(
        self, goal: PickGoal, grasp: Grasp, moves: dict[str, Move], X_WO_placed: Array, cell: Cell
    ) -> PickPlan:
        max_force = self.max_force(goal)
        timed = {
            name: carry.time_for_grasp(moves[name], goal, grasp, max_force, cell, self.options)
            for name in CARRYING
        }
        required = float(np.max([force for _, force in timed.values()]))
        hedge = carry.force_if_off_center(goal, grasp, self.options.center_of_mass_error, cell)
        grip = min(max(self.options.safety_factor * required, hedge, self.gripper.min_force), max_force)
        return PickPlan(
            grasp, moves | {name: move for name, (move, _) in timed.items()}, X_WO_placed, required, grip
        )

    def _set_width(self, world: CollisionModel, width: float) -> None:
        world.set_joints({self.gripper.joint: self.gripper.joint_position(width)})
