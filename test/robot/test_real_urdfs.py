"""Fifteen makers' own descriptions, with their missing limits, mimic joints and unfindable meshes."""

import numpy as np
import pytest
from support.arms import numerical_jacobian
from support.servo_rig import Rig, distance_from_line

from grasp_planner.errors import InputError
from grasp_planner.motion import Servo
from grasp_planner.robot import Arm, CollisionModel, LimitOptions

TOOLS = {
    "abb_irb2400": "tool0",
    "fanuc_m900ib700": "tool0",
    "franka_dual_panda": "panda_2_hand",
    "franka_fr3": "fr3_link8",
    "kinova_gen3_2f85": "gen3_end_effector_link",
    "kinova_jaco_j2n6s300": "j2n6s300_end_effector",
    "kuka_iiwa14_drake": "iiwa_link_ee",
    "kuka_kr16": "tool0",
    "rethink_baxter": "left_hand",
    "robotis_open_manipulator": "end_effector_link",
    "schunk_lwa4p": "arm_6_link",
    "staubli_tx2_60": "tool0",
    "unimation_puma560": "link7",
    "ur10e": "tool0",
    "yaskawa_sia10d": "link_t",
}


@pytest.mark.parametrize("name", TOOLS)
def test_it_tracks_a_line_once_what_its_refusal_asks_for_is_set(real_data, name):
    urdf, limits, options = (real_data / "urdf" / f"{name}.urdf").read_text(), {}, {}
    if name == "unimation_puma560":
        with pytest.raises(InputError, match=r"j1.*set max_velocity"):
            Arm(urdf, tool_frame=TOOLS[name])
        limits = {"max_velocity": 1.0}
    arm = Arm(urdf, tool_frame=TOOLS[name], limits=LimitOptions(**limits))
    if name == "robotis_open_manipulator":
        with pytest.raises(InputError, match="set axes"):
            Servo(arm)
        options = {"axes": ("x", "y", "z")}

    meshed = [name for name, link in arm.tree.links.items() if link.find("collision//mesh") is not None]
    rng, collision = np.random.default_rng(0), CollisionModel(arm, allowed_pairs=[(n, "*") for n in meshed])
    starts = [arm.random_positions(rng) for _ in range(200)]
    for q in starts[:3]:
        np.testing.assert_allclose(arm.jacobian(q), numerical_jacobian(arm, q), atol=1e-6)
    roomy = [q for q in starts if np.minimum(q - arm.limits.lower, arm.limits.upper - q).min() > 0.2]
    start = max(
        (q for q in roomy if not collision.nearest(q, 0.008)),
        key=lambda q: arm.least_singular_value(q, range(len(options.get("axes", range(6))))),
    )
    rig, twist = Rig(arm, start, collision, rate=100, **options), np.array([0.02, -0.01, 0.02, 0, 0, 0])
    before = rig.tool[:3, 3]
    assert rig.twist(twist, 0.5).state == "tracking"
    assert distance_from_line(rig.points, before, twist) < 1e-4
    np.testing.assert_allclose(rig.tool[:3, 3] - before, 0.5 * twist[:3], atol=5e-4)
