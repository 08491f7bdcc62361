"""The manual's commands and code samples run, and its links lead somewhere."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from grasp_planner.cli.main import main

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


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
    "code", [pytest.param(code, id=name) for name, code in blocks("(?:ba)?sh") if commands(code)]
)
def test_the_commands_of_a_block_succeed(code, in_a_scratch_clone, capsys):
    for words in commands(code):
        words, target = (words[:-2], words[-1]) if ">" in words else (words, None)
        assert main(words) == 0
        output = capsys.readouterr().out
        if target:
            Path(target).write_text(output)


def test_the_scripts_and_nodes_that_shell_blocks_name_exist():
    code = "\n".join(code for _, code in blocks("(?:ba)?sh"))
    named = re.findall(r"\b(?:benchmark|examples|docs)/[\w/]+\.(?:py|sh|csv)", code)
    named += [f"launch/{name}" for name in re.findall(r"ros2 launch grasp_planner (\S+)", code)]
    named += [
        f"grasp_planner/ros/{name}/node.py" for name in re.findall(r"ros2 run grasp_planner (\w+)", code)
    ]
    named += [
        f"grasp_planner/data/scenes/{name}.yaml" for name in re.findall(r"(?:run demo |scene:=)(\w+)", code)
    ]
    assert len(named) > 20 and [name for name in named if not (ROOT / name).exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_files_and_to_their_headings(page):
    def is_there(name, anchor):
        if not (file := page.parent / name if name else page).exists() or not anchor:
            return file.exists()
        headings = re.findall(r"^#+ (.*)", file.read_text(), re.M)
        return anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]

    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text())
    assert [link for link in links if not is_there(*link)] == []
