"""Presets and grippers against the models that they describe, read by Pinocchio and trimesh."""

import xml.etree.ElementTree as ET

import numpy as np
import pinocchio as pin
import pytest
import trimesh

from grasp_planner import spatial
from grasp_planner.documents.shipped import locate
from grasp_planner.errors import InputError, MissingExtraError
from grasp_planner.robot import Arm, load_gripper, load_robot
from grasp_planner.robot.urdf.text import resolve_mesh
from grasp_planner.robot.urdf.tree import LinkTree, read_origin


def gripper_points(robot, width):
    """Points on each gripper link's collision geometry, in the grasp frame."""
    urdf = robot.description()
    tree, model = LinkTree(urdf), pin.buildModelFromXML(urdf)
    q, data = pin.neutral(model), model.createData()
    for joint in tree.joints.values():
        if joint.leader == robot.gripper.joint:
            position = joint.multiplier * robot.gripper.joint_position(width) + joint.offset
            q[model.joints[model.getJointId(joint.name)].idx_q] = position
    pin.framesForwardKinematics(model, data, q)
    X_WL = {link: data.oMf[model.getFrameId(link, pin.BODY)].homogeneous for link in tree.links}
    points, rng = {}, np.random.default_rng(0)
    for link in (link for link in tree.links if is_below(tree, link, robot.flange_frame)):
        for collision in tree.links[link].findall("collision"):
            form = collision.find("geometry")[0]
            if form.tag == "box":
                mesh = trimesh.creation.box(np.array(form.get("size").split(), float))
            else:
                mesh = trimesh.load_mesh(resolve_mesh(form.get("filename")), skip_materials=True).convex_hull
                mesh.apply_scale(np.array(form.get("scale", "1 1 1").split(), float))
            local = np.vstack([mesh.vertices, trimesh.sample.sample_surface(mesh, 300, seed=rng)[0]])
            X_GC = spatial.invert(X_WL["grasp_frame"]) @ X_WL[link] @ read_origin(collision)
            points[link] = np.vstack([*points.get(link, []), spatial.transform_points(X_GC, local)])
    return points


def is_below(tree, link, ancestor):
    joint = tree.joint_above.get(link)
    return joint is not None and (joint.parent == ancestor or is_below(tree, joint.parent, ancestor))


@pytest.mark.parametrize("name", ["panda", "ur5e"])
@pytest.mark.parametrize("share", [0, 0.3, 0.7, 1])
def test_the_boxes_enclose_the_model_and_the_pads_are_where_the_stroke_says(name, share):
    robot = load_robot(name)
    gripper = robot.gripper
    width = share * gripper.max_opening
    points = gripper_points(robot, width)

    everything, boxes = np.vstack(list(points.values()))[:, None], gripper.boxes(width)
    outside = np.maximum(boxes[:, 0] - everything, everything - boxes[:, 1]).max(axis=2).min(axis=1)
    assert outside.max() < 0.0002
    for pad in gripper.model.pads:
        on_pad = points[gripper.model.prefix + pad]
        assert np.abs(on_pad[:, 1]).min() == pytest.approx(width / 2, abs=1e-4)
        tip = gripper.pad_advance(width) + gripper.pad_size[1] / 2
        assert on_pad[:, 2].max() == pytest.approx(tip, abs=6e-4)


@pytest.mark.parametrize("name", ["panda", "robotiq_2f85"])
def test_width_undoes_joint_position_and_stays_within_the_stroke(name):
    gripper = load_gripper(name)
    for width in np.linspace(0, gripper.max_opening, 11):
        assert gripper.width(gripper.joint_position(width)) == pytest.approx(width)
    assert {gripper.width(-9), gripper.width(9)} == {0, gripper.max_opening}


def test_joint_positions_are_in_the_real_drivers_units():
    assert load_gripper("panda").joint_position(0.06) == pytest.approx(0.03)
    assert [load_gripper("robotiq_2f85").joint_position(width) for width in (0.085, 0)] == [0, 0.7929]


