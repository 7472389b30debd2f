"""The report_signal setting."""

import json
import os
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path

from programs import BIN, run


def remembered(path):
    report = json.loads(path.read_text())
    assert report["check"] == "snapshot"
    return sum(each["size"]["bytes"] for each in report["findings"]
               if any(frame["function"].startswith("remember") for frame in each["stack"]))


class Signal(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def play(self, commands, options="json=heap.json"):
        process = run("process_signalled", options="report_signal=USR1:" + options, input=commands, cwd=self.folder)
        self.assertEqual((process.returncode, process.stderr), (0, ""))
        return process.stdout

    def names(self):
        return sorted(path.name for path in self.folder.iterdir())

    def test_each_signal_writes_a_numbered_report_even_just_before_exit(self):
        self.play("mmmrrr")
        self.assertEqual(self.names(), ["heap.1.json", "heap.2.json", "heap.3.json", "heap.json"])
        self.assertEqual(remembered(self.folder / "heap.3.json"), 3000)

    def test_other_paths(self):
        self.play("r", "")
        self.assertRegex(" ".join(self.names()), r"^tenure-\d+\.1\.json$")
        (self.folder / "a.b").mkdir()
        self.play("r", "json=a.b/heap")
        self.assertTrue((self.folder / "a.b/heap.1").exists())

    def test_a_handler_that_the_program_installs_later_runs_once_and_so_does_the_report(self):
        self.assertEqual(self.play("mhrr"), "0012")
        self.assertEqual(self.names(), ["heap.1.json", "heap.2.json", "heap.json"])

    def test_a_program_that_blocks_every_signal_still_reports(self):
        environment = {**os.environ, "TENURE_OPTIONS": "report_signal=USR1:json=/dev/stdout:check_at_exit=0"}
        with subprocess.Popen([BIN / "process_signalled"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0,
                              env=environment) as process:
            process.stdin.write(b"b")
            process.stdout.read(1)
            process.send_signal(signal.SIGUSR1)
            self.assertEqual(process.stdout.read(1), b"{")
            self.assertIn(b'"snapshot"', process.communicate(timeout=60)[0])

    def test_a_forked_child_writes_files_of_its_own(self):
        self.play("mmf")
        [path] = self.folder.glob("heap.*.1.json")
        self.assertEqual(remembered(path), 2000)

    def test_the_thread_does_not_outlive_the_program_s_own(self):
        self.assertEqual(self.play("me"), "0")
        self.assertEqual(self.play("me", "record=heap.jsonl"), "0")

    def test_the_signal_that_stops_threads_is_refused(self):
        process = run("process_signalled", options="report_signal=URG")
        self.assertIn("report_signal has no effect: that signal is also stop_signal", process.stderr)
