import json

import numpy as np
import pytest
import trimesh
from PIL import Image
from support.pcd import pcd_bytes
from support.shapes import tabletop_points

from grasp_planner import spatial
from grasp_planner.cli.main import main


@pytest.fixture
def plan(capsys):
    def plan(file, *flags):
        status = main(["plan", str(file), "--mass", "0.2", "--search-points", "150", *map(str, flags)])
        return status, *capsys.readouterr()

    return plan


@pytest.fixture
def brick(tmp_path):
    """In millimetres, and away from its origin."""
    trimesh.creation.box([100, 40, 90], spatial.pose([500, 200, 45])).export(tmp_path / "brick.stl")
    return tmp_path / "brick.stl"


def test_json_is_in_metres_in_the_files_frame(plan, brick):
    status, out, _ = plan(brick, "--units", "mm", "--gripper", "robotiq_2f85", "--on-table", "--json")
    reply = json.loads(out)
    best = reply["grasps"][0]
    assert (status, reply["warnings"]) == (0, [])
    assert best["width"] == pytest.approx(0.04, abs=2e-4)
    assert best["position"] == pytest.approx([0.5, 0.2, 0.045], abs=0.06)
    assert abs(spatial.rotation_from_quaternion(best["orientation"])[1, 1]) > 0.999
    assert reply["rejected"]["hits_obstacle"] > 0


def test_the_table_has_units_and_the_plot_shows_the_gripper(plan, brick, tmp_path):
    status, out, _ = plan(brick, "--units", "mm", "--plot", tmp_path / "a.png")
    assert status == 0
    assert "width (mm)  force (N)" in out
    assert (np.array(Image.open(tmp_path / "a.png").convert("RGB")) == [0, 0x72, 0xB2]).all(
        axis=-1
    ).sum() > 100


def test_nothing_feasible_exits_1_with_the_reasons(plan, brick, tmp_path):
    status, out, _ = plan(brick, "--units", "mm", "--max-force", "0.01", "--plot", tmp_path / "a.svg")
    assert status == 1
    assert "more than the force limit" in out


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ([], "--units"),
        (["--units", "mm", "--mass", "-1"], "--mass"),
        (["--units", "mm", "--friction", "0,5"], "decimal comma"),
        (["--units", "mm", "--gripper", "pand"], "panda"),
        (["--units", "mm", "--plot", "a.docx"], "picture type"),
        (["--units", "mm", "--tabletop"], "point cloud"),
    ],
)
def test_bad_input_exits_2_with_its_cause(plan, brick, flags, cause):
    status, out, err = plan(brick, "--json", *flags)
    assert (status, out) == (2, "")
    assert cause in err


@pytest.mark.parametrize(("index", "x"), [(0, 0.0), (1, 0.15)])
def test_a_tabletop_is_noticed_in_a_cameras_frame(plan, tmp_path, index, x):
    X_CW = spatial.pose([0, 0.1, 0.8], spatial.rotation_from_rpy([2.3, 0, 0]))
    (tmp_path / "a.pcd").write_bytes(pcd_bytes(spatial.transform_points(X_CW, tabletop_points()), "binary"))
    reply = json.loads(plan(tmp_path / "a.pcd", "--object-index", index, "--json")[1])
    p_WG = spatial.transform_points(spatial.invert(X_CW), np.array([g["position"] for g in reply["grasps"]]))
    assert "found a table" in reply["warnings"][0]
    assert p_WG[:, 0] == pytest.approx(x, abs=0.05)
    assert p_WG[:, 2].min() > 0.009


def test_fingertips_are_a_file_that_score_reads(plan, brick, tmp_path, capsys):
    (tmp_path / "a.json").write_text(plan(brick, "--units", "mm", "--fingers", "4")[1])
    assert main(["score", str(tmp_path / "a.json"), "--json"]) == 0
    assert len(json.loads(capsys.readouterr().out)["grasps"][0]["contact_wrenches"]) == 4
