"""`plan` on views of the kinds that mislead a planner. Each is judged against its true solids."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support.pcd import pcd_bytes
from support.views import BLOCK, TABLE, camera_at, depth_inside, depth_of, penetration, solid

from grasp_planner import spatial
from grasp_planner.cli.main import main
from grasp_planner.geometry import Box, load_surface
from grasp_planner.perception.lens import unproject
from grasp_planner.robot import load_robot

FOLDER = Path(__file__).with_name("views")
CRATE = solid((-0.2, 0.2), (0.07, 0.27), (0.02, 0.17))
POST = solid((-0.009, -0.001), (0.056, 0.064), (0, 0.11))
WALL = solid((0.12, 0.5), (-1, 1), (-1, 1))
MOVED = solid((0.03, 0.09), (0.02, 0.06), (0, 0.06))
VIEWS = {  # the camera's position and orientation, the object, and what else is there
    "01_crate_past_table_edge.pcd": ((-0.2, -0.1, 0.5), (0.8298, -0.5128, 0.1158, -0.1873), BLOCK, CRATE),
    "01_thin_post.pcd": ((-0.15, 0, 0.65), (0.7021, -0.7021, 0.0837, -0.0837), BLOCK, POST),
    "04_wall_behind.pcd": ((-0.45, 0, 0.33), (0.6031, -0.6031, 0.3691, -0.3691), BLOCK, WALL),
    "04_floor_in_view.pcd": ((-0.25, 0, 0.55), (0.6911, -0.6911, 0.1497, -0.1497), BLOCK),
    "06_meshed_depth_frame.ply": ((-0.25, 0, 0.45), (-0.1774, 0.1774, 0.6845, -0.6845), MOVED),
    "05_zeros_for_no_depth.pcd": (
        (-0.12, 0, 0.4),
        (1, 0, 0, -0.0012),
        solid((-0.08, 0.08), (-0.02, 0.02), (0, 0.05)),
    ),
}
ALONG_THE_VIEW = ("--approach-axis", 0, 0, 1, "--approach-angle", 0.5)


@pytest.fixture
def plan(capsys):
    def plan(file, *flags):
        status = main(["plan", str(file), "--json", *map(str, flags)])
        out, err = capsys.readouterr()
        return status, json.loads(out) if out else err

    return plan


def assert_true_grasps(grasps, X_WF, target, *others):
    assert grasps
    for grasp in grasps:
        X_WG = X_WF @ spatial.pose(grasp["position"], spatial.rotation_from_quaternion(grasp["orientation"]))
        assert (
            penetration(load_robot("panda").gripper, X_WG, grasp["opening"], [TABLE, target, *others]) < 0.003
        )
        pads = np.reshape(
            np.meshgrid(
                np.linspace(-0.009, 0.009, 10), np.linspace(-0.04, 0.04, 81), np.linspace(-0.009, 0.009, 10)
            ),
            (3, -1),
        ).T
        between = pads[depth_inside(spatial.transform_points(X_WG, pads), target) > 0]
        assert np.ptp(between[:, 1]) == pytest.approx(grasp["width"], abs=0.012)


@pytest.mark.parametrize("name", VIEWS)
def test_every_grasp_is_true(plan, name):
    position, orientation, *solids = VIEWS[name]
    status, reply = plan(FOLDER / name, "--mass", 0.2, *ALONG_THE_VIEW * name.startswith("05"))
    assert status == 0
    assert_true_grasps(
        reply["grasps"], spatial.pose(position, spatial.rotation_from_quaternion(orientation)), *solids
    )


@pytest.mark.parametrize("flags", [(), ("--any-object",), ("--mass", 0.01)])
@pytest.mark.parametrize("name", ["02_wide_box_one_view.pcd", "03_empty_table.pcd"])
def test_a_wide_box_and_a_bare_table_have_no_grasp(plan, name, flags):
    status, reply = plan(FOLDER / name, *flags)
    assert (status, reply["grasps"]) == (1, [])


def test_the_wide_box_is_not_tried_in_the_simulator(capsys):
    assert (
        main(["simulate", "--scene", str(FOLDER / "02_wide_box_scene.yaml"), "--from-depth", "--json"]) == 1
    )
    reply = json.loads(capsys.readouterr().out)
    assert (reply["outcome"], reply["attempts"]) == ("no_grasp", 0)


def test_zeros_for_no_depth_change_nothing(plan, tmp_path):
    (tmp_path / "a.pcd").write_bytes(
        pcd_bytes(load_surface(FOLDER / "05_zeros_for_no_depth.pcd").points, "binary")
    )
    with_zeros, without = (
        plan(f, *ALONG_THE_VIEW)[1] for f in (FOLDER / "05_zeros_for_no_depth.pcd", tmp_path / "a.pcd")
    )
    assert with_zeros["grasps"] == without["grasps"]
    assert "11,672 points at the origin" in with_zeros["warnings"][0]


SMALL = solid((0.1, 0.13), (0.1, 0.14), (0, 0.03), yaw=0.5)
CAMERA = camera_at((-0.3, -0.1, 0.5))


@pytest.fixture
def two_things(tmp_path):
    """An organised cloud in the table's frame, whose file does not say where the camera was."""
    points = unproject(depth_of([TABLE, BLOCK, SMALL], CAMERA), CAMERA.sensor.K).reshape(-1, 3)
    points = spatial.transform_points(CAMERA.X_WC, np.where(points[:, 2:] > 0, points, np.nan))
    header = (
        "FIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nWIDTH 320\nHEIGHT 240\nVIEWPOINT {} 1 0 0 0\nDATA binary\n"
    )
    for name, viewpoint in (("a.pcd", "0 0 0"), ("stated.pcd", "-0.3 -0.1 0.5")):
        (tmp_path / name).write_bytes(header.format(viewpoint).encode() + points.astype("<f4").tobytes())
    Image.fromarray((depth_inside(points, SMALL) > -0.003).reshape(240, 320)).save(tmp_path / "mask.png")
    return tmp_path / "a.pcd"


