"""Choose a subcommand, and turn errors into messages and exit statuses."""

import argparse
import importlib
import os
import sys
from collections.abc import Sequence

from grasp_planner import __version__
from grasp_planner.errors import GraspPlannerError

COMMANDS = {
    "score": "say which grasps in a file hold the object, and with what force",
    "distribute": "share a load among several contacts",
    "plan": "find grasps on a mesh, a point cloud or a depth image",
    "simulate": "pick and place an object in physics",
    "replay": "plan a recorded goal again, and write a page that shows why it failed",
    "check-robot": "check a URDF, a xacro or a MoveIt configuration, and write a starting preset for it",
}
_EXIT_STATUS = "exit status: 0 for success, 1 when nothing is feasible or the pick failed, 2 for bad input"


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(prog="grasp-planner", epilog=_EXIT_STATUS)
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    try:
        for name, summary in COMMANDS.items():
            command = commands.add_parser(name, help=summary, description=summary, epilog=_EXIT_STATUS)
            if words[:1] == [name]:  # the others stay unloaded
                module = importlib.import_module(f"grasp_planner.cli.{name.replace('-', '_')}")
                module.add_arguments(command)
                command.set_defaults(run=module.run)
        args = parser.parse_args(words)
        status: int = args.run(args)
        sys.stdout.flush()
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (GraspPlannerError, OSError) as error:
        print(f"grasp-planner: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return status
