"""However a run ends, it does not pass for checked, and its report reaches the right place."""

import json
import os
import select
import subprocess
import tempfile
from pathlib import Path

from programs import BIN, report, run
from verdicts import PROGRAM, VerdictTest

SUDDEN = ("_exit", "_Exit", "quick_exit", "exit_group", "last_thread")


class Endings(VerdictTest):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def test_a_sudden_end_says_so_and_fails_under_strict(self):
        for way in SUDDEN:
            with self.subTest(way):
                result = run(PROGRAM, "ends", env={"END": way})
                self.assertEqual((result.returncode, result.stderr.count("leaks were not checked")), (0, 1))
                self.assertEqual(run(PROGRAM, "ends", env={"END": way}, options="strict=1").returncode, 23)
        self.assert_silent("ends", "fixed", env={"END": "return"}, options="strict=1")

    def test_a_program_that_has_checked_itself_leaves_in_silence_unless_strict(self):
        self.assert_silent("checks_itself_and_ends", env={"END": "_Exit"})
        result = run(PROGRAM, "checks_itself_and_ends", env={"END": "_Exit"}, options="strict=1")
        self.assertEqual((result.returncode, result.stderr.count("leaks were not checked")), (23, 1))

    def test_misuse_is_not_lost(self):
        for scenario, words in (("frees_twice_and_ends", "freed twice"), ("closes_twice_and_ends", "closed twice")):
            for way in ("return", *SUDDEN):
                with self.subTest(scenario=scenario, way=way):
                    result, found = report(PROGRAM, scenario, env={"END": way})
                    self.assertEqual((result.returncode, result.stderr.count(words)), (23, 1), result.stderr)
                    self.assertEqual([each["detail"] for each in found["findings"] if each["fails"]], [words])
                    self.assertEqual(run(PROGRAM, scenario, "fixed", env={"END": way}).returncode, 0)
        self.assertIn("freed twice", run(PROGRAM, "frees_twice_and_ends", env={"END": "signal"}).stderr)

    def test_a_forked_child_owes_no_check_but_shows_its_misuse(self):
        more = {"env": {"END": "_exit"}, "options": "strict=1"}
        self.assertEqual(self.assert_silent("child_ends", "fixed", **more).stdout, "0\n")
        self.assertEqual(run(PROGRAM, "child_ends", **more).stdout, "23\n")

    def test_an_older_report_does_not_stay_unless_it_is_the_baseline(self):
        path = self.folder / "r.json"
        for way, more, verdict in (("_exit", "", "incomplete"), ("signal", "", "incomplete"),
                                   ("signal", f":baseline={path}", "clean")):
            with self.subTest(way=way, more=more):
                self.assert_silent("ends", "fixed", env={"END": "return"}, options=f"json={path}")
                run(PROGRAM, "ends", env={"END": way}, options=f"json={path}{more}")
                self.assertEqual(json.loads(path.read_text())["verdict"], verdict)

    def test_a_check_that_is_turned_off_is_not_clean(self):
        for env in ({"LSAN_OPTIONS": "detect_leaks=0"}, {"TURNED_OFF": "1"}):
            with self.subTest(env):
                self.assertEqual(report(PROGRAM, "leak", env=env)[1]["verdict"], "incomplete")
                result = run(PROGRAM, "leak", "fixed", env=env, options="strict=1")
                self.assertEqual(result.returncode, 23)
                self.assertIn("leaks were not checked", result.stderr)
        self.assert_silent("leak", options="strict=1:detect_leaks=0")

    def test_the_report_goes_to_the_first_stderr_and_never_to_a_data_file(self):
        for way in ("stderr", "all", "others_first", "range"):
            with self.subTest(way):
                data = self.folder / way
                result = run(PROGRAM, "data_file_takes_stderr", env={"CLOSE": way, "DATA": str(data)})
                self.assertEqual((result.returncode, data.read_text()), (23, "data\n"))
                # One call that closes every descriptor leaves no way to it.
                self.assertEqual("lose_block" in result.stderr, way != "range")

    def test_a_daemon_does_not_hold_its_parents_stderr_open(self):
        reading, writing = os.pipe()
        self.addCleanup(os.close, writing)
        self.addCleanup(os.close, reading)
        result = subprocess.run([BIN / PROGRAM, "detaches"], stdin=reading, capture_output=True, timeout=60)
        self.assertEqual((result.returncode, result.stderr), (0, b""))
        with subprocess.Popen([BIN / PROGRAM, "detaches", "fixed"], stdin=subprocess.PIPE,
                              stderr=subprocess.PIPE) as unforked:
            self.assertEqual(select.select([unforked.stderr], [], [], 60)[0], [unforked.stderr])
            self.assertIsNone(unforked.poll())
