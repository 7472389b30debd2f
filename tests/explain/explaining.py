"""Runs `tenure run --explain` in a folder of its own."""

import json
import tempfile
import unittest
from pathlib import Path

from programs import BIN, SOURCE, run

HERE = SOURCE / "tests/explain"


def marked(name, file="mistakes.cpp"):
    """FILE:LINE of the line that ends with that comment."""
    lines = (HERE / file).read_text().splitlines()
    return f"{file}:{next(number for number, line in enumerate(lines, 1) if line.endswith(f'// {name}'))}"


class Case(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        self.saved = self.folder / "report.json"

    def explain(self, program, *arguments, status=23, flags=(), confined="", **more):
        """The sentences of the JSON report, all of which the text has too."""
        command = [BIN / "tenure", "run", "--explain", "--json", self.saved, *flags, "--", BIN / program, *arguments]
        self.done = run(*(["confined", confined] if confined else []), *command, cwd=self.folder, **more)
        self.assertEqual(self.done.returncode, status, self.done.stderr)
        self.findings = json.loads(self.saved.read_text())["findings"]
        sentences = [each["what"] for finding in self.findings for each in finding["explanation"]]
        for each in sentences if "--log-path" not in flags else []:
            self.assertIn(f"\n  {each}\n", self.done.stderr)
        return sentences
