"""Files that are named either by a shipped name, such as `panda`, or by their path."""

import re
from collections.abc import Iterable
from pathlib import Path

from grasp_planner import values
from grasp_planner.documents import Entry, read_document
from grasp_planner.errors import InputError, brief, unknown_name

_DATA = Path(__file__).parents[1] / "data"
_VERSION = 1


def shipped_names(kind: str) -> list[str]:
    """The names of the shipped robots, grippers, cameras or scenes."""
    return sorted(path.stem for path in (_DATA / f"{kind}s").glob("*.yaml"))


def locate(kind: str, name_or_path: str | Path, folder: Path = Path()) -> Path:
    """A bare word is a shipped name. Anything else is a path, relative to `folder`."""
    text = str(name_or_path).strip().replace("\\", "/")
    if "/" in text or "." in text:
        return Path(text) if text.startswith("~") else folder / text
    if values.plain_name(text) not in shipped_names(kind):
        raise unknown_name(kind, text, shipped_names(kind))
    return _DATA / f"{kind}s" / f"{values.plain_name(text)}.yaml"


def read_fields(path: Path, required: Iterable[str], optional: Iterable[str]) -> dict[str, Entry]:
    """The top-level entries."""
    check_version(document := read_document(path))
    return document.mapping(required, [*optional, "version"])


def check_version(document: Entry) -> None:
    """Do this first, since a newer file may have newer keys."""
    for key, entry in document.named().items():
        if values.plain_name(key) == "version" and entry.raw is not None and entry.integer(low=1) > _VERSION:
            raise entry.error(f"this release reads version {_VERSION}; upgrade grasp_planner")


def check_ros_name(name: str) -> str:
    """A topic or an action. rclpy would raise an error of its own."""
    if not re.fullmatch(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", name, re.ASCII) or len(name) > 200:
        raise InputError(f"{brief(name)} is not a ROS name: use letters, digits, '_' and '/'")
    return name


def read_name(entry: Entry) -> str:
    name = entry.text()
    if not name or not name.isprintable():
        raise entry.error("expected a name of printable characters")
    return name
