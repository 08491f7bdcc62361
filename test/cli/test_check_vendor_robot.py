"""A vendor's xacro and MoveIt configuration, and descriptions that invite a wrong guess."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from grasp_planner.cli.main import main
from grasp_planner.documents.shipped import locate
from grasp_planner.errors import InputError
from grasp_planner.pick_place import MoveTo, PickPlanner
from grasp_planner.robot import Arm, CollisionModel, load_robot
from grasp_planner.robot.moveit.srdf import Srdf
from grasp_planner.world import World

FILES = Path(__file__).parents[1] / "robot" / "files"
CONFIG, XACRO = FILES / "acme/acme_moveit_config", FILES / "acme/Acme_Description/urdf/acme.urdf.xacro"
ALONG_X, ONE_JAW = ((FILES / name).read_text() for name in ("11_tool_along_x.urdf", "12_one_jaw.urdf"))


@pytest.fixture
def check(tmp_path, capsys):
    def check(description, *flags):
        if isinstance(description, str):
            (tmp_path / "arm.urdf").write_text(description)
            description = tmp_path / "arm.urdf"
        (tmp_path / "arm.yaml").unlink(missing_ok=True)
        status = main(["check-robot", *map(str, [description, *flags, "-o", tmp_path / "arm.yaml"])])
        return status, "".join(capsys.readouterr()), tmp_path / "arm.yaml"

    return check


@pytest.fixture(scope="module")
def preset(tmp_path_factory):
    path = tmp_path_factory.mktemp("acme") / "acme.yaml"
    assert main(["check-robot", str(CONFIG), "--gripper", "panda", "-o", str(path)]) == 0
    return path


def test_two_commands_lead_from_a_moveit_configuration_to_a_pick(preset, capsys):
    assert main(["simulate", "--robot", str(preset), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["outcome"] == "placed"


def test_the_preset_follows_moveits_controller_and_limits(preset):
    robot = load_robot(preset)
    assert robot.joints == ("j6", "j1", "j2", "j3", "j4", "j5")
    assert (robot.driver.output, robot.driver.command_topic) == (
        "trajectory",
        "arm_controller/joint_trajectory",
    )
    limits = PickPlanner(robot, robot.description()).arm.limits
    assert limits.velocity.tolist() == [2, 1.5, 2, 2, 2, 2]
    assert limits.acceleration.tolist() == [5, 3, 5, 5, 5, 5]
    assert limits.upper[:2] == pytest.approx([np.radians(170), 3])


def test_the_presets_own_limit_stands_over_moveits(preset, tmp_path):
    (tmp_path / "a.yaml").write_text(preset.read_text().replace("driver: {", "driver: {max_velocity: 0.5, "))
    assert load_robot(tmp_path / "a.yaml").driver.max_velocity == (0.5,)


def test_move_to_knows_the_srdfs_postures(preset):
    robot = load_robot(preset)
    planner = PickPlanner(robot, robot.description())
    for name, q in (("Look-Out", [0, 0.5, -1.2, 1.2, 0, 0.8]), ("arm/home", [0] * 6), ("home", robot.home)):
        last = planner.plan_goal(World(), robot.home + 0.05, MoveTo(named=name)).motions[-1].trajectory
        assert last.positions(last.duration) == pytest.approx(q, abs=1e-6)
    with pytest.raises(InputError, match="unknown posture 'shrug'"):
        planner.plan_goal(World(), robot.home, MoveTo(named="shrug"))


def test_the_srdfs_disabled_pairs_go_unchecked(preset):
    robot = load_robot(preset)
    planner, folded = PickPlanner(robot, robot.description()), np.array([0, 0, -1.5, 2.95, 0, -1.5])

    def overlapping(model):
        return {frozenset(model.pair_names(pair)) for pair in model.near(folded, 0.0, 0.0).pairs}

    assert overlapping(CollisionModel(planner.arm)) - overlapping(planner.collision) == {
        frozenset(["link2", "link4"])
    }


def test_an_srdf_may_disable_a_link_against_all_but_some(tmp_path):
    (tmp_path / "a.srdf").write_text(
        '<robot><disable_default_collisions link="b"/><enable_collisions link1="c" link2="b"/></robot>'
    )
    assert Srdf(tmp_path / "a.srdf", {}).allowed_pairs("abcd") == (("a", "b"), ("b", "d"))


def test_the_home_points_down_and_is_clear_of_collisions_and_singularities(preset):
    robot = load_robot(preset)
    planner = PickPlanner(robot, robot.description())
    assert planner.arm.tool_pose(robot.home)[:3, 2] == pytest.approx([0, 0, -1], abs=0.01)
    assert planner.collision.nearest(robot.home).distance > 0.01
    assert planner.arm.least_singular_value(robot.home) > 0.1 > planner.arm.least_singular_value(np.zeros(6))


def test_a_xacro_takes_its_arguments_and_finds_its_meshes(check):
    status, report, path = check(XACRO, "upper_arm:=0.3")
    arm = Arm(load_robot(path).description(), "base_link", "flange")
    assert (status, arm.tool_pose(np.zeros(6))[0, 3]) == (0, pytest.approx(0.75))
    assert "collision checking is off" not in report


def test_a_package_elsewhere_is_asked_for(check, tmp_path):
    config = shutil.copytree(CONFIG, tmp_path / "config_alone")
    status, report, _ = check(config)
    assert status == 2 and "'acme_description', which was not found" in report
    assert check(config, "--package-dir", FILES / "acme")[0] == 0


MACRO = '<robot xmlns:xacro="http://www.ros.org/wiki/xacro">{}</robot>'


@pytest.mark.parametrize(
    ("description", "flags", "message"),
    [
        (XACRO, [], "give it as upper_arm:=VALUE"),
        (XACRO, ["upper_arm=0.3"], "as NAME:=VALUE"),
        (MACRO.format('<xacro:include filename="$(find absent)/a"/>'), [], "package 'absent' was not found"),
        (MACRO.format('<xacro:macro name="m"><xacro:m/></xacro:macro><xacro:m/>'), [], "recursion"),
        (CONFIG, ["--group", "amr"], "did you mean 'arm'"),
        (ALONG_X, ["--joint-limits", CONFIG / "config/joint_limits.yaml"], "none of the arm's joints"),
        (ALONG_X, ["--srdf", CONFIG / "config/acme.srdf"], "unknown link 'flange'"),
    ],
    ids=["no argument", "bad argument", "no package", "endless macro", "group", "other limits", "other SRDF"],
)
def test_what_cannot_be_used_is_named(check, description, flags, message):
    status, report, path = check(description, *flags)
    assert (status, path.exists()) == (2, False)
    assert message in report


def test_the_gripper_points_along_the_wrist(check):
    assert load_robot(check(ALONG_X, "--gripper", "panda")[2]).X_FG[:3, 2] == pytest.approx(
        [1, 0, 0], abs=1e-6
    )


def test_a_tool_axis_that_cannot_be_told_is_asked_for(check):
    pitching = ALONG_X.replace('0.08 0 0" rpy="0 0 0"/><axis xyz="1 0 0"', '0.08 0 0"/><axis xyz="0 0 1"')
    status, report, path = check(pitching, "--gripper", "panda")
    assert status == 1 and "give it with --tool-axis" in report
    with pytest.raises(InputError, match="FILL_IN"):
        load_robot(path)
    path = check(pitching, "--gripper", "panda", "--tool-axis=-y")[2]
    assert load_robot(path).X_FG[:3, 2] == pytest.approx([0, -1, 0], abs=1e-6)


@pytest.mark.parametrize("urdf", [ONE_JAW, ONE_JAW.replace('"gripper"', '"j6"').replace('"jaw"', '"l6"')])
def test_a_jaw_is_no_joint_of_the_arm(check, urdf):
    assert load_robot(check(urdf)[2]).joints[-1] == "wrist_roll"


def test_a_last_joint_that_carries_the_tool_is_kept(check):
    urdf = ONE_JAW.replace('"hand"/><child link="gripper_frame"', '"jaw"/><child link="gripper_frame"')
    assert load_robot(check(urdf.replace('"gripper"', '"j6"').replace('"jaw"', '"l6"'))[2]).joints[-1] == "j6"


def test_a_gripper_that_the_description_has_keeps_its_mount_and_its_joint(check):
    panda = load_robot("panda")
    robot = load_robot(check(panda.description().replace("panda_", "left_"), "--gripper", "panda")[2])
    assert robot.gripper.joint == "left_finger_joint1"
    assert pytest.approx(panda.X_FG, abs=1e-6) == robot.X_FG


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("[0.04, 0.08, 0]", "[0.04, 0.1, 0]", "80 mm apart along y, and 'stroke' says 100 mm"),
        ("[0, 0, 0.1034]", "[0, 0, 0.12]", "its fingers end at z = -7 mm"),
        ("[0, 0, 0.1034]}", "[0, 0, 0.1034], rpy: [0, 0, 1.57]}", "apart along y"),
        ("-0.1045, -0.13]", "-0.08, -0.13]", "'panda_hand' is 24 mm outside its 'boxes'"),
    ],
)
def test_a_gripper_file_that_disagrees_with_its_model_is_noticed(check, tmp_path, old, new, fault):
    (tmp_path / "hand.yaml").write_text(locate("gripper", "panda").read_text().replace(old, new))
    status, report, _ = check(ALONG_X, "--gripper", tmp_path / "hand.yaml")
    assert status == 1 and fault in report


def test_moveits_files_may_repeat_a_key_and_the_last_value_counts(check, tmp_path):
    config = shutil.copytree(CONFIG, tmp_path / "acme_moveit_config")
    for name, more in {
        ".setup_assistant": "  control_xacro: {command: [position]}\n" * 2,
        "config/moveit_controllers.yaml": "trajectory_execution: {}\n" * 2,
        "config/joint_limits.yaml": "joint_limits: {j1: {has_velocity_limits: true, max_velocity: 0.7}}\n",
    }.items():
        (config / name).write_text((config / name).read_text() + more)
    status, _, path = check(config, "--package-dir", FILES / "acme")
    assert (status, load_robot(path).driver.max_velocity[1]) == (0, 0.7)


@pytest.mark.parametrize("name", ["arm.xacro", "arm.urdf"])
def test_expressions_are_expanded_without_any_xacro_tag(check, tmp_path, name):
    (tmp_path / name).write_text(re.sub(r'upper="[^"]*"', 'upper="${pi / 2}"', ALONG_X))
    status, _, path = check(tmp_path / name)
    assert (status, Arm(load_robot(path).description()).limits.upper[0]) == (0, pytest.approx(np.pi / 2))


def test_a_plain_urdf_may_have_an_expression_in_a_plug_in(check):
    assert check(ALONG_X.replace("</robot>", '<gazebo><plugin name="${unset}"/></gazebo></robot>'))[0] == 0
