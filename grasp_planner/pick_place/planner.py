"""From a world, a posture and a goal to a plan."""

import copy
import dataclasses
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from grasp_planner import spatial, values
from grasp_planner.geometry.proximity.probe import Probe
from grasp_planner.grasping import Grasp, GraspPlan, PlanOptions, evaluate_grasps, plan_grasps
from grasp_planner.grasping.planner import Reachable
from grasp_planner.motion import IKOptions, solve_ik
from grasp_planner.pick_place.cell import Cell
from grasp_planner.pick_place.context import Context, Services, options_for
from grasp_planner.pick_place.goal import Goal, MoveTo, Pick, PickGoal, Place
from grasp_planner.pick_place.options import PickOptions
from grasp_planner.pick_place.outcome import Outcome, Stop
from grasp_planner.pick_place.plan import PickPlan, Plan
from grasp_planner.pick_place.skills.move import plan_move
from grasp_planner.pick_place.skills.pick import Picking
from grasp_planner.pick_place.skills.place import plan_place
from grasp_planner.robot import Arm, CollisionModel, RobotPreset
from grasp_planner.spatial import Array
from grasp_planner.world import Body, World
from grasp_planner.world.overlay import Overlay

_FEW_GRASPS = 5  # with fewer, the search is run again more densely
_QUICK_IK = IKOptions(restarts=3)
_FROM_THE_SIDE = 1.7  # rad from straight down
_NO_WAY = (Outcome.NO_GRASP, Outcome.NO_MOTION)
_ALONG_APPROACH = 0.15  # rad: the cone of grasps about an approach that the goal gives


