"""The first minutes, on the clock: from a fresh clone to a pick and to the demo; and the start of `score`.

python3 benchmark/starting.py [COMMIT...]
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def seconds(clone, *words):
    start = time.monotonic()
    empty_cache = {"UV_CACHE_DIR": str(clone.parent / "cache"), "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}
    subprocess.run(
        [clone / "run", *words], cwd=clone, env=os.environ | empty_cache, capture_output=True, check=True
    )
    return time.monotonic() - start


def measure(commit, *words):
    with tempfile.TemporaryDirectory() as folder:
        clone = Path(folder, "clone")
        subprocess.run(["git", "clone", "--quiet", "--no-checkout", ROOT, clone], check=True)
        subprocess.run(["git", "checkout", "--quiet", commit], cwd=clone, check=True)
        first = seconds(clone, *words)
        score = statistics.median(
            seconds(clone, "grasp-planner", "score", "examples/pinch.yaml") for _ in range(7)
        )
    print(
        f"{commit}: ./run {' '.join(words)} ends after {first:.0f} s; score then takes {score:.2f} s",
        flush=True,
    )


if __name__ == "__main__":
    for commit in sys.argv[1:] or ["HEAD"]:
        measure(commit, "grasp-planner", "simulate")
        measure(commit, "demo")
