"""From a state of the cell and a goal to a plan: it chooses the skill, and chains skills."""

import copy
import dataclasses
import itertools
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from grasp_planner import spatial, values
from grasp_planner.errors import GraspPlannerError, InputError
from grasp_planner.grasping import Grasp, GraspPlan
from grasp_planner.motion import IKOptions, solve_ik
from grasp_planner.pick_place.context import Context, Services, options_for
from grasp_planner.pick_place.explanation import explained
from grasp_planner.pick_place.goal import AnyGoal, CloseHand, Goal, MoveTo, OpenHand, Pick, PickGoal, Place
from grasp_planner.pick_place.grasp_search import TIPPED, Search, Searches, find_grasps, with_far_side
from grasp_planner.pick_place.options import PickOptions
from grasp_planner.pick_place.outcome import Attempt, Fault, Outcome, Stop, no_motion
from grasp_planner.pick_place.plan import CellState, Plan
from grasp_planner.pick_place.routes.keyframes import tilt_between
from grasp_planner.pick_place.skills import hand, move, place
from grasp_planner.pick_place.skills.pick import Picking
from grasp_planner.pick_place.skills.push import Pushing
from grasp_planner.pick_place.skills.regrasp import Regrasping
from grasp_planner.robot import Arm, CollisionModel, RobotPreset
from grasp_planner.spatial import Array
from grasp_planner.world import Body, World
from grasp_planner.world.finger_grip import Posture
from grasp_planner.world.overlay import Overlay

_QUICK_IK = IKOptions(restarts=3)
_MOST_PUSHES = 3


