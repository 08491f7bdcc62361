"""The world's copy of MoveIt's planning scene. Import it only where `HAS_MOVEIT`."""

from moveit_msgs.msg import CollisionObject, PlanningScene, PlanningSceneComponents
from moveit_msgs.srv import GetPlanningScene
from rclpy.clock import Clock, ClockType
from rclpy.node import Node

from grasp_planner import spatial
from grasp_planner.errors import InputError, brief
from grasp_planner.ros.convert.moveit import MoveItObject, object_from_message
from grasp_planner.ros.runtime.frames import UnknownFrameError
from grasp_planner.ros.world.inputs import Inlet
from grasp_planner.world import Body
from grasp_planner.world.edit import Edit, Key
from grasp_planner.world.world import MAX_BODIES

OWNER = "moveit"
_QUEUE = 1024  # messages; scripts send their objects in a burst
_RETRY_PERIOD = 0.5  # s
_ATTACHED_OBJECTS, _OBJECT_GEOMETRY = 4, 16  # bits of PlanningSceneComponents


class MoveItInput:
    """An object whose frame is not yet known waits for it, and is never dropped."""

    def __init__(self, node: Node, inlet: Inlet) -> None:
        self._inlet, self._logger = inlet, node.get_logger()
        self._objects: dict[str, MoveItObject] = {}
        self._changed: set[str] = set()  # the ids that the world does not yet show as they are here
        self._has_asked = False
        self._client = node.create_client(GetPlanningScene, "get_planning_scene")
        node.create_subscription(CollisionObject, "collision_object", self._on_object, _QUEUE)
        for topic in ("planning_scene", "monitored_planning_scene"):
            node.create_subscription(PlanningScene, topic, self._on_scene, _QUEUE)
        node.create_timer(_RETRY_PERIOD, self._catch_up, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def _catch_up(self) -> None:
        """MoveIt publishes only changes, so each move_group that appears is asked for its whole scene."""
        is_there = self._client.service_is_ready()
        if is_there and not self._has_asked:
            parts = PlanningSceneComponents(components=_ATTACHED_OBJECTS | _OBJECT_GEOMETRY)
            answer = self._client.call_async(GetPlanningScene.Request(components=parts))
            answer.add_done_callback(lambda done: self._on_scene(done.result().scene, is_whole=True))
        self._has_asked = is_there
        self._show()

    def _on_object(self, message: CollisionObject) -> None:
        self._take(message)
        self._show()

    def _on_scene(self, scene: PlanningScene, is_whole: bool = False) -> None:
        if is_whole or not scene.is_diff:
            listed = {each.id for each in scene.world.collision_objects}
            self._forget(*self._known() - listed)
        for message in scene.world.collision_objects:
            self._take(message)
        attached = [each.object for each in scene.robot_state.attached_collision_objects]
        if names := [each.id for each in attached if each.operation != CollisionObject.REMOVE]:
            self._forget(*names)
            self._logger.warning(f"MoveIt's attached objects are not checked: {brief(names)}", once=True)
        if len(scene.world.octomap.octomap.data):
            self._logger.warning("MoveIt's octomap is not checked; send the cloud to find_objects", once=True)
        self._show()

    def _take(self, message: CollisionObject) -> None:
        if message.operation == CollisionObject.REMOVE:
            self._forget(*([message.id] if message.id else self._known()))
            return
        try:
            self._objects[message.id] = self._after(message)
            self._changed.add(message.id)
        except InputError as error:
            self._logger.error(f"MoveIt's object {brief(message.id)} was refused: {error}")

    def _after(self, message: CollisionObject) -> MoveItObject:
        old, new = self._objects.get(message.id), object_from_message(message)
        if message.operation == CollisionObject.MOVE:
            if old is None:
                raise InputError("it cannot move, since it was never added")
            return old._replace(frame=new.frame, X_FO=new.X_FO)
        if message.operation not in (CollisionObject.ADD, CollisionObject.APPEND):
            raise InputError(f"its operation {message.operation!r} is unknown")
        if not (message.id and new.parts):
            raise InputError("it needs an id and a shape")
        if old is None and len(self._objects) >= MAX_BODIES:
            raise InputError(f"there are more than the limit of {MAX_BODIES:,}")
        if old is None or message.operation == CollisionObject.ADD:
            return new
        X_FN = self._inlet.frames.lookup(old.frame or self._inlet.frame(), new.frame or self._inlet.frame())
        X_ON = spatial.invert(old.X_FO) @ X_FN @ new.X_FO
        return old._replace(parts=(*old.parts, *((shape, X_ON @ X_NS) for shape, X_NS in new.parts)))

    def _known(self) -> set[str]:
        """With those that the world was given back after a restart."""
        return {*self._objects, *(body.name for body in self._inlet.world().bodies if body.owner == OWNER)}

    def _forget(self, *names: str) -> None:
        for name in self._known().intersection(names):
            self._objects.pop(name, None)
            self._changed.add(name)

    def _show(self) -> None:
        if not (self._changed and (frame := self._inlet.frame())):
            return
        held = self._inlet.world().held
        bodies, done = [], set(self._changed)
        for name in sorted(self._changed & self._objects.keys() - {held and held.name}):
            each = self._objects[name]
            try:
                X_WO = self._inlet.frames.lookup(frame, each.frame) @ each.X_FO
                bodies += [Body(name, shape, X_WO @ X_OS, owner=OWNER) for shape, X_OS in each.parts]
            except UnknownFrameError as error:
                done.remove(name)
                self._logger.warning(
                    f"MoveIt's object {brief(name)} waits: {error}", throttle_duration_sec=5.0
                )
            except InputError as error:
                self._logger.error(f"MoveIt's object {brief(name)} was refused: {error}")
        self._changed -= done
        try:
            if done:
                self._inlet.apply(Edit(remove=tuple(Key(OWNER, name) for name in done), add=tuple(bodies)))
        except InputError as error:
            self._logger.error(f"MoveIt's objects were refused: {error}")
