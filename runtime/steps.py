"""Set-up as steps that are stamped when done, so that an interrupted one is simply done again."""

from __future__ import annotations

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Callable, NamedTuple  # noqa: UP035 (the machine's Python may be 3.8)

ROOT = Path(__file__).resolve().parent.parent
_APT_PACKAGES = {"gcc": "build-essential", "g++": "build-essential", "make": "build-essential"}


class SetupError(Exception):
    pass


class Step(NamedTuple):
    name: str
    title: str
    inputs: str  # the step is stale when this changes
    action: Callable[[], None]
    in_background: bool = False  # the steps after it do not need it


def say(message: str) -> None:
    print(f"run: {message}", file=sys.stderr, flush=True)


def digest(*parts: Path | str) -> str:
    """A fingerprint of texts, and of files' contents."""
    contents = (part.read_bytes() if isinstance(part, Path) else part.encode() for part in parts)
    return hashlib.sha256(b"\0".join(contents)).hexdigest()


def require_tools(*names: str) -> None:
    missing = [name for name in names if not shutil.which(name)]
    if missing:
        packages = " ".join(sorted({_APT_PACKAGES.get(name, name) for name in missing}))
        raise SetupError(f"missing {', '.join(missing)}. On Debian or Ubuntu: sudo apt install {packages}")


class Runtime:
    """One folder of environments and builds: for the private ROS 2, or for the one that is sourced."""

    def __init__(self, private: bool) -> None:
        self.private = private
        self.folder = ROOT / ".runtime" / ("private" if private else os.environ.get("ROS_DISTRO", "sourced"))
        self.prefix = self.folder / "env"
        self.python = self.prefix / "bin/python"
        self.site_packages = self.prefix / "lib/python3.12/site-packages"

    def complete(self, steps: list[Step]) -> None:
        if not self._stale(steps):
            return
        if any(step.name == "build" for step in steps):
            require_tools("cmake", "gcc", "g++", "make")
        self.folder.parent.mkdir(exist_ok=True)
        (self.folder.parent / "COLCON_IGNORE").touch()
        with (self.folder.parent / "lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                say("waiting for another ./run to finish setting up")
                fcntl.flock(lock, fcntl.LOCK_EX)
            if steps[0] in self._stale(steps):  # all else is built on the first
                shutil.rmtree(self.folder, ignore_errors=True)
            (self.folder / "stamps").mkdir(parents=True, exist_ok=True)
            stale = self._stale(steps)
            with ThreadPoolExecutor(1, "background") as background:
                started = []
                for number, step in enumerate(stale, 1):
                    say(f"[{number}/{len(stale)}] {step.title}")
                    if step.in_background and number < len(stale):
                        started.append(background.submit(self._do, step))
                    else:
                        self._do(step)
            for each in started:
                each.result()

    def call(self, *command: Path | str, environment: dict[str, str] | None = None) -> None:
        """Run a command with its output in the log, and show that it is alive."""
        words = [str(word) for word in command]
        start, is_main = time.monotonic(), threading.current_thread() is threading.main_thread()
        log_file = self.folder / ("setup.log" if is_main else "background.log")
        with log_file.open("w") as log:
            process = subprocess.Popen(
                words, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=environment
            )
        try:
            while process.poll() is None:
                try:
                    process.wait(15)
                except subprocess.TimeoutExpired:
                    if is_main:
                        say(f"      ... {time.monotonic() - start:.0f} s")
        finally:
            process.terminate()
            process.wait()
        if process.returncode:
            tail = "\n".join(log_file.read_text(errors="replace").splitlines()[-30:])
            raise SetupError(f"this failed: {' '.join(words)}\n{tail}\nAll of its output is in {log_file}")

    def _do(self, step: Step) -> None:
        self._stamp(step).unlink(missing_ok=True)
        step.action()
        self._stamp(step).write_text(step.inputs)

    def _stamp(self, step: Step) -> Path:
        return self.folder / "stamps" / step.name

    def _stale(self, steps: list[Step]) -> list[Step]:
        return [s for s in steps if not self._stamp(s).exists() or self._stamp(s).read_text() != s.inputs]
