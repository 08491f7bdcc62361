"""What each real arm's driver shows to ROS, written apart from the presets that are tested against it."""

from dataclasses import dataclass, replace
from math import pi


@dataclass(frozen=True)
class RealGripper:
    action: str
    joint: str
    widths: tuple  # m, from closed to open
    positions: tuple  # of the joint, at those
    states_topic: str = "joint_states"
    rate: float = 100.0  # Hz, of its states
    top_effort: float = 235.0
    stall_timeout: float = 0.05  # s
    ignores_force: bool = False

    opening = property(lambda self: self.widths[-1])
    open = property(lambda self: self.positions[-1])


@dataclass(frozen=True)
class RealArm:
    controllers: dict  # name: what it takes. The first is the driver's default.
    base: str
    flange: tuple  # its name, and its pose in the last link
    joints: dict  # name: its pose in the link before, axis, range (None: continuous), speed
    max_acceleration: float
    gripper: RealGripper
    states_topic: str = "joint_states"
    lag: float = 0.0  # s

    def topic(self, controller):
        is_trajectory = self.controllers[controller] == "trajectory"
        return controller + ("/joint_trajectory" if is_trajectory else "/commands")

    def urdf(self):
        parts, parent = [f'<link name="{self.base}"/>'], self.base
        for name, (origin, axis, reach, speed) in self.joints.items():
            limits = f'lower="{reach[0]}" upper="{reach[1]}"' if reach else ""
            inside = f'<axis xyz="{axis}"/><limit {limits} velocity="{speed}" effort="100"/>'
            parts.append(
                _joint(name, "revolute" if reach else "continuous", parent, f"{name}_link", origin, inside)
            )
            parent = f"{name}_link"
        parts.append(_joint("flange_joint", "fixed", parent, *self.flange))
        return f'<robot name="arm">{"".join(parts)}</robot>'


def _joint(name, kind, parent, child, origin, inside=""):
    x, y, z, roll, pitch, yaw = (*origin, 0, 0, 0)[:6]
    return (
        f'<link name="{child}"/><joint name="{name}" type="{kind}"><parent link="{parent}"/>'
        f'<child link="{child}"/><origin xyz="{x} {y} {z}" rpy="{roll} {pitch} {yaw}"/>{inside}</joint>'
    )


Y, Z, TURNS = "0 1 0", "0 0 1", (-2 * pi, 2 * pi)
ROBOTIQ = RealGripper(
    "robotiq_gripper_controller/gripper_cmd",
    "robotiq_85_left_knuckle_joint",
    (0, 0.05, 0.085),
    (0.7929, 0.352, 0),
)
ON_KORTEX = replace(ROBOTIQ, positions=(0.81, 0.36, 0), top_effort=100, stall_timeout=1.0, ignores_force=True)
FRANKA_HAND = RealGripper(
    "franka_gripper/gripper_action",
    "fr3_finger_joint1",
    (0, 0.08),
    (0, 0.04),
    "franka_gripper/joint_states",
    15,
)

REAL_ARMS = {
    "ur5e": RealArm(
        {"scaled_joint_trajectory_controller": "trajectory", "forward_velocity_controller": "velocity"},
        "base_link",
        ("tool0", (0, 0, 0)),
        {
            "shoulder_pan_joint": ((0, 0, 0.1625, 0, 0, pi), Z, TURNS, pi),
            "shoulder_lift_joint": ((0, 0, 0, pi / 2), Z, TURNS, pi),
            "elbow_joint": ((-0.425, 0, 0), Z, (-pi, pi), pi),
            "wrist_1_joint": ((-0.3922, 0, 0.1333), Z, TURNS, pi),
            "wrist_2_joint": ((0, -0.0997, 0, pi / 2), Z, TURNS, pi),
            "wrist_3_joint": ((0, 0.0996, 0, -pi / 2), Z, TURNS, pi),
        },
        5.3,  # MoveIt's 5, and what a spline through its samples adds
        ROBOTIQ,
    ),
    "fr3": RealArm(
        {"fr3_arm_controller": "trajectory"},
        "fr3_link0",
        ("fr3_link8", (0, 0, 0.107)),
        {
            "fr3_joint1": ((0, 0, 0.333), Z, (-2.74, 2.74), 2.62),
            "fr3_joint2": ((0, 0, 0, -pi / 2), Z, (-1.78, 1.78), 2.62),
            "fr3_joint3": ((0, -0.316, 0, pi / 2), Z, (-2.9, 2.9), 2.62),
            "fr3_joint4": ((0.0825, 0, 0, pi / 2), Z, (-3.04, -0.15), 2.62),
            "fr3_joint5": ((-0.0825, 0.384, 0, -pi / 2), Z, (-2.8, 2.8), 5.26),
            "fr3_joint6": ((0, 0, 0, pi / 2), Z, (0.54, 4.51), 4.18),
            "fr3_joint7": ((0.088, 0, 0, pi / 2), Z, (-3.01, 3.01), 5.26),
        },
        10.0,
        FRANKA_HAND,
        states_topic="franka/joint_states",
    ),
    "gen3": RealArm(
        {"joint_trajectory_controller": "trajectory"},
        "base_link",
        ("end_effector_link", (0, 0, -0.0615, pi)),
        {
            "joint_1": ((0, 0, 0.1564, pi), Z, None, 1.39),
            "joint_2": ((0, 0.0054, -0.1284, pi / 2), Z, (-2.24, 2.24), 1.39),
            "joint_3": ((0, -0.2104, -0.0064, -pi / 2), Z, None, 1.39),
            "joint_4": ((0, 0.0064, -0.2104, pi / 2), Z, (-2.57, 2.57), 1.39),
            "joint_5": ((0, -0.2084, -0.0064, -pi / 2), Z, None, 1.22),
            "joint_6": ((0, 0, -0.1059, pi / 2), Z, (-2.09, 2.09), 1.22),
            "joint_7": ((0, -0.1059, 0, -pi / 2), Z, None, 1.22),
        },
        8.6,
        ON_KORTEX,
    ),
    "iiwa": RealArm(
        {"joint_trajectory_controller": "trajectory", "forward_position_controller": "position"},
        "lbr_link_0",
        ("lbr_link_ee", (0, 0, 0.126)),
        {
            "lbr_A1": ((0, 0, 0), Z, (-2.96, 2.96), 1.48),
            "lbr_A2": ((0, 0, 0.36), Y, (-2.09, 2.09), 1.48),
            "lbr_A3": ((0, 0, 0), Z, (-2.96, 2.96), 1.74),
            "lbr_A4": ((0, 0, 0.42), "0 -1 0", (-2.09, 2.09), 1.3),
            "lbr_A5": ((0, 0, 0), Z, (-2.96, 2.96), 2.26),
            "lbr_A6": ((0, 0, 0.4), Y, (-2.09, 2.09), 2.35),
            "lbr_A7": ((0, 0, 0), Z, (-3.05, 3.05), 2.35),
        },
        10.0,
        ROBOTIQ,
        lag=0.04,
    ),
}
