"""The ways to an arm's controllers, and which of them to take."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from grasp_planner import values
from grasp_planner.documents.shipped import check_ros_name
from grasp_planner.errors import InputError, brief, unknown_name

USUAL_TOPICS = {
    "velocity": "forward_velocity_controller/commands",
    "position": "forward_position_controller/commands",
    "trajectory": "joint_trajectory_controller/joint_trajectory",
}
ACTIVE = "active"  # as the controller manager says it


class ControllerRoute(NamedTuple):
    output: str
    topic: str

    @classmethod
    def parse(cls, text: str) -> "ControllerRoute":
        if len(words := text.split()) != 2:
            raise InputError(f"expected an output and a topic, as 'output topic', got {brief(text)}")
        return cls(values.as_choice(words[0], USUAL_TOPICS, "output"), check_ros_name(words[1]))

    def __str__(self) -> str:
        return f"{self.output} {self.topic}"

    @property
    def controller(self) -> str:
        """Its name in ros2_control, where a controller's topics are under its name."""
        return self.topic.rpartition("/")[0].rpartition("/")[2]

    @property
    def action(self) -> str:
        """Where a trajectory controller takes whole trajectories, or "" if this is none."""
        prefix, _, name = self.topic.rpartition("/")
        is_standard = self.output == "trajectory" and prefix and name == "joint_trajectory"
        return f"{prefix}/follow_joint_trajectory" if is_standard else ""


def choose_route(
    routes: Sequence[ControllerRoute], states: Mapping[str, str], heard: Collection[ControllerRoute]
) -> ControllerRoute:
    """The first whose controller is active, else the first on which something listens, else the first.

    `states` are the controller manager's, by name. An inactive controller listens too, so they come first.
    """
    return min(routes, key=lambda route: (states.get(route.controller) != ACTIVE, route not in heard))


class AxisController(NamedTuple):
    """A second controller of one chain, as of a rail or a lift. It takes the arm's form of command."""

    topic: str
    joints: tuple[str, ...]

    @classmethod
    def parse(cls, text: str) -> "AxisController":
        if len(words := text.split()) < 2:
            raise InputError(f"expected a topic and its joints, as 'topic joint', got {brief(text)}")
        return cls(check_ros_name(words[0]), tuple(words[1:]))


def split_joints(joints: Sequence[str], axes: Sequence[AxisController]) -> list[list[int]]:
    """The indices of the arm's own controller's joints, and then of each of `axes`. Raises `InputError`."""
    taken = [name for each in axes for name in each.joints]
    for name in taken:
        if name not in joints:
            raise unknown_name("joint", name, joints)
    if len(set(taken)) < len(taken) or len(taken) == len(joints):
        raise InputError("axis_controllers: each joint has one controller, and the arm's needs one joint")
    own = [name for name in joints if name not in taken]
    return [[joints.index(name) for name in names] for names in (own, *(each.joints for each in axes))]
