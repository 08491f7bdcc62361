"""The commander of one arm's nodes. W is the arm's base frame."""

import atexit
import functools
import time
from typing import Any, Self

import numpy as np
from action_msgs.srv import CancelGoal

from grasp_planner.client.connection import POLL, Connection, NodeUnavailable
from grasp_planner.client.fields import goal_message
from grasp_planner.client.task import SILENCE, GoalFailed, Task
from grasp_planner.client.thing import Thing
from grasp_planner.errors import InputError
from grasp_planner.geometry import Obstacle
from grasp_planner.pick_place import Outcome
from grasp_planner.ros.convert.actions import ACTIONS
from grasp_planner.srv import FindObjects, UpdateObstacles

_SETTLING = 5.0  # s in which nodes that have just started may not have heard of each other


class Client:
    """Waits up to `startup` s for the nodes in `namespace`, or raises `NodeUnavailable`.

    Each goal takes its fields as keywords, and blocks until it has a `Result`. It raises `GoalFailed` for any
    outcome but success, and `InputError` for a bad keyword. After `timeout` s, which a goal may also be
    given, it is cancelled. With `wait=False` it returns a `Task` at once. Poses are 4×4 arrays in W.
    """

    def __init__(self, namespace: str = "", timeout: float = 600.0, startup: float = 120.0) -> None:
        self._timeout, self._tasks = timeout, list[Task]()
        self._connection = connection = Connection(namespace)
        try:
            services = []
            for name, kind in ACTIONS.items():
                parts = {"send_goal": kind.Impl.SendGoalService, "get_result": kind.Impl.GetResultService}
                for part, service in (parts | {"cancel_goal": CancelGoal}).items():
                    services.append(connection.client(service, f"pick_place/{name}/_action/{part}"))
                topic = f"pick_place/{name}/_action/feedback"
                connection.node.create_subscription(kind.Impl.FeedbackMessage, topic, self._on_feedback, 10)
            connection.node.create_timer(1.0, self._watch)
            self._wait_for(services, startup)
        except BaseException:
            connection.close()
            raise
        atexit.register(self.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Cancel any goal that still runs, and leave ROS."""
        atexit.unregister(self.close)
        try:
            self.cancel()
        finally:
            self._connection.close()

    def cancel(self) -> None:
        """Cancel every goal of this client, and wait until the arm has stopped."""
        for task in self._tasks:
            task.cancel()

    def look(self, region: Obstacle | None = None) -> list[Thing]:
        """What the camera sees now, the least covered and highest first. It all enters the world.

        `region` is a box to look in. Raises `GoalFailed`, as `camera_unavailable`, if there is no view.
        """
        request = goal_message(FindObjects.Request, {"use_camera": True, "region": region})
        ask = functools.partial(self._call, FindObjects, "grasp_scorer/find_objects", request)
        reply = ask()
        deadline = time.monotonic() + _SETTLING  # only now, since the first view loads the solvers
        while not reply.success:
            if time.monotonic() > deadline:
                raise GoalFailed(Outcome.CAMERA_UNAVAILABLE, reply.message, holding=False)
            time.sleep(10 * POLL)
            reply = ask()
        things = map(Thing.of, reply.objects)
        return sorted(things, key=lambda each: (round(each.covered, 1), -each.X_WO[2, 3] - each.size[2] / 2))

    def move_to(self, target: Any = None, /, **fields: Any) -> Any:
        """To a posture's name, a pose of the grasp frame, or joint positions as a list or by name."""
        if target is not None:
            is_pose = np.shape(target) == (4, 4) or hasattr(target, "pose") or hasattr(target, "orientation")
            fields["named" if isinstance(target, str) else "X_WG" if is_pose else "joints"] = target
        return self._run("move_to", **fields)

    def pick(self, thing: Thing | Obstacle | str | None = None, /, **fields: Any) -> Any:
        """Pick up a thing from `look`, a body by its name, or a `shape` at `X_WO`, and keep holding it."""
        return self._run("pick", **_with_object(thing, fields))

    def place(self, X_WO: Any = None, **fields: Any) -> Any:
        """Put the held object at a pose; or on a `surface` or in a `region`, at a spot that is found."""
        return self._run("place", X_WO=X_WO, **fields)

    def pick_place(
        self, thing: Thing | Obstacle | str | None = None, X_WO_placed: Any = None, **fields: Any
    ) -> Any:
        """Pick and place as one goal, so that one grasp suits both ends."""
        return self._run("pick_place", X_WO_placed=X_WO_placed, **_with_object(thing, fields))

    def clear_bin(self, source: str | Obstacle = "", destination: str | Obstacle = "", **fields: Any) -> Any:
        """Move all that the camera sees from `source` to `destination`. Each is a bin's name, or a box."""
        fields["source" if isinstance(source, str) else "region"] = source
        fields["destination" if isinstance(destination, str) else "place_region"] = destination
        return self._run("clear_bin", **fields)

    def open_hand(self, **fields: Any) -> Any:
        """Open the hand where it is. Over a drop, that needs `allow_drop`."""
        return self._run("open_hand", **fields)

    def close_hand(self, **fields: Any) -> Any:
        """Grip what is between the fingers, or under the cup."""
        return self._run("close_hand", **fields)

    def add(self, *obstacles: Obstacle | Thing) -> list[str]:
        """Put bodies in the world, each in place of any of its name. Returns the names of all bodies."""
        return self._update(add=obstacles)

    def remove(self, *names: str) -> list[str]:
        """Take bodies out of the world. Raises `InputError` for an unknown name. Returns those left."""
        return self._update(remove=names)

    def clear_world(self) -> list[str]:
        """Remove every obstacle, those of the scene too."""
        return self._update(clear=True)

    def _run(self, name: str, /, wait: bool = True, timeout: float | None = None, **fields: Any) -> Any:
        goal = goal_message(ACTIONS[name].Goal, fields)
        task = Task(self._open(), name, ACTIONS[name], goal, timeout or self._timeout)
        try:
            task.start()
            self._tasks = [*(each for each in self._tasks if not each.done()), task]
        except KeyboardInterrupt:
            task.cancel()
            raise
        return task.result() if wait else task

    def _update(self, **fields: Any) -> list[str]:
        reply = self._call(UpdateObstacles, "world/update", goal_message(UpdateObstacles.Request, fields))
        if not reply.success:
            raise InputError(reply.message)
        return list(reply.names)

    def _call(self, kind: Any, service: str, request: Any) -> Any:
        return self._open().call(kind, service, request, 3 * SILENCE, self._timeout)

    def _open(self) -> Connection:
        if not self._connection.is_open:
            raise NodeUnavailable("this client is closed, or ROS was shut down")
        return self._connection

    def _wait_for(self, services: list[Any], patience: float) -> None:
        deadline = time.monotonic() + patience
        while not all(service.service_is_ready() for service in services):
            if time.monotonic() > deadline:
                namespace = self._connection.node.get_namespace()
                raise NodeUnavailable(f"no pick_place node in the namespace {namespace} after {patience:g} s")
            time.sleep(5 * POLL)

    def _on_feedback(self, message: Any) -> None:
        for task in self._tasks:
            task.hear(message)

    def _watch(self) -> None:
        for task in self._tasks:
            if not task.done():
                task.watch()


def _with_object(thing: Thing | Obstacle | str | None, fields: dict[str, Any]) -> dict[str, Any]:
    name = fields.pop("body", "")
    if "shape" in fields:
        if "X_WO" not in fields:
            raise InputError("a shape needs its pose, X_WO")
        thing = Obstacle(name, fields.pop("shape"), fields.pop("X_WO"))
    known = {"center_of_mass": thing.center_of_mass} if isinstance(thing, Thing) else {}
    return {"object": thing or name, **known, **fields}
