"""What the tests do with a browser, through real key and mouse events. chromium.py and firefox.py speak to one."""

import json
import os
import select
import shutil
import subprocess
import tempfile

PATIENCE = 120


def find_program(variable, *names):
    program = os.environ.get(variable) or next(filter(None, map(shutil.which, names)), None)
    if not program:
        raise RuntimeError(f"these tests need {names[0]}: install it, or set {variable} to its path")
    return program


class Browser:
    """One tab. `problems` collects its console messages and exceptions, and `requests` what it tried to load."""

    def __init__(self):
        self.problems, self.requests = [], []
        self._profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self._number, self._pending = 0, b""

    def close(self):
        self._quit()
        try:
            self._process.wait(10)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        self._profile.cleanup()

    def _read_more(self, descriptor):
        more = select.select([descriptor], [], [], PATIENCE)[0] and os.read(descriptor, 1 << 20)
        if not more:
            raise RuntimeError("the browser quit, or does not answer")
        self._pending += more

    def call(self, method, **params):
        self._number += 1
        self._send({"id": self._number, "method": method, "params": params})
        while (message := self._receive()).get("id") != self._number:
            pass
        if "error" in message:
            raise RuntimeError(f"{method}: {message}")
        return message["result"]

    def open(self, path, view="", scheme="light", width=1280, height=800):
        """`path` must differ from the one that is open, or the browser does not load it again."""
        self._emulate(scheme, width, height)
        self._load(path.as_uri() + (view and f"#{view}"))
        self.settle()

    def reload(self):
        self._load()
        self.settle()

    def settle(self):
        """Waits until what has happened so far is drawn."""
        self.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def until(self, condition):
        self.evaluate(f"""new Promise((done, fail) => {{
            const began = Date.now();
            const look = () => {condition} ? done()
                : Date.now() - began > 30000 ? fail(new Error("it never held")) : requestAnimationFrame(look);
            look();
        }})""")

    def follow(self, script):
        """Runs what changes the address from outside the page, as Back does."""
        self.evaluate(f"""new Promise((done, fail) => {{
            addEventListener("hashchange", () => done(), {{once: true}});
            setTimeout(() => fail(new Error("the address did not change")), 30000);
            {script};
        }})""")
        self.settle()

    def each(self, selector, expression):
        """The value of `expression` for each `node` that matches."""
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map(node => {expression})")

    def texts(self, selector):
        return self.each(selector, "node.innerText.replace(/\\s+/g, ' ').trim()")

    def text(self, selector):
        [only] = self.texts(selector)
        return only

    def box(self, selector):
        return self.each(selector, "node.getBoundingClientRect().toJSON()")[0]

    def is_seen(self, selector):
        """Whether the top of the first match is in the window, with nothing over it."""
        return self.each(selector, """{
            const {x, y, width} = node.getBoundingClientRect();
            return node.contains(document.elementFromPoint(x + Math.min(width / 2, 20), y + 8));
        }""")[0]

    def point(self, x, y):
        self._mouse("move", x, y)

    def click(self, selector, text="", meanwhile=lambda: None):
        """Clicks the first match that holds `text`, and calls `meanwhile` with the button down."""
        box = self.evaluate(f"""{{
            const node = [...document.querySelectorAll({json.dumps(selector)})]
                .find(each => each.checkVisibility() && each.textContent.includes({json.dumps(text)}));
            node.scrollIntoView({{block: "nearest"}});
            node.getBoundingClientRect().toJSON();
        }}""")
        place = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        self._mouse("down", *place)
        meanwhile()
        self._mouse("up", *place)
        self.settle()

    def press(self, *keys):
        for key in keys:
            self._key(key)

    def search(self, query):
        self.evaluate("document.activeElement.blur()")
        self.press("/")
        self.evaluate("document.activeElement.select()")
        if query:
            self._type(query)
        else:
            self.press("Backspace")

    def choose(self, selector, value):
        self.each(selector, f"(node.value = {json.dumps(value)}, node.dispatchEvent(new Event('change')))")

    def clipboard(self):
        """What the reader would paste. It needs a view with a search box."""
        self.evaluate("""addEventListener("paste", event => {
            window.pasted = event.clipboardData.getData("text/plain");
            event.preventDefault();
        }, {once: true}); window.pasted = null; document.activeElement.blur()""")
        self.press("/")
        self._key("v", control=True)
        self.until("window.pasted !== null")
        return self.evaluate("window.pasted")
