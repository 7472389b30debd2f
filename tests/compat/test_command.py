"""The command takes the flags of release 0.1, and opens the whole of its files."""

import json
import tempfile
import unittest
from pathlib import Path

from programs import BIN, SOURCE, run

SAVED = SOURCE / "tests/compat/saved"
REPORT = SAVED / "report.json"
RECORDING = SAVED / "recording.jsonl"
SUBJECT = BIN / "compat_subject"


class Command(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def tenure(self, *words, status=0):
        result = run("tenure", *words, cwd=self.folder)
        self.assertEqual(result.returncode, status, result.stderr)
        return result.stdout

    def test_version_and_help(self):
        self.assertRegex(self.tenure("--version"), r"^tenure \d+\.\d+")
        for name in ("run", "diff", "export", "html", "view"):
            self.assertIn(name, self.tenure(name, "--help"))

    def test_run(self):
        (self.folder / "rules").write_text("leak:nothing_has_this_name\n")
        flags = """--json out.json --html out.html --log-path log --suppressions rules --show listed --strict --children
                   --exit-code 9 --record heap.jsonl --record-interval 100 --report-signal USR1 --set depth=32"""
        self.tenure("run", *flags.split(), "--", SUBJECT, 1, status=9)
        for written in ("out.json", "out.html", "log.*", "heap.jsonl"):
            self.assertTrue(list(self.folder.glob(written)), written)

    def test_the_saved_report_covers_its_leaks_and_no_more(self):
        self.tenure("run", "--baseline", REPORT, "--", SUBJECT, 1)
        self.tenure("run", "--baseline", REPORT, "--", SUBJECT, 1, 2, status=23)

    def test_diff(self):
        self.tenure("diff", "--strict", REPORT, REPORT)
        self.tenure("run", "--json", "more.json", "--", SUBJECT, 1, 2, status=23)
        text = self.tenure("diff", "--top", 1, "--json", "grown.json", "--strict", REPORT, "more.json", status=23)
        self.assertIn("lose_block", text)
        self.assertEqual(json.loads((self.folder / "grown.json").read_text())["check"], "difference")

    def test_export_has_every_finding(self):
        text = self.tenure("export", "-f", "text", REPORT)
        stacks = self.tenure("export", "--format", "collapsed", "--by-count", REPORT)
        for function in ("lose_ticket", "lose_block"):
            self.assertIn(function, text)
            self.assertIn(function, stacks)
        self.tenure("export", "--format", "sarif", "--source-root", ".", "--output", "out.sarif", REPORT)
        sarif = (self.folder / "out.sarif").read_text()
        for finding in json.loads(REPORT.read_text())["findings"]:
            self.assertIn(finding["id"], sarif)

    def test_the_recording_opens_to_its_last_frame(self):
        last = [line for line in map(json.loads, RECORDING.read_text().splitlines()) if line["type"] == "frame"][-1]
        self.tenure("export", "-f", "collapsed", "-o", "stacks", RECORDING)
        weights = [int(line.split()[-1]) for line in (self.folder / "stacks").read_text().splitlines()]
        self.assertEqual(sum(weights), last["live"]["bytes"])
        for flag in ("--no-color", "--no-colour"):
            self.assertIn("lose_block", self.tenure("view", flag, RECORDING))

    def test_html(self):
        self.tenure("html", "--no-source", "-o", "report.html", REPORT)
        self.tenure("html", "--output", "recording.html", RECORDING)
        for page in ("report.html", "recording.html"):
            self.assertIn("lose_block", (self.folder / page).read_text())
