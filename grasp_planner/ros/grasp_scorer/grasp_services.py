"""The scorer's `~/plan_grasps` and `~/evaluate_grasps` services."""

import dataclasses
import functools
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from rclpy.node import Node
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from grasp_planner import spatial, values
from grasp_planner.documents.shipped import shipped_names
from grasp_planner.errors import GraspPlannerError, InputError
from grasp_planner.geometry import Obstacle, PointCloud, TabletopOptions, split_tabletop
from grasp_planner.geometry.proximity.probe import Probe
from grasp_planner.grasping import (
    GraspPlan,
    PlanOptions,
    evaluate_grasps,
    plan_grasps,
    sample_fingertips,
)
from grasp_planner.grasping import heap as heaps
from grasp_planner.grasping.mass import assume_mass, assumption, max_mass
from grasp_planner.grasping.planner import Reachable, warm_up
from grasp_planner.mechanics.uncertainty import Noise
from grasp_planner.msg import ContactCandidate
from grasp_planner.options import Options, option, specs
from grasp_planner.perception.updates import known_bodies
from grasp_planner.robot.hands import Hand, load_gripper
from grasp_planner.ros.clients.world import FollowerOptions, WorldFollower
from grasp_planner.ros.convert.contacts import contact_to_message
from grasp_planner.ros.convert.grasps import check_message, grasp_message, hand_poses, object_from_message
from grasp_planner.ros.convert.markers import contact_markers, plan_markers
from grasp_planner.ros.convert.shapes import obstacles_from_messages
from grasp_planner.ros.convert.standard import vector_from_message
from grasp_planner.ros.grasp_scorer import views
from grasp_planner.ros.grasp_scorer.exports import ExportOptions, Exports
from grasp_planner.ros.grasp_scorer.reach import Reach, ReachOptions, UnknownArmError
from grasp_planner.ros.runtime.frames import Frames
from grasp_planner.ros.runtime.parameters import declare_options, is_given
from grasp_planner.srv import EvaluateGrasps, FindObjects, PlanGrasps
from grasp_planner.world import Body

_PHYSICS = ("friction", "max_force", *(spec.name for spec in specs(Noise) if spec.name != "seed"))
_INSIDE = 0.008  # m: deeper than an error in a pose would put an object


@dataclass(frozen=True, kw_only=True)
class GripperChoice(Options):
    gripper: str = option("", "A gripper's name or file, to plan for. Empty: the robot's, or else `panda`.")


PARAMETERS = (
    FollowerOptions,
    GripperChoice,
    ReachOptions,
    PlanOptions,
    TabletopOptions,
    *views.PARAMETERS,
    ExportOptions,
)


