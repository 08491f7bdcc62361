"""A planner that remembers its last plan or refusal, so that it can be saved and shown."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from grasp_planner.errors import GraspPlannerError
from grasp_planner.grasping import Grasp, GraspPlan
from grasp_planner.pick_place.context import Services
from grasp_planner.pick_place.goal import MoveTo, Pick, Place
from grasp_planner.pick_place.options import PickOptions
from grasp_planner.pick_place.outcome import Stop
from grasp_planner.pick_place.plan import Plan
from grasp_planner.pick_place.planner import PickPlanner
from grasp_planner.pick_place.routes.route import Fault
from grasp_planner.robot import RobotPreset
from grasp_planner.spatial import Array
from grasp_planner.world import World


@dataclass(eq=False)
class Attempt:
    """All that one call of `plan_goal` was given, and what came of it."""

    world: World
    q: Array
    goal: MoveTo | Pick | Place
    width: float
    failed: Sequence[Grasp]
    options: PickOptions  # with the seed
    grasps: GraspPlan | None = None
    plan: Plan | None = None
    refusal: GraspPlannerError | None = None

    @property
    def result(self) -> str:
        """In words, with enough figures to tell two plans apart."""
        if self.plan is None:
            return str(self.refusal)
        words = f"a plan with {self.plan.duration:.2f} s of motion"
        if self.plan.X_WG is None:
            return words
        x, y, z = self.plan.X_WG[:3, 3]
        return f"{words}, which grips with {self.plan.grip_force:.1f} N at ({x:z.4f}, {y:z.4f}, {z:z.4f}) m"

    @property
    def collisions(self) -> list[tuple[Fault, int]]:
        """One example of each that refused a motion, with how many it refused. The commonest come first."""
        faults = [f for f in self.refusal.faults if f.clash] if isinstance(self.refusal, Stop) else []
        examples = {str(fault): fault for fault in reversed(faults)}
        return [(examples[words], count) for words, count in Counter(map(str, faults)).most_common()]


class WitnessedPlanner(PickPlanner):
    """For one goal at a time. `attempts` has the last call only, and copies of the planner share it."""

    def __init__(self, robot: RobotPreset, urdf: str, options: PickOptions | None = None) -> None:
        super().__init__(robot, urdf, options)
        self.robot, self.urdf, self.attempts = robot, urdf, list[Attempt]()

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
        width = self.gripper.max_opening if width is None else width
        attempt = Attempt(world, np.array(q, float), goal, width, tuple(failed), self.options)
        self.attempts[:] = [attempt]
        try:
            attempt.plan = super().plan_goal(world, q, goal, width=width, failed=failed, services=services)
        except GraspPlannerError as refusal:
            attempt.refusal = refusal
            raise
        return attempt.plan

    def propose(self, goal: Pick, seed: int) -> GraspPlan:
        found = super().propose(goal, seed)
        for attempt in self.attempts:
            if attempt.grasps is None or found.grasps:  # a second search, from the side, may add nothing
                attempt.grasps = found
        return found
