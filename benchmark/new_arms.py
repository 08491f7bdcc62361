"""From a vendor's description to a simulated pick in two commands, with nothing edited between them.

    python benchmark/new_arms.py [--gripper NAME] DESCRIPTION...

It prints each command's processor time. The first run of an arm includes splitting its concave links.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path


def timed(*words):
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    done = subprocess.run([sys.executable, "-m", "grasp_planner.cli", *words], capture_output=True, text=True)
    return done, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def try_arm(description, gripper, preset):
    checked, checking = timed("check-robot", description, "--gripper", gripper, "-o", preset)
    if checked.returncode:
        missing = [line for line in checked.stdout.splitlines() if line.startswith("Missing")]
        return f"{checking:5.1f} s  {checked.stderr.strip() or missing[0]}"
    ran, running = timed("simulate", "--robot", preset, "--json")
    reply = json.loads(ran.stdout) if ran.stdout else {"outcome": "error", "message": ran.stderr.strip()}
    return f"{checking:5.1f} s {running:6.1f} s  {reply['outcome']}: {reply['message']:.200}"


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("descriptions", nargs="+", type=Path)
    parser.add_argument("--gripper", default="robotiq_2f85")
    args = parser.parse_args()
    for description in args.descriptions:
        with tempfile.TemporaryDirectory() as folder:
            print(
                f"{description.name:36}{try_arm(description, args.gripper, Path(folder, 'arm.yaml'))}",
                flush=True,
            )


if __name__ == "__main__":
    main()
