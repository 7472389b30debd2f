"""Where reports go, and that writing one never harms the program."""

import fcntl
import json
import os
import pty
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from programs import BIN, SOURCE, report, run

LEAK = "Direct leak of 48 bytes in 1 block"


class Delivery(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def status_with_stderr(self, descriptor, **environment):
        environment["PATH"] = os.environ["PATH"]
        return subprocess.run([BIN / "report_host"], stderr=descriptor, env=environment, timeout=60).returncode

    def test_a_clean_run_prints_nothing_but_writes_its_json(self):
        result, found = report("report_host", "plain", "fixed", options=f"log_path={self.folder}/log")
        self.assertEqual((result.returncode, result.stderr, found["verdict"]), (0, "", "clean"))
        self.assertEqual(found["program"], str((BIN / "report_host").resolve()))
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_the_json_has_the_documented_fields(self):
        _, found = report("report_host")
        sections = (SOURCE / "docs/formats.md").read_text().split("\n## ")[1:4]
        values = (found, found["findings"][0], found["findings"][0]["stack"][0])
        for section, value in zip(sections, values):
            cells = re.findall(r"^\| (`.*?) \|", section, re.M)
            self.assertEqual(set(re.findall(r"`(\w+)`", " ".join(cells))), set(value))

    def test_every_option_is_documented(self):
        result = run("report_host", "plain", "fixed", options="stritc=1")
        self.assertEqual((result.returncode, result.stderr.count("\n")), (0, 1))
        self.assertIn("'stritc=1'", result.stderr)
        documented = re.findall(r"^\| `(\w+)` \|", (SOURCE / "docs/options.md").read_text(), re.M)
        self.assertEqual(sorted(documented), result.stderr.split("Valid keys: ")[1].split())

    def test_settings_from_code_come_last(self):
        self.assertEqual(run("report_host", "configure", options="exitcode=9").returncode, 42)

    def test_paths_take_the_process_id_and_survive_chdir(self):
        for log, name in (("log", "log.{}"), ("a-%p.txt", "a-{}.txt")):
            result = run("report_host", "chdir", options=f"log_path={log}:json=%p.json", cwd=self.folder)
            self.assertEqual((result.returncode, result.stderr), (23, ""))
            saved, = self.folder.glob("*.json")
            self.assertEqual(json.loads(saved.read_text())["process"], int(saved.stem))
            self.assertIn(LEAK, (self.folder / name.format(saved.stem)).read_text())
            saved.unlink()

    def test_json_replaces_the_file_in_one_step_and_keeps_a_link(self):
        target, link = self.folder / "target", self.folder / "link"
        target.write_text("old")
        link.symlink_to(target)
        with target.open() as reader:
            run("report_host", options=f"json={link}")
            self.assertEqual(reader.read(), "old")
        self.assertTrue(link.is_symlink())
        self.assertEqual(json.loads(target.read_text())["verdict"], "failed")
        self.assertEqual(sorted(self.folder.iterdir()), [link, target])

    def test_standard_output_works_as_a_path(self):
        self.assertEqual(json.loads(run("report_host", options="json=/dev/stdout").stdout)["verdict"], "failed")
        self.assertIn(LEAK, run("report_host", options="log_path=stdout").stdout)

    def test_an_unwritable_path_falls_back_to_stderr(self):
        os.mkfifo(self.folder / "unread")
        for path in ("/no/such/folder/x", "/dev/full", self.folder / "unread"):
            for key, content in (("log_path", LEAK), ("json", '"format": "tenure-report"')):
                result = run("report_host", options=f"{key}={path}")
                self.assertEqual(result.returncode, 23)
                self.assertIn(f"tenure: cannot write {path}", result.stderr)
                self.assertIn(content, result.stderr)

    def test_a_limit_on_file_size_does_not_kill_the_program(self):
        result = run("report_host", "no_file_size", options=f"json={self.folder}/x")
        self.assertEqual(result.returncode, 23)
        self.assertIn("File too large", result.stderr)
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_a_full_or_broken_pipe_neither_hangs_nor_kills(self):
        reader, writer = os.pipe()
        self.addCleanup(os.close, writer)
        os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
        self.assertEqual(self.status_with_stderr(writer, TENURE_OPTIONS="write_timeout=50"), 23)
        os.close(reader)
        self.assertEqual(self.status_with_stderr(writer), 23)

    def test_colour_is_only_for_a_terminal(self):
        self.assertNotIn("\033", run("report_host", env={"TERM": "xterm"}).stderr)
        for environment, coloured in (({"TERM": "xterm"}, True), ({"TERM": "xterm", "NO_COLOR": "1"}, False),
                                      ({"TERM": "xterm", "NO_COLOR": ""}, True), ({"TERM": "dumb"}, False)):
            reader, writer = pty.openpty()
            self.status_with_stderr(writer, **environment)
            self.assertEqual(os.read(reader, 4096).startswith(b"\033[1;31m"), coloured)
            os.close(reader)
            os.close(writer)

    def test_a_set_group_id_program_ignores_the_environment(self):
        copy = Path(shutil.copy(BIN / "report_host", self.folder))
        groups = [1] if os.getuid() == 0 else [each for each in os.getgroups() if each != os.getgid()]
        if not groups or os.statvfs(copy).f_flag & os.ST_NOSUID:
            self.skipTest("this user cannot make a set-group-id program here")
        os.chown(copy, -1, groups[0])
        copy.chmod(0o2755)
        result = run(copy, options=f"json={self.folder}/x:exitcode=5", env={"LSAN_OPTIONS": "exitcode=6"})
        self.assertEqual(result.returncode, 23)
        self.assertFalse((self.folder / "x").exists())