class GraspServices:
    def __init__(
        self, node: Node, frames: Frames, world_frame: str, publish_markers: Callable[[MarkerArray], None]
    ) -> None:
        self._frames, self._world_frame, self._publish_markers = frames, world_frame, publish_markers
        self._options = declare_options(node, PlanOptions)
        self._tabletop_options = declare_options(node, TabletopOptions)
        self._reach = Reach(node, frames, declare_options(node, ReachOptions))
        name, preset = declare_options(node, GripperChoice).gripper, self._reach.preset
        mounted = preset.mounted_gripper if preset and not name else None
        self._gripper = mounted or load_gripper(name or "panda")
        warm_up(self._gripper)
        self._follower = WorldFollower(node, functools.partial(frames.lookup, world_frame))
        self._views = views.Views(
            node, frames, world_frame, self._follower, self._reach, self._tabletop_options
        )
        self._exports = Exports(node, frames, world_frame, preset)
        self._view_defaults = {
            name: getattr(heaps.VIEW_OPTIONS, name)
            for name in ("approach_angle", "clearance")
            if not is_given(node, name)
        }
        node.create_service(FindObjects, "~/find_objects", self._answer_find_objects)
        node.create_service(PlanGrasps, "~/plan_grasps", functools.partial(self._answer, self._plan))
        node.create_service(
            EvaluateGrasps, "~/evaluate_grasps", functools.partial(self._answer, self._evaluate)
        )

    def _answer(self, answer: Callable[[Any], Any], request: Any, response: Any) -> Any:
        try:
            self._follower.catch_up()
            return answer(request)
        except GraspPlannerError as error:
            self._publish_markers(contact_markers(Header(frame_id=self._world_frame), spatial.pose(), []))
            return type(response)(success=False, message=str(error))

    async def _answer_find_objects(self, request: FindObjects.Request, response: Any) -> Any:
        """The reply names bodies of the world, so it waits until they are there."""
        reply = self._answer(self._find_objects, request, response)
        if reply.success and request.update_world and not await self._follower.delivered():
            reply.warnings.append("the world node has not yet taken in this view")
        return reply

    def _find_objects(self, request: FindObjects.Request) -> FindObjects.Response:
        reply = self._views.find_objects(request)
        self._exports.objects(reply.objects, (request.cloud if request.cloud.width else request.depth).header)
        return reply

    def _plan(self, request: PlanGrasps.Request) -> PlanGrasps.Response:
        if not request.fingers and (seen := self._views.seen_in(request)):
            return self._plan_seen(request, seen)
        options, (target, obstacles) = self._options_for(request, self._options), self._scene_of(request)
        if request.tabletop:
            if not isinstance(target.shape, PointCloud):
                raise InputError("tabletop needs the object to be a cloud")
            tabletop = split_tabletop(target.shape, self._tabletop_options, target.X_WO[2, :3])
            chosen, others = tabletop.single_out(request.object_index, target.X_WO)
            target, obstacles = Obstacle(target.name, chosen, target.X_WO), obstacles + others
        if request.fingers:
            return _fingertips(target, request.fingers, options)
        arguments, warnings = self._arguments(request, target, obstacles, options)
        plan = plan_grasps(**arguments)
        return self._reply(request, target, plan, [arguments["mass"]] * len(plan.grasps), options, warnings)

    def _plan_seen(self, request: PlanGrasps.Request, seen: views.Seen) -> PlanGrasps.Response:
        heap, X_OW = seen.heap, spatial.invert(seen.X_WO)
        defaults = (
            dataclasses.replace(self._options, **self._view_defaults) if heap.support else self._options
        )
        options, warnings = self._options_for(request, defaults), seen.warnings
        for point in request.center_of_mass if len(seen.among) == 1 else ():
            p_OM = vector_from_message(point, "center_of_mass")
            heap = heap.with_center_of_mass(seen.among[0], spatial.transform_points(seen.X_WO, p_OM))
        obstacles = obstacles_from_messages(request.obstacles, self._frames, self._world_frame)
        found = heaps.plan_heap(
            heap,
            self._gripper_for(request),
            _mass_of(request),
            options,
            self._reachable(request, options, warnings),
            obstacles=obstacles + ([] if request.ignore_world else [*known_bodies(self._follower.world)]),
            among=seen.among,
            density=self._views.density,
        )
        shown = [heap.objects[index].in_frame(X_OW)[0] for index in [*found.object_indices, *seen.among][:1]]
        target = Obstacle("object", shown[0] if shown else PointCloud(np.zeros((1, 3))), seen.X_WO)
        reply = self._reply(request, target, found.moved(X_OW), found.masses, options, warnings)
        reply.object_indices, reply.objects = found.object_indices, self._views.messages(heap)
        return reply

    def _reply(
        self,
        request: PlanGrasps.Request,
        target: Obstacle,
        plan: GraspPlan,
        masses: list[float],
        options: PlanOptions,
        warnings: list[str],
    ) -> PlanGrasps.Response:
        self._draw(target, plan, gripper := self._gripper_for(request))
        self._exports.grasps(plan.grasps, target.X_WO, gripper, options.approach_distance)
        limit = options.force_limit(gripper)
        most = [
            max_mass(mass, grasp.required_force, limit)
            for mass, grasp in zip(masses, plan.grasps, strict=True)
        ]
        if masses and not request.mass:
            warnings.append(assumption(masses[0], most[0], self._views.density))
        return PlanGrasps.Response(
            success=True,
            message=plan.summary,
            grasps=[grasp_message(grasp, target.X_WO, self._world_frame) for grasp in plan.grasps],
            rejected_reasons=list(plan.rejected),
            rejected_counts=list(plan.rejected.values()),
            warnings=warnings + plan.warnings,
            masses=masses,
            max_masses=most,
        )

    def _evaluate(self, request: EvaluateGrasps.Request) -> EvaluateGrasps.Response:
        given = {name: getattr(request, name) for name in _PHYSICS if getattr(request, name)}
        target, obstacles = self._scene_of(request)
        arguments, warnings = self._arguments(
            request, target, obstacles, dataclasses.replace(self._options, **given)
        )
        poses = hand_poses(request.grasps, target.X_WO, self._frames, self._world_frame)
        checks = evaluate_grasps(grasps=poses, **arguments)
        self._draw(target, plan := GraspPlan.of_checks(checks), arguments["gripper"])
        grasps = [check_message(check, target.X_WO, self._world_frame) for check in checks]
        mass, limit = arguments["mass"], arguments["options"].force_limit(arguments["gripper"])
        return EvaluateGrasps.Response(
            success=True,
            message=plan.summary,
            grasps=grasps,
            warnings=warnings + ([] if request.mass else [assumption(mass, None, self._views.density)]),
            mass=mass,
            max_masses=[max_mass(mass, c.grasp.required_force, limit) if c.grasp else 0.0 for c in checks],
        )

    def _arguments(
        self, request: Any, target: Obstacle, obstacles: list[Obstacle], options: PlanOptions
    ) -> tuple[dict[str, Any], list[str]]:
        """What planning and evaluating both take, and warnings of what they will leave out."""
        mass = _mass_of(request) or assume_mass(target.shape, self._views.density)
        around, warnings = ([], []) if request.ignore_world else self._bodies_around(target)
        reachable = self._reachable(request, options, warnings)
        return {
            "surface": target.shape,
            "gripper": self._gripper_for(request),
            "mass": mass,
            "X_WO": target.X_WO,
            "obstacles": obstacles + around,
            "options": options,
            "reachable": reachable,
            "center_of_mass": next(
                (vector_from_message(p, "center_of_mass") for p in request.center_of_mass), None
            ),
        }, warnings

    def _reachable(self, request: Any, options: PlanOptions, warnings: list[str]) -> Reachable | None:
        try:
            return self._reach.checker(self._world_frame, options.seed) if request.check_reach else None
        except UnknownArmError as error:
            warnings.append(f"reach was not checked: {error}")
            return None

    def _bodies_around(self, target: Obstacle) -> tuple[list[Body], list[str]]:
        """A caller may give the object at the origin, in its own frame. What it is inside is left out."""
        warnings = [f"the world was not used: {missing}"] if (missing := self._follower.missing) else []
        bodies = [
            b
            for b in self._follower.world.obstacles
            if not (isinstance(target, Body) and b.name == target.name)
        ]
        if not bodies or isinstance(target, Body):
            return bodies, warnings
        is_inside = Probe(target.shape, bodies).distances(target.X_WO, 0.0) < -_INSIDE
        warnings += [
            f"the object is inside {b.name}, which was ignored" for b in itertools.compress(bodies, is_inside)
        ]
        return list(itertools.compress(bodies, ~is_inside)), warnings

    def _draw(self, target: Obstacle, plan: GraspPlan, gripper: Hand) -> None:
        header = Header(frame_id=self._world_frame)
        self._publish_markers(plan_markers(header, target.X_WO, target.shape, plan, gripper))

    def _options_for(self, request: PlanGrasps.Request, defaults: PlanOptions) -> PlanOptions:
        names = ("approach_angle", "max_grasps", "seed", *_PHYSICS)
        given = {name: getattr(request, name) for name in names if getattr(request, name)}
        axis = vector_from_message(request.approach_axis.vector, "approach_axis")
        X_WA = self._frames.lookup(self._world_frame, request.approach_axis.header.frame_id)
        if axis.any():
            given["approach_axis"] = X_WA[:3, :3] @ spatial.as_unit(axis, 3, "approach_axis")
        return dataclasses.replace(defaults, **given)

    def _scene_of(self, request: Any) -> tuple[Obstacle, list[Obstacle]]:
        frames, frame = self._frames, self._world_frame
        obstacles = obstacles_from_messages(request.obstacles, frames, frame)
        return object_from_message(request.object, self._follower.world, frames, frame, "object"), obstacles

    def _gripper_for(self, request: Any) -> Hand:
        """A request can name only a shipped gripper, so that it cannot make the node read a file."""
        if not request.gripper:
            return self._gripper
        return load_gripper(values.as_choice(request.gripper, shipped_names("gripper"), "gripper"))


def _mass_of(request: Any) -> float | None:
    if not 0 <= request.mass < np.inf:
        raise InputError(f"mass: must be above 0, or 0 to assume one; got {request.mass}")
    return request.mass or None


def _fingertips(target: Obstacle, fingers: int, options: PlanOptions) -> PlanGrasps.Response:
    sets = sample_fingertips(
        target.shape, fingers, options.max_grasps, friction=options.friction, seed=options.seed
    )
    return PlanGrasps.Response(
        success=True,
        message=f"{len(sets)} sets of fingertips" if sets else "the object has no room for that many fingers",
        fingertip_candidates=[
            ContactCandidate(id=found.id, contacts=[contact_to_message(c) for c in found.contacts])
            for found in sets
        ],
    )