def test_the_flag_and_the_file_give_the_same_viewpoint(plan, two_things):
    _, by_flag = plan(two_things, "--any-object", "--viewpoint", -0.3, -0.1, 0.5)
    assert by_flag == plan(two_things.with_name("stated.pcd"), "--any-object")[1]
    assert_true_grasps([g for g in by_flag["grasps"] if g["object"] == 0], np.eye(4), BLOCK, SMALL)
    assert_true_grasps([g for g in by_flag["grasps"] if g["object"] == 1], np.eye(4), SMALL, BLOCK)


@pytest.mark.parametrize("how", ["--box", "--mask", "--object-index"])
def test_a_box_a_mask_or_an_index_says_which_one(plan, two_things, how):
    words = {"--box": (0.08, 0.08, -0.01, 0.16, 0.16, 0.05), "--mask": [two_things.with_name("mask.png")]}
    _, reply = plan(two_things.with_name("stated.pcd"), how, *words.get(how, [1]))
    assert_true_grasps(reply["grasps"], np.eye(4), SMALL, BLOCK)


def test_with_no_mass_it_says_what_was_assumed_and_the_most_that_it_can_lift(plan, two_things):
    reply = plan(two_things.with_name("stated.pcd"), "--density-range", 500, 2000)[1]
    best = reply["grasps"][0]
    assert reply["mass_is_assumed"]
    assert best["mass"] == pytest.approx(2000 * 0.06 * 0.04 * 0.06, rel=0.25)
    assert best["max_mass"] < 2 * 0.8 * 70 / 9.8  # the friction of two pads
    assert best["max_mass"] == pytest.approx(best["mass"] * 70 / best["required_force"])
    assert "assumed 500 to 2000 kg/m³" in reply["warnings"][-1]


@pytest.mark.parametrize("offset", [(0, 0, 0), (0, 0, 0.5), (0.5, 0.2, 0.1)])
@pytest.mark.parametrize("count", [1500, 20_000])
def test_a_scan_from_all_round_is_not_taken_for_a_view(plan, tmp_path, offset, count):
    points = Box([0.1, 0.04, 0.09]).sample(0.001).points
    points = np.random.default_rng(0).choice(points, count, replace=False) + offset
    (tmp_path / "a.pcd").write_bytes(pcd_bytes(points, "binary"))
    best = plan(tmp_path / "a.pcd", "--mass", 0.2, "--search-points", 150)[1]["grasps"][0]
    assert best["width"] == pytest.approx(0.04, abs=0.001)


@pytest.mark.parametrize(
    ("scale", "flags", "cause"),
    [
        (1000, (), "not in metres"),
        (0.001, (), "not in metres"),
        (np.nan, (), "finite"),
        (0, (), "has a depth"),
        (1, ("--viewpoint", 0, 0, 0.7), "--viewpoint"),
        (1, ("--object-index", 5), "no object 5"),
    ],
)
def test_a_bad_view_exits_2_with_its_cause(plan, tmp_path, scale, flags, cause):
    points = load_surface(FOLDER / "04_wall_behind.pcd").points * scale
    (tmp_path / "a.pcd").write_bytes(pcd_bytes(points, "binary"))
    status, message = plan(tmp_path / "a.pcd", *flags)
    assert status == 2
    assert cause in message