REAL_MODELS = {
    "fr3": ("franka_fr3.urdf", {}),
    "gen3": ("kinova_gen3_2f85.urdf", {"gen3_": ""}),
    "iiwa": (
        "kuka_iiwa14_drake.urdf",
        {"iiwa_joint_": "lbr_A", "iiwa_link_ee_kuka": "lbr_link_7_flange", "iiwa_": "lbr_"},
    ),
}


def assert_home_looks_down_ahead(robot, arm):
    X_BG = arm.tool_pose(robot.home)
    assert (arm.limits.lower < robot.home).all() and (robot.home < arm.limits.upper).all()
    assert X_BG[2, 2] < -0.999 and X_BG[0, 3] > 0.25 and X_BG[2, 3] > 0.25
    assert arm.least_singular_value(robot.home) > 0.1


@pytest.mark.parametrize("name", ["panda", "ur5e"])
def test_at_home_a_simulated_arm_looks_down_at_the_table(name):
    robot = load_robot(name)
    arm = Arm(robot.description(), robot.base_frame, robot.flange_frame, robot.joints, robot.X_FG)
    assert_home_looks_down_ahead(robot, arm)
    assert arm.frame_pose("grasp_frame", robot.home) == pytest.approx(arm.tool_pose(robot.home))


@pytest.mark.parametrize("name", REAL_MODELS)
def test_at_home_a_real_arm_looks_down_at_the_table(name, real_data):
    robot, (file, renames) = load_robot(name), REAL_MODELS[name]
    urdf = (real_data / "urdf" / file).read_text()
    for old, new in renames.items():
        urdf = urdf.replace(old, new)
    flange = "lbr_link_7" if name == "iiwa" else robot.flange_frame  # this model's link_ee points along x
    assert_home_looks_down_ahead(robot, Arm(urdf, robot.base_frame, flange, robot.joints, robot.X_FG))


def edited(tmp_path, name, old, new):
    text = locate("robot", name).read_text()
    assert old in text
    (tmp_path / "robot.yaml").write_text(text.replace(old, new))
    return load_robot(tmp_path / "robot.yaml")


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [("ur5e", "robotiq_2f85", "panda"), ("panda", "name: panda", "name: robotiq_2f85")],
)
def test_either_gripper_fits_either_arm(tmp_path, name, old, new):
    robot = edited(tmp_path, name, old, new)
    leaders = {
        joint.leader for joint in LinkTree(robot.description()).joints.values() if joint.kind != "fixed"
    }
    assert leaders == {*robot.joints, robot.gripper.joint}


def test_a_name_with_markup_stays_text_in_the_description(tmp_path):
    name = '<a b="c">&'
    robot = edited(tmp_path, "panda", "name: panda", f"name: panda, joint: '{name}'")
    assert name in [joint.get("name") for joint in ET.fromstring(robot.description()).findall("joint")]


def test_a_missing_model_names_the_install_command(tmp_path):
    with pytest.raises(MissingExtraError, match=r"not-installed.*\[sim\]"):
        edited(tmp_path, "ur5e", "distribution: airo-models", "distribution: not-installed").description()


def test_a_preset_without_a_model_says_that_it_cannot_be_simulated():
    with pytest.raises(InputError, match="'fr3' cannot be simulated"):
        load_robot("fr3").description()


def test_kortex_gives_the_same_widths_on_its_own_stroke_and_has_one_force():
    plain, kortex = load_gripper("robotiq_2f85"), load_robot("gen3").gripper
    assert (
        kortex.width(0.81 / 2) == pytest.approx(plain.width(0.7929 / 2)) and kortex.joint_position(0) == 0.81
    )
    assert (kortex.min_force, kortex.max_force, kortex.effort(50)) == (235, 235, 100)
