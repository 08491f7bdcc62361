"""The world's copy of MoveIt's planning scene. Import it only where `HAS_MOVEIT`."""

import contextlib
from collections.abc import Iterator

from moveit_msgs.msg import AttachedCollisionObject, CollisionObject, PlanningScene, PlanningSceneComponents
from moveit_msgs.srv import GetPlanningScene
from rclpy.clock import Clock, ClockType
from rclpy.node import Node

from grasp_planner import spatial
from grasp_planner.errors import InputError, brief
from grasp_planner.ros.convert.moveit import MoveItObject, moved_object, object_from_message, octomap_object
from grasp_planner.ros.runtime.frames import UnknownFrameError
from grasp_planner.ros.world.inputs import Inlet
from grasp_planner.spatial import Array
from grasp_planner.world import Body, BodyState
from grasp_planner.world.edit import PLACED, Edit, Key
from grasp_planner.world.world import MAX_BODIES

OWNER = "moveit"
_QUEUE = 1024  # messages; scripts send their objects in a burst
_RETRY_PERIOD = 0.5  # s
_COMPONENTS = 4 | 16 | 32  # of PlanningSceneComponents: attached objects, objects' geometry, and the octomap
OCTOMAP = "<octomap>"  # MoveIt's name for it


class MoveItInput:
    """An object whose frame is not yet known waits for it, and is never dropped."""

    def __init__(self, node: Node, inlet: Inlet) -> None:
        self._inlet, self._logger = inlet, node.get_logger()
        self._objects: dict[str, MoveItObject] = {}
        self._changed: set[str] = set()  # the ids that the world does not yet show as they are here
        self._has_asked = False
        self._client = node.create_client(GetPlanningScene, "get_planning_scene")
        node.create_subscription(CollisionObject, "collision_object", self._on_object, _QUEUE)
        node.create_subscription(
            AttachedCollisionObject, "attached_collision_object", self._on_attached, _QUEUE
        )
        for topic in ("planning_scene", "monitored_planning_scene"):
            node.create_subscription(PlanningScene, topic, self._on_scene, _QUEUE)
        node.create_timer(_RETRY_PERIOD, self._catch_up, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def _catch_up(self) -> None:
        """MoveIt publishes only changes, so each move_group that appears is asked for its whole scene."""
        is_there = self._client.service_is_ready()
        if is_there and not self._has_asked:
            parts = PlanningSceneComponents(components=_COMPONENTS)
            answer = self._client.call_async(GetPlanningScene.Request(components=parts))
            answer.add_done_callback(lambda done: self._on_scene(done.result().scene, is_whole=True))
        self._has_asked = is_there
        self._show()

    def _on_object(self, message: CollisionObject) -> None:
        self._take(message)
        self._show()

    def _on_attached(self, message: AttachedCollisionObject) -> None:
        self._attach(message)
        self._show()

    def _on_scene(self, scene: PlanningScene, is_whole: bool = False) -> None:
        state, is_whole = scene.robot_state, is_whole or not scene.is_diff
        attached = {each.object.id for each in state.attached_collision_objects}
        if is_whole:
            self._forget(*self._known() - {each.id for each in scene.world.collision_objects} - attached)
        elif not state.is_diff and (state.joint_state.name or attached):  # a whole state lists all of them
            self._forget(*{name for name, each in self._objects.items() if each.link} - attached)
        for each in state.attached_collision_objects:
            self._attach(each)
        for message in scene.world.collision_objects:
            if not (message.operation == CollisionObject.REMOVE and message.id in attached):
                self._take(message)
        if scene.world.octomap.octomap.id:  # MoveIt clears a map by sending one that has a type and no data
            with self._refusing(OCTOMAP):
                self._replace(OCTOMAP, octomap_object(scene.world.octomap))
        self._show()

    def _attach(self, message: AttachedCollisionObject) -> None:
        """As in MoveIt, one with no shape comes from the world, and one that is detached goes back there."""
        given, link = message.object, message.link_name
        with self._refusing(given.id):
            if given.operation == CollisionObject.REMOVE:
                for name, old in list(self._objects.items()):
                    if old.link and given.id in ("", name) and link in ("", old.link):
                        self._replace(name, self._in_frame(old, self._inlet.frame())._replace(link=""))
                return
            is_named_only = (
                not (given.primitives or given.meshes or given.planes) and given.id in self._objects
            )
            new = self._objects[given.id] if is_named_only else self._after(given)
            new = new._replace(frame=new.frame or (self._inlet.frame() if is_named_only else link))
            self._replace(
                given.id,
                self._in_frame(new, link)._replace(link=link, touch_links=tuple(message.touch_links)),
            )

    @contextlib.contextmanager
    def _refusing(self, name: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self._logger.error(f"MoveIt's object {brief(name)} was refused: {error}")

    def _replace(self, name: str, new: MoveItObject | None) -> None:
        self._forget(name)
        if new:
            self._objects[name] = new
            self._changed.add(name)

    def _in_frame(self, each: MoveItObject, frame: str) -> MoveItObject:
        return each._replace(frame=frame, X_FO=self._locate(frame, each.frame) @ each.X_FO)

    def _locate(self, target: str, frame: str) -> Array:
        """A frame may also be an object's name, or `object/subframe`."""
        name, _, subframe = frame.rpartition("/")
        if (parent := self._objects.get(frame)) and parent.frame not in self._objects:
            return self._locate(target, parent.frame) @ parent.X_FO
        if (parent := self._objects.get(name)) and subframe in parent.subframes:
            return self._locate(target, name) @ parent.subframes[subframe]
        return self._inlet.frames.lookup(target, frame or self._inlet.frame())

    def _take(self, message: CollisionObject) -> None:
        if message.operation == CollisionObject.REMOVE:
            standing = (
                name for name in self._known() if not (name in self._objects and self._objects[name].link)
            )
            self._forget(*(name for name in standing if message.id in ("", name)))
            return
        with self._refusing(message.id):
            new = self._after(message)
            if parent := self._objects.get(new.frame) or self._objects.get(new.frame.rpartition("/")[0]):
                new = self._in_frame(new, parent.frame)  # it does not move with that object later
            self._replace(message.id, new)

    def _after(self, message: CollisionObject) -> MoveItObject:
        old = self._objects.get(message.id)
        if message.operation == CollisionObject.MOVE:
            if old is None:
                raise InputError("it cannot move, since it was never added")
            return moved_object(old, message)
        new = object_from_message(message)
        if message.operation not in (CollisionObject.ADD, CollisionObject.APPEND):
            raise InputError(f"its operation {message.operation!r} is unknown")
        if not (message.id and new.parts):
            raise InputError("it needs an id and a shape")
        if old is None and len(self._objects) >= MAX_BODIES:
            raise InputError(f"there are more than the limit of {MAX_BODIES:,}")
        if old is None or message.operation == CollisionObject.ADD:
            return new
        X_FN = self._locate(old.frame or self._inlet.frame(), new.frame)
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
                X_WO = each.X_FO if each.link else self._locate(frame, each.frame) @ each.X_FO
                state = BodyState.ATTACHED if each.link else BodyState.FIXED
                fields = state, OWNER, None, each.link, each.touch_links
                bodies += [Body(name, shape, X_WO @ X_OS, *fields) for shape, X_OS in each.parts]
            except UnknownFrameError as error:
                done.remove(name)
                self._logger.warning(
                    f"MoveIt's object {brief(name)} waits: {error}", throttle_duration_sec=5.0
                )
            except InputError as error:
                self._logger.error(f"MoveIt's object {brief(name)} was refused: {error}")
        self._changed -= done
        # MoveIt's word on an object that we placed replaces ours.
        gone = [*(Key(OWNER, name) for name in done), *(Key(PLACED, body.name) for body in bodies)]
        try:
            if done:
                self._inlet.apply(Edit(remove=tuple(gone), add=tuple(bodies)))
        except InputError as error:
            self._logger.error(f"MoveIt's objects were refused: {error}")
