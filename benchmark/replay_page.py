"""What `simulate --replay` adds to the pick of the brick: processor time, and the page's size.

python benchmark/replay_page.py
"""

import contextlib
import io
import statistics
import tempfile
import time
from pathlib import Path

from grasp_planner.cli.main import main as command


def seconds(*words):
    start = time.process_time()
    with contextlib.redirect_stdout(io.StringIO()):
        assert command(["simulate", *words]) == 0
    return time.process_time() - start


def main():
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder, "pick.html")
        for flags in (["--robot", "panda"], ["--robot", "ur5e"], ["--robot", "panda", "--from-depth"]):
            seconds(*flags)  # loads the solvers
            added = [seconds(*flags, "--replay", str(page)) - seconds(*flags) for _ in range(3)]
            size = page.stat().st_size / 1e6
            median, most = statistics.median(added), max(added)
            print(f"{' '.join(flags):28} adds {median:.2f} s (at most {most:.2f}), {size:.2f} MB")


if __name__ == "__main__":
    main()