class PickPlanner:
    """It tries straight moves between keyframes, and goes round obstacles where none of those is free."""

    def __init__(self, robot: RobotPreset, urdf: str, options: PickOptions | None = None) -> None:
        self.gripper, self.options = robot.gripper, options or PickOptions()
        self.arm = Arm(urdf, robot.base_frame, robot.flange_frame, robot.joints, robot.X_FG, robot.driver)
        self.collision = CollisionModel(self.arm, allowed_pairs=robot.allowed_pairs)
        self._home, self._postures = robot.home, robot.postures
        self._suits: Callable[[Array, Reachable], bool] = lambda X_WG, reachable: True

    def plan_goal(
        self,
        world: World,
        q: ArrayLike,
        goal: MoveTo | Pick | Place,
        *,
        width: float | None = None,
        failed: Sequence[Grasp] = (),
        services: Services | None = None,
    ) -> Plan:
        """A pure function: the same arguments give the same plan, and threads may call it at once.

        The arm rests at `q`. An empty hand is `width` open, in m, and by default fully. Grasps unlike the
        `failed` ones come first. With no plan it raises `Stop` with the reasons.
        A bad goal raises `InputError`.
        """
        q = spatial.as_array(q, self._home.shape, "q")
        context, held = self.context(world, goal, services), world.held
        if isinstance(goal, Place):
            return plan_place(context, q, goal)
        width = self.gripper.max_opening if width is None else width
        if isinstance(goal, MoveTo):
            if goal.named and (name := values.plain_name(goal.named)) != "home":
                known = {"home": self._home} | {values.plain_name(k): v for k, v in self._postures.items()}
                goal = dataclasses.replace(
                    goal, named="", joints=known[values.as_choice(name, known, "posture")]
                )
            return plan_move(context, q, held.hold.width if held and held.hold else width, goal)
        if held:
            raise Stop(
                Outcome.STILL_HOLDING, "the gripper still holds the last object; place it or open it first"
            )
        among = dataclasses.replace(goal, obstacles=context.obstacles)
        seed = self.options.seed + len(failed)
        picking = Picking(context, goal, self.max_force(goal))
        try:
            return picking.plan(q, width, lambda: self.propose(among, seed), failed)
        except Stop as stop:
            if stop.outcome not in _NO_WAY or not self._may_come_from_the_side(among):
                raise
            from_above = stop
        sideways = self.with_options(approach_angle=_FROM_THE_SIDE)
        sideways._suits = picking.suits_a_place  # few of so many grasps suit both ends
        try:
            return picking.plan(q, width, lambda: sideways.propose(among, seed), failed)
        except Stop as stop:
            if stop.outcome not in _NO_WAY:
                raise
            again = f". From the side: {stop}" if stop.outcome is Outcome.NO_MOTION else ""
            raise Stop(from_above.outcome, f"{from_above}{again}", from_above.faults + stop.faults) from None

    def _may_come_from_the_side(self, goal: Pick) -> bool:
        """Only if nobody has chosen the approach, and what the object stands on is known."""
        options = self.options
        is_chosen = (
            options.approach_angle != PickOptions().approach_angle or goal.approach.direction is not None
        )
        if is_chosen or goal.proposal is not None or options.motion == "straight":
            return False
        below = Probe(goal.shape, goal.obstacles).fall(goal.X_WO)
        return below is not None and below.height <= options.max_drop

    def with_options(self, **changes: object) -> "PickPlanner":
        """A copy that shares the robot's models."""
        other = copy.copy(self)
        other.options = dataclasses.replace(self.options, **changes)  # type: ignore[arg-type]
        return other

    def plan(self, goal: PickGoal, cell: Cell, failed: Sequence[Grasp] = ()) -> PickPlan:
        """`plan_goal` for a cell, whose world is the goal's obstacles and those of `collision`."""
        services = Services(cell.score, lambda: not cell.read())  # a canceled cell raises from `read`
        straight = self.with_options(motion="straight")
        return PickPlan.of(straight.plan_goal(World(), cell.read().q, goal, failed=failed, services=services))

    def max_force(self, goal: Pick) -> float:
        return min(self.gripper.max_force, goal.max_grip_force or np.inf)

    def propose(self, goal: Pick, seed: int) -> GraspPlan:
        """The candidates: the goal's own that pass the checks, or else a search's. It may be overridden."""
        if goal.proposal is not None:
            return goal.proposal
        rng = np.random.default_rng(seed)
        options = PlanOptions(
            seed=seed,
            friction=goal.friction,
            max_force=self.max_force(goal),
            approach_angle=self.options.approach_angle,
            approach_distance=min(goal.approach.distance or self.options.approach_distance, 1.0),
        )
        if goal.approach.direction is not None:
            axis = tuple(goal.approach.direction)
            options = dataclasses.replace(options, approach_axis=axis, approach_angle=_ALONG_APPROACH)

        def within_reach(X_WG: Array) -> bool:
            return solve_ik(self.arm, X_WG, rng, start=self._home, options=_QUICK_IK).solved

        def reachable(X_WG: Array) -> bool:
            return self._suits(X_WG, within_reach) and within_reach(X_WG)

        def search(options: PlanOptions) -> GraspPlan:
            arguments = (goal.shape, self.gripper, goal.mass, goal.X_WO, goal.obstacles, options, reachable)
            return plan_grasps(*arguments, center_of_mass=goal.p_OM)

        if goal.grasps:
            given = (
                goal.shape,
                self.gripper,
                goal.mass,
                goal.grasps,
                goal.X_WO,
                goal.obstacles,
                options,
                reachable,
            )
            return GraspPlan.of_checks(evaluate_grasps(*given, center_of_mass=goal.p_OM))
        plan = search(options)
        if len(plan.grasps) < _FEW_GRASPS:
            plan = search(dataclasses.replace(options, search_points=4 * options.search_points))
        return plan

    def context(self, world: World, goal: Goal, services: Services | None = None) -> Context:
        """What planning that goal may use."""
        taken = (goal.body,) if isinstance(goal, Pick) and goal.body else ()
        if isinstance(goal, Place) and world.held and world.held.hold and world.held.hold.stays:
            taken = (world.held.name,)
        overlay = Overlay((*map(Body.of, goal.obstacles), *self.collision.world.obstacles), taken)
        options = options_for(goal, self.options)
        return Context(
            self.collision, self.gripper, self._home, options, world, overlay, services or Services()
        )
