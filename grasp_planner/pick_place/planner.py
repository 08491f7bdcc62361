"""From a state of the cell and a goal to a plan: it chooses the skill, and takes its first plan."""

import copy
import dataclasses
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from grasp_planner import spatial, values
from grasp_planner.errors import GraspPlannerError
from grasp_planner.grasping import Grasp, GraspPlan
from grasp_planner.motion import IKOptions, solve_ik
from grasp_planner.pick_place.context import Context, Services, options_for
from grasp_planner.pick_place.goal import AnyGoal, CloseHand, Goal, MoveTo, OpenHand, Pick, Place
from grasp_planner.pick_place.grasp_search import Search, Searches, find_grasps, with_far_side
from grasp_planner.pick_place.options import PickOptions
from grasp_planner.pick_place.outcome import Attempt, Fault, Outcome, Stop, no_motion
from grasp_planner.pick_place.plan import CellState, Plan
from grasp_planner.pick_place.skills import hand, move, place
from grasp_planner.pick_place.skills.pick import Picking
from grasp_planner.robot import Arm, CollisionModel, RobotPreset
from grasp_planner.spatial import Array
from grasp_planner.world import Body, World
from grasp_planner.world.overlay import Overlay

_QUICK_IK = IKOptions(restarts=3)


class PickPlanner:
    """Planning is pure: the same arguments give the same plan, and threads may plan at once."""

    def __init__(self, robot: RobotPreset, urdf: str, options: PickOptions | None = None) -> None:
        self.robot, self.urdf, self.gripper, self.options = (
            robot,
            urdf,
            robot.gripper,
            options or PickOptions(),
        )
        self.arm = Arm(urdf, robot.base_frame, robot.flange_frame, robot.joints, robot.X_FG, robot.driver)
        self.collision = CollisionModel(self.arm, allowed_pairs=robot.allowed_pairs)
        self._search = Search()

    def plan_goal(
        self,
        world: World,
        q: ArrayLike,
        goal: AnyGoal,
        *,
        width: float | None = None,
        failed: Sequence[Grasp] = (),
        services: Services | None = None,
    ) -> Plan:
        """A plan for an arm that rests at `q`, with an empty hand `width` m open, or by default fully.

        Grasps unlike the `failed` ones come first. With no plan it raises `Stop` with the reasons.
        A bad goal raises `InputError`.
        """
        return self.attempt(self.state(world, q, width), goal, failed, services).planned()

    def plan_from(self, state: CellState, goal: AnyGoal) -> Plan:
        """`plan_goal` from a state, such as the `end` of another plan."""
        return self.attempt(state, goal).planned()

    def attempt(
        self, state: CellState, goal: AnyGoal, failed: Sequence[Grasp] = (), services: Services | None = None
    ) -> Attempt:
        """All that came of planning the goal. It raises nothing: a refusal is part of the result."""
        given, searches = Attempt(state, goal, tuple(failed), self.options), None
        try:
            context = self.context(state, goal, services)
            if isinstance(goal, Pick):
                picking, searches = self._picking(context, goal, failed)
                given = dataclasses.replace(given, plan=_first(picking.plans(searches), searches.refusal))
            else:
                given = dataclasses.replace(given, plan=_first(self._plans(context, goal), no_motion))
        except GraspPlannerError as refusal:
            given = dataclasses.replace(given, refusal=refusal)
        return dataclasses.replace(given, grasps=searches.found if searches else None)

    def state(
        self, world: World, q: ArrayLike, width: float | None = None, least_force: float = np.inf
    ) -> CellState:
        """With the arm at `q`, and an empty hand `width` m open, or by default fully.

        `least_force` is the lightest touch that the arm feels, in N. With one, a place sets down by touch.
        """
        positions = spatial.as_array(q, self.robot.home.shape, "q").tolist()
        if world.held and world.held.hold:
            width = world.held.hold.width
        fingers = self.gripper.posture(self.gripper.max_opening if width is None else width)
        return CellState(
            world, dict(zip(self.arm.joint_names, positions, strict=True)) | fingers, least_force
        )

    def with_options(self, **changes: object) -> "PickPlanner":
        """A copy that shares the robot's models."""
        other = copy.copy(self)
        other.options = dataclasses.replace(self.options, **changes)  # type: ignore[arg-type]
        return other

    def grip_limit(self, goal: Pick) -> float:
        """N on each pad."""
        return min(self.gripper.max_force, goal.max_grip_force or np.inf)

    def propose(self, goal: Pick, seed: int) -> GraspPlan:
        """The candidates, in the object's frame. Override it to search in your own way.

        The goal has all of the world among its `obstacles`. It is called again when no grasp has a motion.
        """
        rng = np.random.default_rng(seed)

        def within_reach(X_WG: Array) -> bool:
            return solve_ik(self.arm, X_WG, rng, start=self.robot.home, options=_QUICK_IK).solved

        return find_grasps(goal, self.gripper, self.options, seed, self._search, within_reach)

    def context(self, state: CellState, goal: Goal, services: Services | None = None) -> Context:
        """What planning that goal may use."""
        taken, held = (goal.body,) if isinstance(goal, Pick) and goal.body else (), state.world.held
        if isinstance(goal, Place | OpenHand) and held and held.hold and held.hold.stays:
            taken = (held.name,)
        overlay = Overlay((*map(Body.of, goal.obstacles), *self.collision.world.obstacles), taken)
        options = options_for(goal, self.options)
        given = self.collision, self.gripper, self.robot.home, options, state, overlay
        return Context(*given, services or Services(), goal.max_force, self.robot.driver.joint_stiffness)

    def _plans(self, context: Context, goal: MoveTo | Place | OpenHand | CloseHand) -> Iterable[Plan | Fault]:
        match goal:
            case MoveTo():
                return move.plans(context, self._looked_up(goal))
            case Place():
                return place.plans(context, goal)
            case OpenHand():
                return hand.openings(context, goal)
            case CloseHand():
                return hand.closings(context, goal)

    def _looked_up(self, goal: MoveTo) -> MoveTo:
        if not goal.named:
            return goal
        known = {values.plain_name(name): q for name, q in self.robot.postures.items()} | {
            "home": self.robot.home
        }
        name = values.as_choice(values.plain_name(goal.named), known, "posture")
        return dataclasses.replace(goal, named="", joints=known[name])

    def _picking(self, context: Context, goal: Pick, failed: Sequence[Grasp]) -> tuple[Picking, Searches]:
        if context.world.held:
            raise Stop(
                Outcome.STILL_HOLDING, "the gripper still holds an object; place it, or send open_hand"
            )
        goal = with_far_side(goal, self.gripper, self.options, context.obstacles)
        picking = Picking(context, goal, self.grip_limit(goal))
        among = dataclasses.replace(goal, obstacles=picking.context.obstacles)

        def propose(search: Search) -> GraspPlan:
            searcher = copy.copy(self)
            searcher._search = search
            return searcher.propose(among, self.options.seed + len(failed))

        return picking, Searches(picking, propose, failed)


def _first(plans: Iterable[Plan | Fault], refusal: Callable[[Sequence[Fault]], Stop]) -> Plan:
    faults = []
    for plan in plans:
        if isinstance(plan, Plan):
            return plan
        faults.append(plan)
    raise refusal(faults)
