from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from support.arms import LIMIT, MIXED_URDF, planar_urdf, serial_urdf

from grasp_planner.errors import InputError
from grasp_planner.robot import Arm, CollisionModel
from grasp_planner.robot.urdf.text import clean_urdf, resolve_mesh

PLANAR = planar_urdf()


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + PLANAR,
        '\n  <?xml version="1.0" encoding="UTF-16"?>\r\n' + PLANAR.replace("><", ">\r\n<"),
        PLANAR.replace("<limit ", '<limit drake:acceleration="2" '),
        PLANAR.replace("</robot>", '<vendor:extra><link name="l0"/></vendor:extra></robot>'),
        PLANAR.replace("<robot ", '<robot xmlns="http://www.ros.org" '),
        PLANAR.replace("</robot>", '<transmission><joint name="j1"/></transmission></robot>'),
        PLANAR.replace("1.0 0 0", " 10e-1\t0  0 ").replace("0 0 1", "0 0 5"),
    ],
)
def test_untidy_text_gives_the_same_arm(text):
    np.testing.assert_allclose(Arm(text).tool_pose([0.3, 0.4]), Arm(PLANAR).tool_pose([0.3, 0.4]))
    assert len(ElementTree.fromstring(clean_urdf(text)).findall("link")) == 4


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not valid XML"),
        ("<sdf/>", "starts with <sdf>"),
        ("<robot/>", "one root link"),
        ("<robot><xacro:include/></robot>", "run it through xacro"),
        ('<!DOCTYPE r [<!ENTITY a "b">]><robot/>', "entity 'a'"),
        (serial_urdf(*[("revolute", "0 0 1", "0 0 1", LIMIT)] * 700), "limit of 300 moving joints"),
        (serial_urdf(*[("revolute", "0 0 1", "0 0 1", LIMIT)] * 101), "101 joints .* limit of 100"),
        ("<robot>" + "<a>" * 10_000, "deeper than the limit"),
        (" " * 2**24, "larger than the limit"),
        (PLANAR.replace("1.0 0 0", "1,5 0 0"), "joint 'j2'.*decimal comma"),
        (PLANAR.replace("0 0 1", "0 0 0"), "joint 'j1'.*axis must not be zero"),
        (PLANAR.replace('parent link="l1"', 'parent link="l_1"'), "did you mean 'l1'"),
        (PLANAR.replace('parent link="l0"', 'parent link="l2"'), "loop"),
        (PLANAR.replace('"j2"', '"j1"'), "a name of its own"),
        (PLANAR.replace("revolute", "floating", 1), "'j1' is floating"),
        (serial_urdf(("revolute", "0 0 0", "0 0 1", LIMIT + '<mimic joint="gone"/>')), "mimics 'gone'"),
    ],
    ids=lambda value: value[:30],
)
def test_a_broken_description_is_refused_with_its_cause(text, message):
    with pytest.raises(InputError, match=message):
        Arm(text)


@pytest.mark.parametrize(
    ("soft", "expected"),
    [
        ('soft_lower_limit="-2" soft_upper_limit="4"', (-2, 3)),
        ('soft_upper_limit="1"', (-3, 1)),
        ('soft_lower_limit="0" soft_upper_limit="0"', (-3, 3)),
    ],
)
def test_soft_limits_tighten_the_hard_ones(soft, expected):
    joint = ("revolute", "0 0 0", "0 0 1", f'{LIMIT}<safety_controller k_velocity="2" {soft}/>')
    limits = Arm(serial_urdf(joint)).limits
    assert (limits.lower[0], limits.upper[0]) == expected


@given(st.integers(0, len(MIXED_URDF)), st.integers(0, 8), st.text('0-.e "<>/j14', max_size=4))
@example(0, 0, "  ")
def test_damaged_text_either_loads_or_raises_our_own_error(may_refuse, start, length, patch):
    damaged = MIXED_URDF[:start] + patch + MIXED_URDF[start + length :]
    with may_refuse(unless=damaged.strip() == MIXED_URDF.strip()):
        arm = Arm(damaged)
        assert np.isfinite(arm.jacobian(np.zeros(len(arm.joint_names)))).all()
        assert CollisionModel(arm).warnings


def test_meshes_are_found_by_package_file_address_and_path(tmp_path, monkeypatch):
    mesh = tmp_path / "share" / "kit" / "a b.stl"
    mesh.parent.mkdir(parents=True)
    mesh.touch()
    assert resolve_mesh("package://kit/a b.stl") is None
    assert resolve_mesh("package://kit/a b.stl", [mesh.parent]) == mesh
    assert resolve_mesh("package://kit/a b.stl", [tmp_path / "share"]) == mesh
    assert resolve_mesh(mesh.as_uri()) == resolve_mesh("a b.stl", [mesh.parent]) == mesh
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path))
    assert resolve_mesh("package://kit/a b.stl") == mesh
