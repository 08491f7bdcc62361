import json
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from grasp_planner.cli.main import main

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
PINCH, STANCE = str(EXAMPLES / "pinch.yaml"), str(EXAMPLES / "stance.yaml")


@pytest.fixture
def run_json(capsys):
    def run(*words):
        status = main([*words, "--json"])
        return status, json.loads(capsys.readouterr().out, parse_constant=pytest.fail)

    return run


def test_json_has_every_candidate_best_first(run_json):
    status, result = run_json("score", PINCH)
    grasps = result["grasps"]
    assert (status, result["warnings"]) == (0, [])
    assert [grasp["id"] for grasp in grasps] == ["centred", "off_centre", "at_the_edge", "hard_tips"]
    assert [grasp["outcome"] for grasp in grasps] == ["holds", "holds", "too_heavy", "escapes"]
    assert [grasp["required_force"] for grasp in grasps] == approx([4.905, 9.81, 22.0725, None])
    assert [grasp["force_closure"] for grasp in grasps] == [True, True, True, False]
    assert np.sum(grasps[0]["contact_wrenches"], axis=0)[:3] == approx([0, 0, 4.905], abs=1e-6)
    assert abs(grasps[3]["escape_twist"][3]) > 0.9


def test_flags_replace_the_files_options_and_nothing_feasible_exits_1(run_json):
    status, result = run_json("score", PINCH, "--max-normal-force", "4", "--threads", "2")
    assert status == 1 and "limit is 4 N" in result["grasps"][0]["reason"]


def test_a_noise_flag_asks_for_robustness(run_json):
    _, result = run_json("score", PINCH, "--samples", "50", "--metrics", "isotropy")
    assert result["grasps"][0]["hold_probability"] == 1 > result["grasps"][2]["hold_probability"] > 0
    assert result["grasps"][0]["isotropy"] == approx(1)


def test_fidelity_applies_to_contacts_that_name_no_model(run_json, tmp_path):
    (file := tmp_path / "bare.yaml").write_text(Path(PINCH).read_text().replace("model: soft, ", ""))
    feasible = [
        sum(grasp["feasible"] for grasp in run_json("score", str(file), "--fidelity", level)[1]["grasps"])
        for level in ("low", "medium", "high")
    ]
    assert feasible == [0, 1, 2]


def test_the_table_has_units_and_reasons(capsys):
    assert main(["score", PINCH]) == 0
    header, best, *_, summary = capsys.readouterr().out.splitlines()
    assert "force (N)" in header and "max mass (kg)" in header
    assert best.split()[:4] == ["centred", "yes", "yes", "4.905"]
    assert summary == "2 of 4 feasible"


def test_plot_writes_a_picture_whatever_the_id(tmp_path):
    pytest.importorskip("matplotlib")
    (file := tmp_path / "pinch.yaml").write_text(Path(PINCH).read_text().replace("centred", "$5_to_$6"))
    assert main(["score", str(file), "--plot", str(tmp_path / "best.png")]) == 0
    assert (tmp_path / "best.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("command", ["score", "distribute"])
def test_bad_input_exits_2_with_nothing_on_standard_output(command, capsys):
    assert main([command, "missing.yaml", "--json"]) == 2
    printed = capsys.readouterr()
    assert printed.out == "" and "missing.yaml" in printed.err


def test_distribute_reports_each_patchs_centre_of_pressure(run_json):
    status, result = run_json("distribute", STANCE)
    (found,) = result["distributions"]
    forces, weight = np.array(found["normal_forces"]), 40 * 9.81
    assert status == 0 and forces.sum() == approx(weight)
    assert forces @ found["centers_of_pressure"] / weight == approx(
        [0.02 + 20 * 0.8 / weight, 0.03, 0], abs=1e-6
    )


def test_distribute_exits_1_and_says_why(capsys):
    assert main(["distribute", STANCE, "--max-normal-force", "100"]) == 1
    assert "too heavy" in capsys.readouterr().out
