"""Headless Chromium, driven through its DevTools pipe. It opens no port and resolves no name."""

import base64
import io
import json
import os
import shutil
import subprocess

import numpy as np
from PIL import Image

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
_FLAGS = (
    *("--headless", "--no-sandbox", "--remote-debugging-pipe", "--disable-dev-shm-usage"),
    *("--use-angle=swiftshader", "--enable-unsafe-swiftshader", "--disable-gpu-watchdog"),
    *("--disable-background-networking", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND"),
)


class Browser:
    def __init__(self, profile):
        # It reads commands on descriptor 3, and answers on 4.
        command = [
            "sh",
            "-c",
            'exec "$@" 3<&0 4>&1 >&2',
            "sh",
            CHROMIUM,
            *_FLAGS,
            f"--user-data-dir={profile}",
        ]
        environment = {key: value for key, value in os.environ.items() if key != "LD_LIBRARY_PATH"}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self._process = subprocess.Popen(command, env=environment, **pipes)
        self._unread, self._count, self._session, self.events = b"", 0, {}, []
        target = self._call("Target.createTarget", url="about:blank")
        self._session = self._call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Runtime", "Network", "Log"):
            self._call(f"{domain}.enable")
        self.resize()

    def resize(self, width=1280, density=1):
        size = {"width": width, "height": 800, "deviceScaleFactor": density}
        self._call("Emulation.setDeviceMetricsOverride", **size, mobile=False)

    def press(self, key):
        for kind in ("keyDown", "keyUp"):
            self._call("Input.dispatchKeyEvent", type=kind, key=key)

    def drag(self, *points):
        """With one point, a click."""
        moves = [
            ("mousePressed", points[0]),
            *(("mouseMoved", p) for p in points[1:]),
            ("mouseReleased", points[-1]),
        ]
        for kind, (x, y) in moves:
            buttons = int(kind != "mouseReleased")
            self._call(
                "Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", buttons=buttons, clickCount=1
            )

    def open(self, path):
        self.events.clear()
        self._call("Page.navigate", url=path.as_uri())
        while not self.seen("Page.loadEventFired"):
            self.events.append(self._receive())

    def seen(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def run(self, script):
        reply = self._call("Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def view(self):
        """The pixels of the 3D view."""
        return _pixels(self.run("document.getElementById('view').toDataURL()").partition(",")[2])

    def screenshot(self):
        return _pixels(self._call("Page.captureScreenshot")["data"])

    def close(self):
        self._session = {}
        self._send("Browser.close", {})
        self._process.communicate()

    def _call(self, method, **params):
        self._send(method, params)
        while (message := self._receive()).get("id") != self._count:
            self.events.append(message)
        return message["result"]

    def _send(self, method, params):
        self._count += 1
        message = {"id": self._count, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        self._process.stdin.flush()

    def _receive(self):
        while b"\0" not in self._unread:
            chunk = self._process.stdout.read1()
            assert chunk, "Chromium ended"
            self._unread += chunk
        message, _, self._unread = self._unread.partition(b"\0")
        return json.loads(message)


def _pixels(png):
    return np.array(Image.open(io.BytesIO(base64.b64decode(png))).convert("RGB"))
