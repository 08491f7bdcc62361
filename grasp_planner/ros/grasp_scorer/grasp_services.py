"""The scorer's `~/plan_grasps` service."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass

from rclpy.node import Node
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from grasp_planner import spatial, values
from grasp_planner.documents.shipped import shipped_names
from grasp_planner.errors import GraspPlannerError, InputError
from grasp_planner.geometry import Obstacle, PointCloud, TabletopOptions, split_tabletop
from grasp_planner.grasping import Grasp, PlanOptions, plan_grasps, sample_fingertips
from grasp_planner.grasping.planner import Reachable, warm_up
from grasp_planner.msg import ContactCandidate, PlannedGrasp
from grasp_planner.options import Options, option
from grasp_planner.robot.hands.jaw import Gripper, load_gripper
from grasp_planner.ros.convert.contacts import contact_to_message
from grasp_planner.ros.convert.markers import contact_markers, plan_markers
from grasp_planner.ros.convert.shapes import placed_from_message
from grasp_planner.ros.convert.standard import pose_message, stamped_pose_message, vector_from_message
from grasp_planner.ros.frames import Frames
from grasp_planner.ros.grasp_scorer.reach import Reach, ReachOptions, UnknownArmError
from grasp_planner.ros.parameters import declare_options
from grasp_planner.spatial import Array
from grasp_planner.srv import PlanGrasps

MAX_OBSTACLES = 1000


@dataclass(frozen=True, kw_only=True)
class GripperChoice(Options):
    gripper: str = option("", "A gripper's name or file, to plan for. Empty: the robot's, or else `panda`.")


PARAMETERS = (GripperChoice, ReachOptions, PlanOptions, TabletopOptions)


class PlanGraspsService:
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
        node.create_service(PlanGrasps, "~/plan_grasps", self._answer)

    def _answer(self, request: PlanGrasps.Request, _: PlanGrasps.Response) -> PlanGrasps.Response:
        try:
            options = self._options_for(request)
            target, obstacles = self._scene_of(request)
            if request.fingers:
                return _fingertips(target, request.fingers, options)
            return self._plan(request, target, obstacles, options)
        except GraspPlannerError as error:
            self._publish_markers(contact_markers(Header(frame_id=self._world_frame), spatial.pose(), []))
            return PlanGrasps.Response(success=False, message=str(error))

    def _plan(
        self, request: PlanGrasps.Request, target: Obstacle, obstacles: list[Obstacle], options: PlanOptions
    ) -> PlanGrasps.Response:
        if not request.mass > 0:
            raise InputError(f"mass: must be above 0, got {request.mass}")
        gripper, warnings = self._gripper_for(request), []
        reachable: Reachable | None = None
        if request.check_reach:
            try:
                reachable = self._reach.checker(self._world_frame, options.seed)
            except UnknownArmError as error:
                warnings.append(f"reach was not checked: {error}")
        center = next((vector_from_message(p, "center_of_mass") for p in request.center_of_mass), None)
        plan = plan_grasps(
            target.shape,
            gripper,
            request.mass,
            target.X_WO,
            obstacles,
            options,
            reachable,
            center_of_mass=center,
        )
        header = Header(frame_id=self._world_frame)
        self._publish_markers(plan_markers(header, target.X_WO, target.shape, plan, gripper))
        return PlanGrasps.Response(
            success=True,
            message=plan.summary,
            grasps=[_grasp_message(grasp, target.X_WO, self._world_frame) for grasp in plan.grasps],
            rejected_reasons=list(plan.rejected),
            rejected_counts=list(plan.rejected.values()),
            warnings=warnings + plan.warnings,
        )

    def _options_for(self, request: PlanGrasps.Request) -> PlanOptions:
        names = ("approach_angle", "friction", "max_force", "max_grasps", "seed")
        given = {name: getattr(request, name) for name in names if getattr(request, name)}
        axis = vector_from_message(request.approach_axis.vector, "approach_axis")
        X_WA = self._frames.lookup(self._world_frame, request.approach_axis.header.frame_id)
        if axis.any():
            given["approach_axis"] = X_WA[:3, :3] @ spatial.as_unit(axis, 3, "approach_axis")
        return dataclasses.replace(self._options, **given)

    def _scene_of(self, request: PlanGrasps.Request) -> tuple[Obstacle, list[Obstacle]]:
        if len(request.obstacles) > MAX_OBSTACLES:
            raise InputError(f"{len(request.obstacles):,} obstacles are past the limit of {MAX_OBSTACLES:,}")
        target = placed_from_message(request.object, self._frames, self._world_frame, "object")
        obstacles = [
            placed_from_message(obstacle, self._frames, self._world_frame, f"obstacles[{i}]")
            for i, obstacle in enumerate(request.obstacles)
        ]
        if not request.tabletop:
            return target, obstacles
        if not isinstance(target.shape, PointCloud):
            raise InputError("tabletop needs the object to be a cloud")
        X_WC = target.X_WO
        chosen, others = split_tabletop(target.shape, self._tabletop_options, X_WC[2, :3]).single_out(
            request.object_index, X_WC
        )
        return Obstacle(target.name, chosen, X_WC), obstacles + others

    def _gripper_for(self, request: PlanGrasps.Request) -> Gripper:
        """A request can name only a shipped gripper, so that it cannot make the node read a file."""
        if not request.gripper:
            return self._gripper
        return load_gripper(values.as_choice(request.gripper, shipped_names("gripper"), "gripper"))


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


def _grasp_message(grasp: Grasp, X_WO: Array, world_frame: str) -> PlannedGrasp:
    return PlannedGrasp(
        pose=stamped_pose_message(X_WO @ grasp.X_OG, world_frame),
        pose_in_object=pose_message(grasp.X_OG),
        width=grasp.width,
        opening=grasp.opening,
        required_force=grasp.required_force,
        robustness=grasp.robustness,
        quality=grasp.quality,
        contacts=[contact_to_message(contact) for contact in grasp.contacts],
    )
