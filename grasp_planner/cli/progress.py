"""A line on the terminal that shows that a long command is at work."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm

_TICK = 0.5  # s


@contextmanager
def progress(doing: str) -> Iterator[Callable[[str], None]]:
    """Shows `doing` and the time so far. Yields a function that says what is being done now.

    It is silent unless the standard error is a terminal, and leaves no trace.
    """
    done = threading.Event()
    with tqdm(desc=doing, bar_format="{desc} [{elapsed}]", disable=None, leave=False, delay=_TICK) as line:

        def tick() -> None:
            while not done.wait(_TICK):
                line.update()

        ticker = threading.Thread(target=tick, daemon=True)
        ticker.start()
        try:
            yield lambda now: line.set_description_str(now, refresh=False)
        finally:
            done.set()
            ticker.join()
