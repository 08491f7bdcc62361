import re
from pathlib import Path

import pytest

from grasp_planner.cli.main import main
from grasp_planner.errors import InputError
from grasp_planner.robot import Arm, load_robot
from grasp_planner.sim import Scene, Simulator

EXAMPLE = (Path(__file__).parents[2] / "examples" / "four_joint_arm.urdf").read_text()


def check(folder, urdf, *flags):
    (folder / "arm.urdf").write_text(urdf)
    return main(["check-robot", str(folder / "arm.urdf"), "-o", str(folder / "arm.yaml"), *flags])


def test_the_preset_that_it_writes_can_be_simulated(tmp_path, capsys):
    assert check(tmp_path, EXAMPLE, "--gripper", "robotiq_2f85") == 0
    assert "4 joints from base_link to tool0" in capsys.readouterr().out
    sim = Simulator(load_robot(tmp_path / "arm.yaml"), Scene())
    sim.command_position(sim.robot.home + 0.1)
    sim.step(1.0)
    assert sim.joint_state().position == pytest.approx(sim.robot.home + 0.1, abs=1e-3)


def test_missing_limits_are_named_and_must_be_filled_in(tmp_path, capsys):
    urdf = EXAMPLE.replace('velocity="3"', 'velocity="0"').replace('lower="0" upper="2.6"', "")
    assert check(tmp_path, urdf) == 1
    report, preset = capsys.readouterr().out, tmp_path / "arm.yaml"
    assert "velocity limit for wrist; set max_velocity" in report and "a range for elbow" in report
    with pytest.raises(InputError, match="FILL_IN"):
        load_robot(preset)
    preset.write_text(preset.read_text().replace("-1.0, FILL_IN", "-1.0, 0").replace("FILL_IN", "2.5"))
    limits = Arm(urdf, limits=load_robot(preset).driver).limits
    assert (limits.velocity[3], limits.lower[2], limits.upper[2]) == (2.5, 0, 2.5)


@pytest.mark.parametrize(("name", "flange"), [("panda", "panda_link8"), ("ur5e", "tool0")])
def test_the_flange_is_found_behind_a_gripper(tmp_path, name, flange):
    robot = load_robot(name)
    assert check(tmp_path, robot.description()) == 0
    written = load_robot(tmp_path / "arm.yaml")
    assert (written.base_frame, written.flange_frame, written.joints) == (
        robot.base_frame,
        flange,
        robot.joints,
    )


def test_names_that_look_like_yaml_stay_names(tmp_path):
    check(tmp_path, EXAMPLE.replace('"waist"', '"a: [b] #c"').replace('"elbow"', '"null"'))
    assert load_robot(tmp_path / "arm.yaml").joints == ("a: [b] #c", "shoulder", "null", "wrist")


@pytest.mark.parametrize(
    ("urdf", "flags", "message"),
    [
        (EXAMPLE[:300], [], "not valid XML"),
        ('<robot name="r"><link name="a"/></robot>', [], "no joint moves"),
        (EXAMPLE, ["--flange-frame", "tool"], "did you mean 'tool0'"),
    ],
    ids=["cut short", "no joints", "unknown link"],
)
def test_bad_input_gets_a_message_and_no_preset(tmp_path, capsys, urdf, flags, message):
    assert check(tmp_path, urdf, *flags) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "arm.yaml").exists()


def test_an_existing_preset_is_left_alone(tmp_path):
    (tmp_path / "arm.yaml").write_text("mine")
    assert check(tmp_path, EXAMPLE) == 2
    assert (tmp_path / "arm.yaml").read_text() == "mine"


def test_real_descriptions_give_presets_that_load(real_data, tmp_path):
    for urdf in sorted((real_data / "urdf").glob("*.urdf")):
        preset = tmp_path / f"{urdf.stem}.yaml"
        # The meshes are not there.
        assert main(["check-robot", str(urdf), "-o", str(preset)]) == (
            "puma" in urdf.name
            or "<mesh" in re.sub(r"(?s)<visual.*?</visual>|<!--.*?-->", "", urdf.read_text())
        )
        preset.write_text(preset.read_text().replace("FILL_IN", "1"))
        robot = load_robot(preset)
        Arm(urdf.read_text(), robot.base_frame, robot.flange_frame, robot.joints, limits=robot.driver)
        assert len(robot.joints) in (4, 6, 7)