class PickPlanner:
    """Planning is pure: the same arguments give the same plan, and threads may plan at once."""

    def __init__(self, robot: RobotPreset, urdf: str, options: PickOptions | None = None) -> None:
        self.robot = robot
        self.urdf = urdf
        self.gripper = robot.gripper
        self.options = options or PickOptions()
        self.arm = Arm(urdf, robot.base_frame, robot.flange_frame, robot.joints, robot.X_FG, robot.driver)
        if (level := self.arm.tree.level_frame(robot.base_frame)) != robot.base_frame:
            raise InputError(
                f"'{robot.base_frame}' is not level in this URDF; set the preset's base_frame to '{level}'"
            )
        self.collision = CollisionModel(self.arm, allowed_pairs=robot.allowed_pairs)
        self._search = Search()

    def plan_goal(
        self,
        world: World,
        q: ArrayLike,
        goal: AnyGoal,
        *,
        width: Posture | None = None,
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
        given = Attempt(state, goal, tuple(failed), self.options)
        may_regrasp = isinstance(goal, PickGoal | Place) and goal.allow_regrasp
        direct = self._single(given, services, is_hasty=may_regrasp)
        try:
            if isinstance(direct.refusal, Stop) and direct.refusal.is_refusal:
                return self._chained(dataclasses.replace(direct, refusal=explained(direct.refusal)), services)
        except GraspPlannerError as refusal:
            return dataclasses.replace(direct, refusal=refusal)
        return direct

    def packing_cost(self, world: World, goal: Pick) -> float:
        """How well the object would pack at its `place_hint`, to choose among several. Less is better.

        It is infinite for one that has no room.
        """
        state = self.state(world, self.robot.home)
        try:
            return Picking(self.context(state, goal), goal, self.grip_limit(goal)).spots[0].cost
        except (Stop, IndexError):
            return np.inf

    def push(self, state: CellState, goal: Pick, services: Services | None = None) -> Pushing:
        """The pushes that would free a grasp of that object."""

        def find_grasps(alone: Pick) -> list[Grasp]:
            return self._searching(Search(is_quick=True)).propose(alone, self.options.seed).grasps

        return Pushing(self.context(state, dataclasses.replace(goal, body=""), services), goal, find_grasps)

    def state(
        self, world: World, q: ArrayLike, width: Posture | None = None, least_force: float = np.inf
    ) -> CellState:
        """With the arm at `q`, and an empty hand `width` m open, or by default fully.

        `least_force` is the lightest touch that the arm feels, in N. With one, a place sets down by touch.
        """
        positions = spatial.as_array(q, self.robot.home.shape, "q").tolist()
        if world.held and world.held.hold:
            width = world.held.hold.closed_posture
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

    def _single(self, given: Attempt, services: Services | None, is_hasty: bool = False) -> Attempt:
        """With one skill."""
        goal, searches = given.goal, None
        try:
            context = self.context(given.state, goal, services)
            if isinstance(goal, Pick):
                picking, searches = self._picking(context, goal, given.failed, is_hasty)
                given = dataclasses.replace(given, plan=_first(picking.plans(searches), searches.refusal))
            else:
                given = dataclasses.replace(given, plan=_first(self._plans(context, goal), no_motion))
        except GraspPlannerError as refusal:
            given = dataclasses.replace(given, refusal=refusal)
        return dataclasses.replace(given, grasps=searches.found if searches else None)

    def _chained(self, refused: Attempt, services: Services | None) -> Attempt:
        """With a regrasp or a push before the skill that was refused, where the goal allows one."""
        goal, state = refused.goal, refused.state
        may_regrasp = isinstance(goal, PickGoal | Place) and goal.allow_regrasp
        if isinstance(goal, PickGoal | Place) and (may_regrasp or _is_tipped(state, goal)):
            if plan := self._regrasp(state, goal, services):
                if may_regrasp:
                    return dataclasses.replace(refused, plan=plan, refusal=None)
                return _with_advice(refused, "a regrasp would do it: set allow_regrasp")
            if (
                may_regrasp
                and (refused := self._single(dataclasses.replace(refused, refusal=None), services)).plan
            ):
                return refused
            if may_regrasp and isinstance(refused.refusal, Stop):
                refused = dataclasses.replace(refused, refusal=explained(refused.refusal))
        if isinstance(goal, Pick) and goal.allow_push:
            pushing = self.push(state, goal, services)
            for plan, travel in itertools.islice(pushing.pushes(), _MOST_PUSHES):
                rest = dataclasses.replace(goal, X_WO=spatial.pose(travel) @ goal.X_WO, proposal=None)
                if later := self._single(Attempt(plan.end, rest, (), self.options), services).plan:
                    return dataclasses.replace(refused, plan=plan.then(later, rest), refusal=None)
            return _with_advice(
                refused,
                f"no push frees a grasp: {no_motion(pushing.faults)}"
                if pushing.faults
                else "no push frees a grasp",
            )
        return refused

    def _regrasp(self, state: CellState, goal: PickGoal | Place, services: Services | None) -> Plan | None:
        if isinstance(goal, Place) and goal.X_WO is None:
            return None

        def hastily(state: CellState, goal: Pick | Place) -> Plan | None:
            attempt = self._single(Attempt(state, goal, (), self.options), services, is_hasty=True)
            if isinstance(attempt.refusal, Stop) and attempt.refusal.outcome is Outcome.CANCELED:
                raise attempt.refusal
            return attempt.plan

        return Regrasping(self.context(state, goal, services), goal, hastily).plan()

    def _searching(self, search: Search) -> "PickPlanner":
        searcher = copy.copy(self)
        searcher._search = search
        return searcher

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

    def _picking(
        self, context: Context, goal: Pick, failed: Sequence[Grasp], is_hasty: bool
    ) -> tuple[Picking, Searches]:
        if context.world.held:
            raise Stop(
                Outcome.STILL_HOLDING, "the gripper still holds an object; place it, or send open_hand"
            )
        goal = with_far_side(goal, self.gripper, self.options, context.obstacles)
        picking = Picking(context, goal, self.grip_limit(goal))
        among = dataclasses.replace(goal, obstacles=picking.context.obstacles)

        def propose(search: Search) -> GraspPlan:
            return self._searching(search).propose(among, self.options.seed + len(failed))

        return picking, Searches(picking, propose, failed, is_hasty)


def _is_tipped(state: CellState, goal: PickGoal | Place) -> bool:
    """Whether the object is to end on another of its sides."""
    if isinstance(goal, PickGoal):
        return tilt_between(goal.X_WO, goal.X_WO_placed) > TIPPED
    held = state.world.held
    return bool(held and goal.X_WO is not None and tilt_between(held.holding.X_WO_picked, goal.X_WO) > TIPPED)


def _with_advice(refused: Attempt, advice: str) -> Attempt:
    stop = refused.refusal
    assert isinstance(stop, Stop)
    return dataclasses.replace(
        refused, refusal=Stop(stop.outcome, f"{advice}. As it is, {stop}", stop.faults)
    )


def _first(plans: Iterable[Plan | Fault], refusal: Callable[[Sequence[Fault]], Stop]) -> Plan:
    faults = []
    for plan in plans:
        if isinstance(plan, Plan):
            return plan
        faults.append(plan)
    raise refusal(faults)
