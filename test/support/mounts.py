"""A UR5e on a rail, on a lift, on a wall, on a slope or under a ceiling, as a user's own preset and URDF."""

import xml.etree.ElementTree as ET

import numpy as np
import yaml

from grasp_planner import spatial
from grasp_planner.robot import load_robot
from grasp_planner.robot.urdf.description import add_joint, read_robot
from grasp_planner.robot.urdf.tree import LinkTree

SLIDES = {"rail": ("0 1 0", -0.6, 0.9, 0.25), "lift": ("0 0 1", -0.1, 0.5, 0.08)}  # axis, range and speed
FIXED = {
    "wall": (
        spatial.pose([-0.1, 0, 0.6], spatial.rotation_from_rpy([0, np.pi / 2, 0])),
        [-0.65, -2.089, 1.913, 0.176, 0.921, 0],
    ),
    "slope": (
        spatial.pose([-0.1, 0, 0.25], spatial.rotation_from_rpy([0, 0.5, 0])),
        [-0.3, -2.07, 1.57, -1.55, -1.43, 0],
    ),
    "ceiling": (
        spatial.pose([0.1, 0, 1.0], spatial.rotation_from_rpy([np.pi, 0, 0])),
        [0.3, -1.9, 1.6, 1.87, 1.57, 0],
    ),
}


def mounted(folder, mount, output="velocity"):
    """The path of its preset."""
    ur5e = load_robot("ur5e")
    urdf, joints, home = read_robot(ur5e.model), list(ur5e.joints), ur5e.home.tolist()
    root, driver = LinkTree(ET.tostring(urdf, encoding="unicode")).root, {"output": output}
    ET.SubElement(urdf, "link", name="floor")
    if mount in FIXED:
        X_WB, home = FIXED[mount]
        add_joint(urdf, "mount", "fixed", "floor", root, X_WB)
    else:
        axis, lower, upper, speed = SLIDES[mount]
        inertial = ET.SubElement(ET.SubElement(urdf, "link", name="carriage"), "inertial")
        ET.SubElement(inertial, "mass", value="10")
        ET.SubElement(inertial, "inertia", ixx="0.1", iyy="0.1", izz="0.1", ixy="0", ixz="0", iyz="0")
        slide = add_joint(urdf, "slide", "prismatic", "floor", "carriage", spatial.pose([-0.1, 0, 0.12]))
        ET.SubElement(slide, "axis", xyz=axis)
        ET.SubElement(slide, "limit", lower=str(lower), upper=str(upper), velocity=str(speed), effort="4000")
        add_joint(urdf, "mount", "fixed", "carriage", root, np.eye(4))
        topic = "slide_controller/" + ("joint_trajectory" if output == "trajectory" else "commands")
        joints, home = ["slide", *joints], [0.0, *home]
        driver |= {"axis_controllers": [f"{topic} slide"], "max_acceleration": [0.5] + [5] * 6}
    (folder / f"{mount}.urdf").write_text(ET.tostring(urdf, encoding="unicode"))
    preset = {
        "joints": joints,
        "base_frame": "floor",
        "flange_frame": "tool0",
        "home": home,
        "driver": driver,
    }
    preset |= {
        "gripper": {"name": "robotiq_2f85", "position": [0, 0, 0.011]},
        "model": {"urdf": f"{mount}.urdf"},
    }
    (path := folder / f"{mount}.yaml").write_text(yaml.safe_dump(preset))
    return path
