"""Headless Chromium, through its DevTools pipe."""

import base64
import fcntl
import json
import os
import subprocess

from browser import Browser, find_program

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--disable-sync", "--disable-extensions", "--remote-debugging-pipe"]
KEY_CODES = {"Backspace": 8, "Tab": 9, "Enter": 13, "Escape": 27, "PageUp": 33, "PageDown": 34, "End": 35, "Home": 36,
             "ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40, "v": 86}


class Chromium(Browser):
    def __init__(self):
        program = find_program("CHROMIUM", "chromium", "chromium-browser")
        super().__init__()
        self._session, self._loaded = None, False
        theirs_in, self._commands = os.pipe()
        self._answers, theirs_out = os.pipe()

        def connect():
            # Chromium reads descriptor 3 and writes 4. Either end may be one of those now, so both move away first.
            ends = [fcntl.fcntl(each, fcntl.F_DUPFD_CLOEXEC, 5) for each in (theirs_in, theirs_out)]
            os.dup2(ends[0], 3)
            os.dup2(ends[1], 4)

        as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
        self._process = subprocess.Popen(
            [program, *FLAGS, *as_root, f"--user-data-dir={self._profile.name}", "about:blank"], preexec_fn=connect,
            close_fds=False, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        os.close(theirs_in)
        os.close(theirs_out)
        target = self.call("Target.createTarget", url="about:blank")["targetId"]
        self._session = self.call("Target.attachToTarget", targetId=target, flatten=True)["sessionId"]
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)

    def _quit(self):
        os.close(self._commands)  # Chromium quits when the pipe ends.

    def _send(self, command):
        session = {"sessionId": self._session} if self._session else {}
        os.write(self._commands, json.dumps({**command, **session}).encode() + b"\0")

    def _receive(self):
        while b"\0" not in self._pending:
            self._read_more(self._answers)
        text, self._pending = self._pending.split(b"\0", 1)
        message = json.loads(text)
        method = message.get("method")
        if method in ("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded"):
            self.problems.append(str(message["params"]))
        elif method == "Network.requestWillBeSent":
            self.requests.append(message["params"]["request"]["url"])
        elif method == "Page.loadEventFired":
            self._loaded = True
        return message

    def _emulate(self, scheme, width, height):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])

    def _load(self, url=None):
        self._loaded = False
        self.call("Page.navigate", url=url) if url else self.call("Page.reload")
        while not self._loaded:
            self._receive()

    def evaluate(self, expression):
        result = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        if "exceptionDetails" in result:
            raise AssertionError(f"{expression}: {result['result'].get('description')}")
        return result["result"].get("value")

    def _mouse(self, action, x, y):
        kind = {"move": "mouseMoved", "down": "mousePressed", "up": "mouseReleased"}[action]
        button = {} if action == "move" else {"button": "left", "clickCount": 1}
        self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, **button)

    def _key(self, key, control=False):
        text = "\r" if key == "Enter" else key if len(key) == 1 and not control else ""
        for kind in ("keyDown", "keyUp"):
            self.call("Input.dispatchKeyEvent", type=kind, key=key, text=text, modifiers=2 * control,
                      windowsVirtualKeyCode=KEY_CODES.get(key, 0))

    def _type(self, text):
        self.call("Input.insertText", text=text)

    def screenshot(self):
        self.settle()
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])
