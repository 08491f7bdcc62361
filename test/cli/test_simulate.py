import json

import pytest
import trimesh

from grasp_planner.cli.main import main


@pytest.fixture
def can(tmp_path):
    trimesh.creation.cylinder(radius=25, height=60).export(tmp_path / "can.stl")
    return str(tmp_path / "can.stl")


def test_a_users_mesh_is_placed_and_plotted(can, tmp_path, capfd):
    plot = tmp_path / "pick.png"
    assert (
        main(["simulate", "--object", can, "--units", "mm", "--mass", "0.3", "--json", "--plot", str(plot)])
        == 0
    )
    reply = json.loads(capfd.readouterr().out)
    assert (reply["success"], reply["outcome"]) == (True, "placed")
    assert plot.read_bytes().startswith(b"\x89PNG")


def test_a_pick_that_fails_exits_with_1_and_says_why(capfd):
    assert main(["simulate", "--mass", "40"]) == 1
    assert "no_grasp" in capfd.readouterr().out


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--clear --plot a.png", "--clear"),
        ("--object CAN --mass 1", "--units"),
        ("--mass 0,5", "decimal comma"),
        ("--robot pnada", "panda"),
        ("--seed -1", "--seed"),
    ],
)
def test_bad_input_exits_with_2_and_names_its_cause(can, words, cause, capfd):
    assert main(["simulate", *words.replace("CAN", can).split()]) == 2
    assert cause in capfd.readouterr().err
