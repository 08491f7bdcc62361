"""URDF text as robots really ship it, and the mesh files that it names."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.parsers import expat

from grasp_planner.errors import InputError
from grasp_planner.robot.urdf.packages import package_folders

MAX_CHARACTERS = 8 * 2**20
MAX_DEPTH = 64


def parse_urdf(text: str) -> ElementTree.Element:
    """The `<robot>` element, without vendors' prefixed tags and attributes, whether declared or not."""
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"the URDF is larger than the limit of {MAX_CHARACTERS // 2**20} MiB")
    reader = _Reader()
    parser = expat.ParserCreate()  # with no namespace processing, so an undeclared prefix is just a name
    parser.StartElementHandler = reader.start
    parser.EndElementHandler = reader.end
    parser.CharacterDataHandler = reader.data
    parser.EntityDeclHandler = _refuse_entity
    try:
        parser.Parse(text.lstrip("\ufeff \t\r\n").rstrip("\0\x1a"), True)
    except (expat.ExpatError, UnicodeError) as error:
        raise InputError(f"the URDF is not valid XML: {error}") from None
    robot = reader.builder.close()
    if robot.tag != "robot":
        raise InputError(f"a URDF starts with <robot>, and this starts with <{robot.tag}>")
    return robot


def clean_urdf(text: str) -> str:
    """The same robot, as XML that any parser accepts."""
    return ElementTree.tostring(parse_urdf(text), encoding="unicode")


def resolve_mesh(uri: str, package_dirs: Iterable[str | Path] = ()) -> Path | None:
    """The file that a `package://` or `file://` address or a plain path names, if it exists.

    Each of `package_dirs` is a package, a folder of packages, or the folder that relative paths start from.
    Installed ROS packages are searched after them.
    """
    folders = [Path(folder) for folder in package_dirs]
    if match := re.fullmatch(r"package://([^/]+)/+(.+)", uri):
        package, inside = match.groups()
        places: Iterable[Path] = (folder / inside for folder in package_folders(package, folders))
    else:
        path = Path(unquote(uri.removeprefix("file://")) if uri.startswith("file://") else uri)
        places = [*(folder / path for folder in folders), path]
    return next((place.absolute() for place in places if os.path.isfile(place)), None)  # noqa: PTH113


class _Reader:
    def __init__(self) -> None:
        self.builder = ElementTree.TreeBuilder()
        self._kept: list[bool] = []

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag.startswith("xacro:"):
            raise InputError(f"the URDF still has the macro <{tag}>; run it through xacro first")
        if len(self._kept) == MAX_DEPTH:
            raise InputError(f"the URDF is nested deeper than the limit of {MAX_DEPTH}")
        keep = not self._kept or (self._kept[-1] and ":" not in tag)
        self._kept.append(keep)
        if keep:
            plain = {key: value for key, value in attributes.items() if ":" not in key and key != "xmlns"}
            self.builder.start(tag, plain)

    def data(self, text: str) -> None:
        if self._kept[-1]:
            self.builder.data(text)

    def end(self, tag: str) -> None:
        if self._kept.pop():
            self.builder.end(tag)


def _refuse_entity(name: str, *_: object) -> None:
    raise InputError(f"the URDF declares the XML entity '{name}'; write its value out in place")
