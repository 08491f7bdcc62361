"""Two network namespaces that reach only each other, by a relay that delays and loses packets."""

import collections
import contextlib
import fcntl
import os
import random
import select
import struct
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

_TUNSETIFF, _TUN_WITHOUT_HEADER = 0x400454CA, 0x1001


class Host:
    """A namespace belongs to a thread, and to the processes that the thread starts."""

    def __init__(self, address):
        self.address, self._thread = address, ThreadPoolExecutor(1)
        self.call(os.unshare, os.CLONE_NEWNET)
        self.wire = self.call(os.open, "/dev/net/tun", os.O_RDWR)
        fcntl.ioctl(self.wire, _TUNSETIFF, struct.pack("16sH22x", b"wire", _TUN_WITHOUT_HEADER))
        for words in ("link set lo up", f"address add {address}/24 dev wire", "link set wire up"):
            self.call(subprocess.check_call, ["ip", *words.split()])

    def call(self, function, *arguments):
        return self._thread.submit(function, *arguments).result()

    def close(self):
        os.close(self.wire)
        self._thread.shutdown()


@contextlib.contextmanager
def two_hosts(delay, loss):
    """Yields both, and a count of the packets "sent" and "lost". Raises `OSError` without the right to."""
    with contextlib.ExitStack() as stack:
        hosts = [stack.enter_context(contextlib.closing(Host(f"192.0.2.{n}"))) for n in (1, 2)]
        other = {hosts[0].wire: hosts[1].wire, hosts[1].wire: hosts[0].wire}
        counts, rng, ended = collections.Counter(), random.Random(0), threading.Event()

        def relay():
            under_way = collections.deque()
            while not ended.is_set():
                wait = max(under_way[0][0] - time.monotonic(), 0) if under_way else 0.1
                for wire in select.select(list(other), [], [], wait)[0]:
                    packet, is_lost = os.read(wire, 65536), rng.random() < loss
                    counts["lost" if is_lost else "sent"] += 1
                    if not is_lost:
                        under_way.append((time.monotonic() + delay, other[wire], packet))
                while under_way and under_way[0][0] <= time.monotonic():
                    os.write(*under_way.popleft()[1:])

        (thread := threading.Thread(target=relay)).start()
        stack.callback(thread.join)
        stack.callback(ended.set)
        yield *hosts, counts
