"""`grasp-planner replay`: a goal that `pick_place` recorded, planned again and shown."""

import argparse
import json
import tempfile
from pathlib import Path

from grasp_planner import __version__
from grasp_planner.cli.progress import progress
from grasp_planner.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a record from pick_place's record_dir")
    parser.add_argument(
        "--replay",
        "--output",
        "-o",
        type=Path,
        metavar="FILE.html",
        help="the page; default: beside the record",
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object and nothing else")


def run(args: argparse.Namespace) -> int:
    from grasp_planner.pick_place.records import read_record
    from grasp_planner.viewer.page import Page
    from grasp_planner.viewer.picks import draw_attempt

    path = args.replay or args.file.with_name(f"{args.file.name.removesuffix('.zip')}.html")
    if path.exists() and args.file.exists() and path.samefile(args.file):
        raise InputError(f"{path} is the record itself; give the page another name")
    with tempfile.TemporaryDirectory() as scratch, progress("Planning again"):
        record = read_record(args.file, Path(scratch))
        attempt = record.plan_again()
        is_same = attempt.result == record.result
        lines = [f"The goal ended as {record.ending}", *(f"Note: {note}" for note in record.notes)]
        if not is_same:
            lines += [
                f"Release {record.release} planned: {record.result}",
                f"Planned again by release {__version__}, the result differs: {attempt.result}",
            ]
        elif attempt.plan:
            lines.append(f"Planned again, it gives the same as then: {attempt.result}")
        else:
            lines.append("Planned again, it is refused for the same reasons")
        if attempt.plan and is_same:
            lines.append(
                "So that planning was not the cause. The page shows the plan, and not what the arm did"
            )
        lines = [f"{line}." for line in lines]
        page = Page(f"Failed: {record.ending.partition(':')[0].replace('_', ' ')}", False, *lines)
        draw_attempt(page, record.planner, attempt)
        page.write(path)
    reply: dict[str, object] = {
        "ending": record.ending,
        "recorded": record.result,
        "replayed": attempt.result,
    }
    reply |= {"same": is_same, "planned": attempt.plan is not None, "page": str(path)}
    print(json.dumps(reply) if args.json else "\n".join([*lines, f"Wrote {path}."]))
    return 0 if is_same else 1
