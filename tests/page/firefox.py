"""Headless Firefox, through WebDriver BiDi on a WebSocket of the loopback address."""

import atexit
import base64
import json
import re
import socket
import subprocess
from pathlib import Path

from browser import Browser, find_program

FLAGS = ["--headless", "--no-remote", "--remote-debugging-port=0", "--remote-allow-system-access"]
PREFERENCES = {"network.dns.disabled": True, "network.captive-portal-service.enabled": False,
               "network.connectivity-service.enabled": False, "general.smoothScroll": False}
KEYS = {"Backspace": "\ue003", "Tab": "\ue004", "Enter": "\ue006", "Control": "\ue009", "Escape": "\ue00c",
        "PageUp": "\ue00e", "PageDown": "\ue00f", "End": "\ue010", "Home": "\ue011", "ArrowLeft": "\ue012",
        "ArrowUp": "\ue013", "ArrowRight": "\ue014", "ArrowDown": "\ue015"}


class Firefox(Browser):
    def __init__(self):
        program = find_program("FIREFOX", "firefox-esr", "firefox")
        super().__init__()
        Path(self._profile.name, "user.js").write_text(
            "".join(f'user_pref("{name}", {json.dumps(value)});\n' for name, value in PREFERENCES.items()))
        self._process = subprocess.Popen([program, *FLAGS, "--profile", self._profile.name, "about:blank"], text=True,
                                         stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        atexit.register(self._process.kill)  # In case what follows fails.
        with self._process.stderr as messages:
            listening = next(filter(None, (re.search(r"ws://127\.0\.0\.1:(\d+)", line) for line in messages)), None)
        if not listening:
            raise RuntimeError("Firefox did not start")
        self._socket = socket.create_connection(("127.0.0.1", int(listening[1])))
        self._socket.sendall(f"GET /session HTTP/1.1\r\nHost: 127.0.0.1:{listening[1]}\r\nUpgrade: websocket\r\n"
                             "Connection: Upgrade\r\nSec-WebSocket-Version: 13\r\n"
                             f"Sec-WebSocket-Key: {base64.b64encode(bytes(16)).decode()}\r\n\r\n".encode())
        while b"\r\n\r\n" not in self._pending:
            self._read_more(self._socket.fileno())
        self._pending = self._pending.split(b"\r\n\r\n", 1)[1]
        self.call("session.new", capabilities={})
        self._tab = self.call("browsingContext.create", type="tab")["context"]
        self._chrome = self.call("browsingContext.getTree", **{"moz:scope": "chrome"})["contexts"][0]["context"]
        self.call("session.subscribe", events=["log.entryAdded", "network.beforeRequestSent"], contexts=[self._tab])

    def _quit(self):
        self.call("browser.close")
        self._socket.close()

    def _send(self, command):
        text = json.dumps(command).encode()
        size = bytes([0x80 + len(text)]) if len(text) < 126 else b"\xfe" + len(text).to_bytes(2, "big")
        mask = b"mask"
        self._socket.sendall(b"\x81" + size + mask + bytes(each ^ mask[at % 4] for at, each in enumerate(text)))

    def _take(self, size):
        while len(self._pending) < size:
            self._read_more(self._socket.fileno())
        taken, self._pending = self._pending[:size], self._pending[size:]
        return taken

    def _receive(self):
        size = self._take(2)[1]
        if size >= 126:
            size = int.from_bytes(self._take(2 if size == 126 else 8), "big")
        message = json.loads(self._take(size))
        if message.get("method") == "log.entryAdded":
            self.problems.append(message["params"]["text"])
        elif message.get("method") == "network.beforeRequestSent":
            url = message["params"]["request"]["url"]
            if not url.startswith("data:font/"):  # Firefox's own, for the markers of lists.
                self.requests.append(url)
        return message

    def _emulate(self, scheme, width, height):
        self.call("browsingContext.setViewport", context=self._tab, viewport={"width": width, "height": height})
        self._run(self._chrome, "Services.prefs.setIntPref('layout.css.prefers-color-scheme.content-override', "
                                f"{int(scheme == 'light')})")

    def _load(self, url=None):
        where = {"url": url} if url else {}
        method = "browsingContext.navigate" if url else "browsingContext.reload"
        loaded = self.call(method, context=self._tab, wait="complete", **where)
        self.requests.append(loaded["url"].split("#")[0])  # A file gives no event.

    def _run(self, context, expression):
        result = self.call("script.evaluate", expression=expression, target={"context": context}, awaitPromise=True,
                           resultOwnership="root")
        if result["type"] == "exception":
            raise AssertionError(f"{expression}: {result['exceptionDetails']['text']}")
        return result["result"]

    def evaluate(self, expression):
        value = self._run(self._tab, expression)
        if "handle" not in value:
            return value.get("value")
        text = self.call("script.callFunction", functionDeclaration="value => JSON.stringify(value)",
                         arguments=[{"handle": value["handle"]}], target={"context": self._tab}, awaitPromise=False)
        return json.loads(text["result"]["value"])

    def _act(self, kind, actions):
        self.call("input.performActions", context=self._tab, actions=[{"type": kind, "id": kind, "actions": actions}])

    def _mouse(self, action, x, y):
        move, button = {"type": "pointerMove", "x": round(x), "y": round(y)}, {"button": 0}
        self._act("pointer", {"move": [move], "down": [move, {"type": "pointerDown", **button}],
                              "up": [{"type": "pointerUp", **button}]}[action])

    def _key(self, key, control=False):
        held = [KEYS.get(each, each) for each in ["Control"] * control + [key]]
        self._act("key", [{"type": "keyDown", "value": each} for each in held] +
                  [{"type": "keyUp", "value": each} for each in reversed(held)])

    def _type(self, text):
        self._act("key", [{"type": kind, "value": each} for each in text for kind in ("keyDown", "keyUp")])

    def screenshot(self):
        self.settle()
        return base64.b64decode(self.call("browsingContext.captureScreenshot", context=self._tab)["data"])
