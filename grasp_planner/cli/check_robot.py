"""`grasp-planner check-robot`: what a description offers, what it lacks, and a preset to start from."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from grasp_planner.cli.progress import progress
from grasp_planner.errors import InputError, brief

if TYPE_CHECKING:
    from grasp_planner.robot.checkup import Checkup

_COLUMNS = {"lower": "min_position", "upper": "max_position", "velocity": "max_velocity"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("urdf", type=Path, metavar="DESCRIPTION", help="a URDF, a xacro, or a MoveIt configuration's folder")
    add("arguments", nargs="*", metavar="NAME:=VALUE", help="for xacro, straight after the description")
    add("--srdf", type=Path, metavar="FILE", help="for its arm, named postures and disabled pairs")
    add("--joint-limits", type=Path, metavar="FILE", help="MoveIt's joint_limits.yaml")
    add("--moveit-config", type=Path, metavar="FOLDER", help="where those two are, beside a URDF of your own")
    add("--package-dir", type=Path, action="append", metavar="FOLDER", help="has packages that it names")
    add("--group", default="", metavar="NAME", help="the SRDF's group that is the arm")
    add("--base-frame", default="", metavar="LINK", help="default: base_link, or the first joint's parent")
    add("--flange-frame", default="", metavar="LINK", help="default: the end of the arm")
    add(
        "--tool-axis",
        default="",
        choices=("x", "y", "z", "-x", "-y", "-z"),
        help="of the flange, along which the tool points; write a minus as --tool-axis=-z",
    )
    add("--gripper", default="", metavar="NAME", help="a gripper's name or file, for the preset")
    add("--output", "-o", type=Path, metavar="FILE", help="write the preset here, not to the screen")


def run(args: argparse.Namespace) -> int:
    from grasp_planner.robot.checkup import Choices, check_robot, starting_preset
    from grasp_planner.robot.sources import Sources

    if args.output and args.output.exists():
        raise InputError(f"{args.output}: already exists; remove it, or choose another name")
    if faulty := [word for word in args.arguments if ":=" not in word]:
        raise InputError(f"expected an argument for xacro as NAME:=VALUE, got {brief(faulty[0])}")
    is_folder = args.urdf.is_dir()
    sources = Sources(
        urdf=None if is_folder else args.urdf,
        srdf=args.srdf,
        joint_limits=args.joint_limits,
        moveit_config=args.urdf if is_folder else args.moveit_config,
        arguments=dict(word.split(":=", 1) for word in args.arguments),
        package_dirs=tuple(args.package_dir or ()),
    )
    choices = Choices(args.base_frame, args.flange_frame, args.group, args.tool_axis, args.gripper)
    with progress("Checking the robot"):
        checkup = check_robot(sources, choices)
    preset = starting_preset(checkup)
    if args.output:
        args.output.write_text(preset, encoding="utf-8")

    print(f"{len(checkup.joints)} joints from {checkup.base_frame} to {checkup.flange_frame}\n")
    print(_joint_table(checkup), end="\n\n")
    for label, lines in (("Missing", checkup.missing), ("Note", checkup.notes)):
        for line in lines:
            print(f"{label}: {line}")
    if not checkup.missing:
        print("Nothing that diff_ik needs is missing.")
    print(f"\nWrote {args.output}." if args.output else f"\n{preset}", end="\n" if args.output else "")
    return 1 if checkup.missing else 0


def _joint_table(checkup: "Checkup") -> str:
    rows = [["joint", "type", *_COLUMNS, "effort", "units"]]
    for index, joint in enumerate(checkup.joints):
        limits = [*(checkup.limits[key][index] for key in _COLUMNS.values()), joint.limit.get("effort")]
        cells = ["?" if limit is None else f"{limit:.4g}" for limit in limits]
        units = "m, m/s, N" if joint.kind == "prismatic" else "rad, rad/s, N·m"
        rows.append([joint.name, joint.kind, *("-" if "inf" in cell else cell for cell in cells), units])
    width = max(len(row[0]) for row in rows)
    return "\n".join(
        f"{row[0]:{width}}  " + "{:10}  {:>7}  {:>7}  {:>8}  {:>8}  {}".format(*row[1:]) for row in rows
    )
