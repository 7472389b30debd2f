"""The status of a run, and the reports that it leaves, however its processes end."""

import json
import os
import subprocess

from programs import BIN, run
from samples import Case, report

SUBJECT, STATIC, LAUNCHER = BIN / "subject", BIN / "subject_static", BIN / "launcher"
UNCHECKED = [["_exit"], ["assembly"], ["execv", STATIC, "clean"]]


def script(text):
    return ["bash", "-c", f"subject() {{ '{SUBJECT}' \"$@\"; }}; {text}"]


class Status(Case):
    def test_a_failing_child_fails_the_run(self):
        for options, ending, status in [([], "", 23), (["--exit-code", 9], "", 9), (["--exit-code", 0], "", 0),
                                        ([], "exit 4", 4), ([], "kill $$", -15)]:
            result = run("tenure", "run", "--children", *options, *script(f"subject leak && echo on; {ending}"))
            self.assertEqual((result.returncode, result.stdout), (status, "on\n"))
        self.assertEqual(run("tenure", "run", *script("subject leak; true"), options="children=1").returncode, 23)

    def test_a_forked_child_is_checked_but_owes_nothing(self):
        result = run("tenure", "run", "--children", LAUNCHER, "fork", "leak")
        self.assertEqual((result.returncode, result.stdout), (23, "0\n"))
        for way in [["fork", "_exit"], ["vfork", "_exit"], ["fork", "killed"], ["fork", "return"]]:
            self.tenure("run", "--children", "--strict", LAUNCHER, *way)

    def test_strict_fails_a_program_that_had_no_check(self):
        for way in UNCHECKED:
            with self.subTest(way):
                self.assertEqual(run("tenure", "run", LAUNCHER, *way).returncode, 0)
                result = run("tenure", "run", "--strict", LAUNCHER, *way)
                self.assertEqual(result.returncode, 23)
                self.assertRegex(result.stderr, "no complete check was made of 1 process: .*--strict")
        self.assertEqual(run("tenure", "run", LAUNCHER, "assembly", options="strict=1").returncode, 23)
        switched_off = {"LSAN_OPTIONS": "detect_leaks=0"}
        self.assertEqual(run("tenure", "run", "--strict", "true", env=switched_off).returncode, 23)
        self.tenure("run", "--strict", "--set", "check_at_exit=0", "true")

    def test_unchecked_children_get_one_line(self):
        ways = f"for way in _exit assembly _exit; do '{LAUNCHER}' $way; done; '{STATIC}'; exec true"
        line = "tenure: no complete check was made of 4 processes: launcher (3), subject_static"
        result = run("tenure", "run", "--children", *script(ways))
        self.assertEqual((result.returncode, result.stderr), (0, line + "\n"))
        result = run("tenure", "run", "--children", "--strict", *script(ways))
        self.assertEqual((result.returncode, result.stderr), (23, line + "; that fails under --strict\n"))
        self.tenure("run", "--strict", *script(ways))

    def test_a_child_that_links_tenure_keeps_the_status_it_has_alone(self):
        for program, scenario, variables, status in [
                ("subject_linked", "leak", {}, 23), ("subject_linked", "clean", {}, 0),
                ("subject_wrapping", "leak", {}, 0), ("subject_wrapping", "clean", {"LEAK_WRAPPER": "1"}, 23)]:
            self.assertEqual(run(program, scenario, env=variables).returncode, status)
            for options in [[], ["--children"]]:
                with self.subTest(program=program, scenario=scenario, options=options):
                    result = run("tenure", "run", *options, *script(f"'{BIN / program}' {scenario}; echo $?"),
                                 env=variables)
                    self.assertEqual(result.stdout, f"{status}\n")
                    self.assertEqual(result.returncode, 23 if options and (status or scenario == "leak") else 0)

    def test_programs_that_outlive_the_command(self):
        path = self.folder / "r.json"
        later = "subject leak; (read line; subject leak; echo $?; subject clean; echo $?) <&0 &"
        with subprocess.Popen([BIN / "tenure", "run", "--children", "--json", path, *script(later)], text=True,
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            self.assertEqual(process.wait(60), 23)
            final = path.read_text()
            output, errors = process.communicate("\n", 60)
        self.assertEqual((output, path.read_text()), ("0\n0\n", final))
        self.assertNotIn("cannot write", errors)


class Reports(Case):
    def setUp(self):
        super().setUp()
        self.folder.chmod(0o755)  # Or --children would not take it for TMPDIR.
        self.json, self.page = self.folder / "r.json", self.folder / "page.html"

    def after(self, *words):
        """The report of a run that finds those of a clean one in its place."""
        self.file("r.json", report(verdict="clean", notes=["older"]))
        self.file("page.html", b"<p>older run")
        run("tenure", "run", "--json", self.json, *words, env={"TMPDIR": str(self.folder)})
        self.assertNotIn("older", self.json.read_text())
        written = json.loads(self.json.read_text())
        if "--html" in words:
            self.assertIn(f'"verdict": "{written["verdict"]}"', self.page.read_text())
        return written

    def test_a_run_without_a_check_is_incomplete(self):
        for options in [[], ["--strict"], ["--children", "--html", self.page], ["--html", self.page]]:
            for words in [[LAUNCHER, "killed"], *([LAUNCHER, *way] for way in UNCHECKED[1:]), ["missing program"],
                          ["--show", "nonsense", "true"], ["--suppressions", "/missing", "true"]]:
                with self.subTest(options=options, words=words):
                    written = self.after(*options, *words)
                    self.assertEqual(written["verdict"], "incomplete")
                    self.assertIn("ended without a check", written["gaps"][0])
            self.assertNotEqual(self.after(*options, LAUNCHER, "_exit")["verdict"], "clean")
            self.assertEqual(self.after(*options, "true")["verdict"], "clean")
        self.assertEqual(self.after(STATIC)["verdict"], "incomplete")

    def test_so_is_one_whose_command_is_killed(self):
        self.assertEqual(self.after("--children", "--html", self.page,
                                    *script("subject clean; kill -9 $PPID; sleep 9"))["verdict"], "incomplete")

    def test_children_share_one_report(self):
        for page in [[], ["--html", self.page]]:
            written = self.after("--children", *page, *script("subject leak; subject clean; true"))
            self.assertEqual((written["verdict"], written["program"]), ("failed", str(SUBJECT)))
            self.assertEqual(written["findings"][0]["size"]["bytes"], 4321)
            self.assertEqual(self.after("--children", *page, *script(f"'{STATIC}'; true"))["verdict"], "incomplete")
            self.assertEqual(self.after("--children", *page, *script("subject clean; true"))["verdict"], "clean")

    def test_or_have_one_each(self):
        run("tenure", "run", "--children", "--json", self.folder / "%p.json", "--html", self.page,
            *script("subject leak; subject clean; kill -9 $$"))
        self.assertEqual(sorted(json.loads(each.read_text())["verdict"] for each in self.folder.glob("*.json")),
                         ["clean", "failed", "incomplete"])
        self.assertIn("make_buffer", self.page.read_text())

    def test_an_unchecked_child_that_links_tenure_does_not_speak_for_the_run(self):
        for options in [["--html", self.page], ["--strict"]]:
            written = self.after(*options, *script(f"'{BIN}/subject_linked' clean; kill -9 $$"))
            self.assertEqual(written["verdict"], "incomplete")

    def test_a_baseline_and_a_device_are_left_alone(self):
        run("tenure", "run", "--json", self.json, SUBJECT, "leak")
        saved = self.json.read_text()
        for options in [[], ["--children"]]:
            run("tenure", "run", *options, "--json", self.json, "--baseline", self.json, LAUNCHER, "killed")
            self.assertEqual(self.json.read_text(), saved)
            self.assertEqual(json.loads(self.tenure("run", *options, "--json", "/dev/stdout", "true"))["verdict"],
                             "clean")
        self.tenure("run", "--json", self.json, "--baseline", self.json, SUBJECT, "leak")

    def test_so_is_a_program_that_was_taken_for_the_path(self):
        program = self.file("program", b"#!/bin/sh\n", 0o755)
        for option in ["--json", "--html"]:
            self.refused("not in PATH", "run", option, program, "its argument", status=127)
            self.assertEqual(program.read_text(), "#!/bin/sh\n")

    def test_nothing_is_left_in_the_temporary_folder(self):
        shown = self.tenure("run", "--children", "printenv", "TENURE_RUN_LEDGER", env={"TMPDIR": str(self.folder)})
        self.assertFalse(os.path.exists(shown.strip()))
        self.assertEqual(os.listdir(self.folder), [])
