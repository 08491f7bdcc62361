"""xacro, in a process of its own: it keeps global state, and a macro may never end."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from grasp_planner.documents import read_text
from grasp_planner.errors import InputError
from grasp_planner.robot.urdf.packages import find_package

MAX_BYTES = 16 * 2**20
MAX_SECONDS = 60
# Expressions count only where a number belongs: a plain URDF may have `${...}` in a plug-in's settings.
_MACRO = re.compile(
    r"""<xacro:|\$\((arg|find) |\s(xyz|rpy|lower|upper|velocity|effort|size|radius|length)=["'][^"']*\$[{(]"""
)


def read_xml(path: Path, arguments: Mapping[str, str], package_dirs: Sequence[Path] = ()) -> str:
    """A URDF's or an SRDF's text, with its macros expanded if it has any."""
    path = path.expanduser()
    text = read_text(path, MAX_BYTES)
    if path.suffix.lower() != ".xacro" and not _MACRO.search(re.sub(r"(?s)<!--.*?-->", "", text)):
        return text
    folders = [str(folder.absolute()) for folder in (*package_dirs, *path.absolute().parents)]
    try:
        done = subprocess.run(
            [sys.executable, "-m", __name__],
            input=json.dumps([text, str(path.absolute()), dict(arguments), folders]),
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "PYTHONUTF8": "1"},
            capture_output=True,
            encoding="utf-8",
            timeout=MAX_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise InputError(f"{path}: xacro took longer than the limit of {MAX_SECONDS} s") from None
    if done.returncode:
        raise InputError(f"{path}: xacro: {done.stderr.strip().rpartition(chr(10))[2]:.600}")
    return done.stdout


def _expand(text: str, path: str, arguments: dict[str, str], folders: list[str]) -> str:
    import xacro
    from xacro import substitution_args

    def find(name: str) -> str:
        if not (folder := find_package(name, folders)):
            sys.exit(f"the package '{name}' was not found; give its folder by --package-dir or package_dirs")
        return str(folder)

    # xacro's own search knows installed packages only, and needs ROS.
    substitution_args._eval_find = substitution_args._eval_dict["find"] = find
    xacro.init_stacks(path)
    try:
        document = xacro.parse(text.lstrip())
        xacro.process_doc(document, mappings=arguments)
    except Exception as error:  # a macro may raise anything
        cause = " ".join(str(error).split())
        if unset := re.search(r"Undefined substitution argument (\S+)", cause):
            cause = f"the argument '{unset[1]}' has no default; give it as {unset[1]}:=VALUE"
        sys.exit(f"{cause} (in {xacro.filestack[-1]})")
    return str(document.documentElement.toxml())


if __name__ == "__main__":
    sys.stdout.write(_expand(*json.load(sys.stdin)))
