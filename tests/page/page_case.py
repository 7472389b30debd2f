"""What every test of the page shares: one browser, pages from `tenure html`, and a silent console."""

import atexit
import functools
import json
import os
import tempfile
import unittest
from pathlib import Path

from chromium import Chromium
from firefox import Firefox
from programs import run


@functools.cache
def shared_browser():
    browser = {"chromium": Chromium, "firefox": Firefox}[os.environ.get("TENURE_BROWSER", "chromium")]()
    atexit.register(browser.close)
    return browser


class PageCase(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.page = shared_browser()
        self.page.problems.clear()
        self.page.requests.clear()
        self.written = []

    def tearDown(self):
        self.page.settle()
        self.assertEqual(self.page.problems, [])
        self.assertEqual(self.page.requests, [each.as_uri() for each in self.written])

    def open(self, *inputs, **how):
        """Each input is a path, a report or a list of a recording's lines."""
        paths = []
        for number, each in enumerate(inputs):
            paths.append(each if isinstance(each, Path) else self.folder / f"input{number}")
            if not isinstance(each, Path):
                lines = each if isinstance(each, list) else [each]
                paths[-1].write_text("".join(json.dumps(line) + "\n" for line in lines))
        self.written.append(self.folder / f"page{len(self.written)}.html")
        result = run("tenure", "html", *paths, "-o", self.written[-1])
        self.assertEqual(result.returncode, 0, result.stderr)
        self.page.open(self.written[-1], **how)

    def reload(self):
        self.written.append(self.written[-1])
        self.page.reload()

    def address(self):
        return self.page.evaluate("location.hash")

    def rows(self, selector):
        """The texts of a table's cells, but for empty ones."""
        return self.page.each(f"{selector} tbody > tr", "[...node.cells].map(cell => cell.innerText).filter(Boolean)")

    def focused(self):
        return self.page.evaluate("document.activeElement.id")

    def tab_to(self, name):
        for _ in range(30):
            self.page.press("Tab")
            if self.focused() == name:
                return
        self.fail(f"Tab does not reach #{name}")

    def plotted(self, selector, axis="y"):
        """The lines of a chart, by label."""
        [lines] = self.page.each(f"{selector} canvas", "Chart.getChart(node).data.datasets")
        return {line["label"]: [point[axis] for point in line["data"]] for line in lines}
