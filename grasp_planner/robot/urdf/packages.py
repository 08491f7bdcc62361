"""Where a ROS package is, whether it is installed or only cloned."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

_MAX_MANIFEST = 2**16  # characters that are searched for its name


def package_folders(name: str, near: Iterable[str | Path]) -> Iterator[Path]:
    """Each folder that may be that package, the likeliest first.

    Each of `near` is a package or a folder of packages. Installed packages come after them, and last those
    whose folder has another name, or lies deeper in a workspace's `src`.
    """
    folders = [Path(folder) for folder in near]
    prefixes = filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep))
    for folder in (*folders, *(Path(prefix, "share") for prefix in prefixes)):
        yield folder if folder.name == name else folder / name
    for folder in folders:
        patterns = ["package.xml"]
        if folder.name == "src" or os.path.isfile(folder / "package.xml"):  # noqa: PTH113
            up = "" if folder.name == "src" else "../"
            patterns += [f"{up}{'*/' * depth}package.xml" for depth in (1, 2, 3)]
        elif folder is folders[0] or not folders[0].is_relative_to(folder):
            patterns.append("*/package.xml")
        for manifest in (found for pattern in patterns for found in sorted(folder.glob(pattern))):
            text = manifest.read_text(errors="replace")[:_MAX_MANIFEST]
            if re.search(rf"<name>\s*{re.escape(name)}\s*</name>", text):
                yield manifest.parent.resolve()


def find_package(name: str, near: Iterable[str | Path]) -> Path | None:
    return next(filter(os.path.isdir, package_folders(name, near)), None)
