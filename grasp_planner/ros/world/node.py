"""The node that owns the surroundings. See docs/nodes/world.md."""

import functools
import uuid
from dataclasses import dataclass

from rclpy.node import Node
from std_msgs.msg import String, UInt8MultiArray
from visualization_msgs.msg import MarkerArray

from grasp_planner.errors import InputError
from grasp_planner.msg import WorldState
from grasp_planner.options import Options, option
from grasp_planner.robot import load_robot
from grasp_planner.robot.urdf.tree import LinkTree
from grasp_planner.ros.convert.markers import WorldMarkers
from grasp_planner.ros.convert.shapes import named_obstacles
from grasp_planner.ros.convert.standard import LATCHED
from grasp_planner.ros.convert.turns import answer
from grasp_planner.ros.convert.world import edit_from_request
from grasp_planner.ros.convert.world_state import StateWriter
from grasp_planner.ros.optional import HAS_MOVEIT
from grasp_planner.ros.runtime.frames import Frames
from grasp_planner.ros.runtime.parameters import declare_options
from grasp_planner.ros.runtime.spinning import run_node
from grasp_planner.ros.world.detections import DetectionInput, DetectionOptions
from grasp_planner.ros.world.inputs import Inlet
from grasp_planner.srv import EditWorld, FetchBody, TakeTurns, UpdateObstacles
from grasp_planner.world.edit import Edit
from grasp_planner.world.scene import load_scene
from grasp_planner.world.sharing import Ledger
from grasp_planner.world.traffic import Traffic


@dataclass(frozen=True, kw_only=True)
class WorldOptions(Options):
    scene: str = option("", "A scene's name or file. Its obstacles and bins are the first bodies.")
    robot: str = option("", "A preset's name or file, for its base frame and to draw what the hand holds.")
    world_frame: str = option(
        "", "The frame of every pose. Empty: the preset's base, or else the URDF's root."
    )
    follow_moveit: bool = option(True, "Take in MoveIt's planning scene, where `moveit_msgs` is installed.")


PARAMETERS = (WorldOptions, DetectionOptions)


class WorldNode(Node):
    def __init__(self) -> None:
        super().__init__("world")
        options = declare_options(self, WorldOptions)
        self._robot = load_robot(options.robot) if options.robot else None
        self._frame = options.world_frame or (self._robot.base_frame if self._robot else "")
        self._ledger = Ledger(load_scene(options.scene).obstacles if options.scene else [], uuid.uuid4().hex)
        self._frames = Frames(self)
        self._states = self.create_publisher(WorldState, "~/state", LATCHED)
        self._packed = self.create_publisher(UInt8MultiArray, f"{self._states.topic_name}/_packed", LATCHED)
        self._writer = StateWriter()
        self._drawing = WorldMarkers(self._robot if self._robot and not self._robot.arm else None)
        self._markers = self.create_publisher(MarkerArray, "~/markers", LATCHED)
        self.create_service(FetchBody, "~/_body", self._writer.answer)
        self._publish()
        if not self._frame:
            self.create_subscription(String, "robot_description", self._on_description, LATCHED)
        self.create_service(EditWorld, "~/_edit", self._on_edit)
        self.create_service(UpdateObstacles, "~/update", self._on_update)
        if self._robot and self._robot.neighbours:
            self.create_service(TakeTurns, "~/_turns", functools.partial(answer, Traffic()))
            for robot in self._robot.all_arms:  # where a client in that arm's namespace looks for it
                self.create_service(UpdateObstacles, f"{robot.arm}/world/update", self._on_update)
        inlet = Inlet(self._frames, lambda: self._frame, lambda: self._ledger.state.world, self._apply)
        DetectionInput(self, inlet)
        if HAS_MOVEIT and options.follow_moveit:
            from grasp_planner.ros.world.moveit import MoveItInput

            MoveItInput(self, inlet)

    def _apply(self, edit: Edit) -> None:
        self._ledger.apply(edit)
        self._publish()

    def _on_description(self, message: String) -> None:
        try:
            self._frame = self._frame or LinkTree(message.data).root
        except InputError as error:
            self.get_logger().error(f"The robot description cannot be used: {error}")
        self._publish()

    def _on_update(
        self, request: UpdateObstacles.Request, response: UpdateObstacles.Response
    ) -> UpdateObstacles.Response:
        try:
            if not self._frame and any(shape.pose.header.frame_id for shape in request.add):
                raise InputError("not ready: there is no robot description yet; or set world_frame")
            self._ledger.update(
                request.clear, request.remove, named_obstacles(request.add, self._frames, self._frame)
            )
            self._publish()
            response.success = True
        except InputError as error:
            response.message = str(error)
        response.names = [body.name for body in self._ledger.state.world.bodies]
        return response

    def _on_edit(self, request: EditWorld.Request, response: EditWorld.Response) -> EditWorld.Response:
        before = self._ledger.state
        try:
            if request.continues:
                self._ledger.restore(request.continues, request.known_version, edit_from_request(request))
            else:
                self._ledger.apply(edit_from_request(request))
        except InputError as error:
            self.get_logger().error(f"A follower's change was refused: {error}", throttle_duration_sec=5.0)
            return EditWorld.Response(message=str(error))
        if (state := self._ledger.state) is not before:
            self._publish()
        return EditWorld.Response(success=True, history=state.history, version=state.world.version)

    def _publish(self) -> None:
        state, packed = self._writer.messages(self._ledger.state, self._frame)
        self._packed.publish(packed)
        self._states.publish(state)
        self._markers.publish(self._drawing.array(self._ledger.state.world, self._frame))


def main() -> int:
    return run_node(WorldNode)
