"""Write each node's parameter table from its source: `./run python docs/fill_parameters.py`."""

import importlib
import re
from pathlib import Path

from grasp_planner.options import specs

PAGES = sorted((Path(__file__).parent / "nodes").glob("*.md"))
_TABLE = re.compile(r"(?<=<!-- parameters -->\n).*?(?=<!-- /parameters -->)", re.DOTALL)


def filled(page):
    node = importlib.import_module(f"grasp_planner.ros.{page.stem}.node")
    rows = [("Name", "Default", "Unit", "Accepts", "Meaning"), ("---",) * 5]
    for spec in {spec.name: spec for options in node.PARAMETERS for spec in specs(options)}.values():
        rows.append((f"`{spec.name}`", _typed(spec.default), spec.unit, spec.accepted, spec.doc))
    table = "".join("| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |\n" for row in rows)
    text, count = _TABLE.subn(lambda _: table, page.read_text())
    if count != 1:
        raise ValueError(f"{page} needs the lines <!-- parameters --> and <!-- /parameters -->")
    return text


def _typed(value):
    """As in a parameter file."""
    if value in (None, (), ""):
        return ""
    if isinstance(value, tuple):
        return f"[{', '.join(map(_typed, value))}]"
    return (
        f"{value:g}"
        if isinstance(value, float)
        else str(value).lower()
        if isinstance(value, bool)
        else str(value)
    )


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(filled(page))
