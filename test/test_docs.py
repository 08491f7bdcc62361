"""The manual's commands and code samples run, and its links lead somewhere."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from grasp_planner.cli.main import main

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(language):
    for page in PAGES:
        for number, code in enumerate(
            re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)
        ):
            yield f"{page.stem}-{number}", code


def commands(code):
    lines = (line.removeprefix("./run ") for line in code.replace("\\\n", " ").splitlines())
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("grasp-planner ")]


@pytest.fixture
def in_a_scratch_clone(tmp_path, monkeypatch):
    """Samples read from the clone, and what they write stays out of it."""
    for name in ("examples", "grasp_planner", "config"):
        (tmp_path / name).symlink_to(ROOT / name)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "code", [pytest.param(code, id=name) for name, code in blocks("python") if "Client(" not in code]
)
def test_a_python_sample_runs(code, in_a_scratch_clone):
    """Those of the client need the nodes, and test/ros/test_client.py runs them."""
    if re.search(r"rclpy|grasp_planner\.(msg|srv|action|ros)", code):
        pytest.importorskip("rclpy")
    # In a process of its own, since a sample may add to the package's tables.
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr


@pytest.mark.parametrize(
    "code", [pytest.param(code, id=name) for name, code in blocks("bash") if commands(code)]
)
def test_the_commands_of_a_block_succeed(code, in_a_scratch_clone, capsys):
    for words in commands(code):
        words, target = (words[:-2], words[-1]) if ">" in words else (words, None)
        assert main(words) == 0
        output = capsys.readouterr().out
        if target:
            Path(target).write_text(output)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
