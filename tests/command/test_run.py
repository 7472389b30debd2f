"""tenure run: the program behaves as without it, and is checked."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

from programs import BIN, run
from samples import Case

SUBJECT = BIN / "subject"


class Checks(Case):
    def test_a_leak_is_caught_and_its_twin_is_silent(self):
        result = run("tenure", "run", "--", SUBJECT, "leak")
        self.assertEqual(result.returncode, 23)
        self.assertRegex(result.stderr, r"Direct leak of 4321 bytes in 1 block\s+make_buffer \(subject.cpp:\d+\)")
        self.tenure("run", "--", SUBJECT, "clean")

    def test_children_are_checked_only_on_request(self):
        script = ["bash", "-c", f'"{SUBJECT}" leak; echo $?']
        self.assertEqual(run("tenure", "run", "--", *script).stdout, "0\n")
        result = run("tenure", "run", "--children", "--", *script)
        self.assertEqual((result.returncode, result.stdout), (23, "0\n"))
        self.assertEqual(run("tenure", "run", "--record", "heap", "--", *script, cwd=self.folder).stdout, "0\n")
        self.assertEqual(os.listdir(self.folder), ["heap"])
        self.assertEqual(run("tenure", "run", "--", "env", SUBJECT, "leak").returncode, 23)

    def test_a_recording_goes_on_after_exec_though_a_forked_child_lives(self):
        script = f'pipe R, W; fcntl W, 2, 0; if (!fork) {{ close W; <R>; exit }} exec "{SUBJECT}"'
        self.tenure("run", "--record", "heap", "--", "perl", "-e", script, cwd=self.folder)
        self.assertEqual(os.listdir(self.folder), ["heap"])
        self.assertEqual(json.loads((self.folder / "heap").read_text().split("\n")[0])["program"], str(SUBJECT))

    def test_misuse_outlasts_an_exec_and_a_childs_death(self):
        path = self.folder / "r.json"
        for mode in ([], ["--strict"], ["--children"]):
            for mistake, status in (("free", 23), ("close", 23), ("neither", 0)):
                with self.subTest(mode=mode, mistake=mistake):
                    result = run("tenure", "run", *mode, "--json", path, "--", BIN / "misuser", mistake, SUBJECT)
                    self.assertEqual((result.returncode, "twice" in result.stderr), (status, status != 0))
                    self.assertEqual(json.loads(path.read_text())["verdict"], "failed" if status else "clean")
        for mistake, status in (("free", 23), ("neither", 0)):
            script = f'"{BIN / "misuser"}" {mistake}; exit 0'
            self.assertEqual(run("tenure", "run", "--children", "--", "sh", "-c", script).returncode, status)

    def test_an_exec_from_a_tiny_stack(self):
        result = run("tenure", "run", "--children", "--", BIN / "death_tests", "--gtest_death_test_style=threadsafe")
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)

    def test_options(self):
        leak = ["--", SUBJECT, "leak"]
        self.assertEqual(run("tenure", "run", "--exit-code", 9, *leak).returncode, 9)
        self.assertEqual(run("tenure", "run", *leak, options="exitcode=8").returncode, 8)
        self.assertEqual(run("tenure", "run", "--set", "exitcode=7", *leak, options="exitcode=8").returncode, 7)
        rules = [self.file("one", b"leak:make_buffer\n"), self.file("two", b"leak:other\n")]
        self.tenure("run", "--suppressions", rules[0], "--suppressions", rules[1], *leak)
        self.assertIn("remember", run("tenure", "run", "--show", "reachable", SUBJECT, "grow", input="\n").stderr)

    def test_paths_survive_odd_characters_and_a_change_of_folder(self):
        name = "it's a: b,c=d.json"
        result = run("tenure", "run", "--json", name, "--log-path", "log.%p", "--", "env", "-C", "/", SUBJECT, "leak",
                     cwd=self.folder)
        self.assertEqual((result.returncode, result.stderr), (23, ""))
        process = json.loads((self.folder / name).read_text())["process"]
        self.assertIn("4321 bytes", (self.folder / f"log.{process}").read_text())
        self.tenure("run", "--baseline", name, "--", SUBJECT, "leak", cwd=self.folder)

    def test_a_page_has_the_report_and_a_recording(self):
        page = self.folder / "page.html"
        result = run("tenure", "run", "--html", page, "--", SUBJECT, "leak", env={"TMPDIR": str(self.folder)})
        self.assertEqual(result.returncode, 23)
        for part in ["The page shows this line.", '"tenure-report"', '"cell_bytes"']:
            self.assertIn(part, page.read_text())
        self.assertEqual(list(self.folder.iterdir()), [page])

    def test_a_page_never_shows_an_earlier_run(self):
        page, earlier = self.folder / "page.html", self.folder / "r.json"
        run("tenure", "run", "--json", earlier, "--", SUBJECT, "leak")
        result = run("tenure", "run", "--json", earlier, "--html", page, "--", "sh", "-c", "kill -9 $$")
        self.assertEqual(result.returncode, -9)
        self.assertRegex(result.stderr, "no findings|no report")
        self.assertNotIn("make_buffer", page.read_text() if page.exists() else "")

    def test_it_finds_its_library_after_a_move(self):
        prefix = self.folder / "moved here"
        subprocess.run(["cmake", "--install", BIN.parent / "tools", "--prefix", self.folder / "installed"], check=True,
                       capture_output=True)
        (self.folder / "installed").rename(prefix)
        (self.folder / "link").symlink_to(prefix / "bin/tenure")
        self.assertEqual(run(self.folder / "link", "run", SUBJECT, "leak").returncode, 23)
        self.assertEqual(run(self.folder / "link", "run", "env", "-i", SUBJECT, "leak").returncode, 23)
        library_folder = next(prefix.rglob("libtenure-preload.so")).parent
        for folders in ["/own", f"/own:{library_folder}"]:
            shown = run(self.folder / "link", "run", "env", "printenv", "LD_LIBRARY_PATH", "LD_PRELOAD",
                        env={"LD_LIBRARY_PATH": folders})
            self.assertEqual(shown.stdout, folders + "\n")
        next(prefix.rglob("libtenure-preload.so")).unlink()
        self.assertIn("cannot find its library", run(self.folder / "link", "run", SUBJECT, "leak").stderr)

    def test_it_needs_no_proc(self):
        hidden = ["--user", "--map-root-user", "--mount", "sh", "-c", 'mount -t tmpfs none /proc && exec "$@"', "sh"]
        if run("/usr/bin/unshare", *hidden, "true").returncode != 0:
            self.skipTest("this system allows no mount namespace")
        for options in [[], ["--children"]]:
            result = run("/usr/bin/unshare", *hidden, BIN / "tenure", "run", *options, "env", SUBJECT, "leak")
            self.assertEqual(result.returncode, 23, result.stderr)
            self.assertIn("4321 bytes", result.stderr)


class PassesOn(Case):
    def both_ways(self):
        """In place, and with tenure waiting to write a page."""
        return [["run"], ["run", "--html", str(self.folder / "page.html")]]

    def test_arguments(self):
        words = ["--json", "--", "", "++", "[a,b]", "diff", "a b", "--help"]
        for separator in [["--"], []]:
            output = self.tenure("run", "--strict", "--set", "detect_leaks=0", *separator, "printf", "<%s>", *words)
            self.assertEqual(output, "".join(f"<{word}>" for word in words))

    def test_streams_and_status(self):
        for command in self.both_ways():
            self.assertEqual(self.tenure(*command, SUBJECT, "grow", input="one\ntwo"), "one\ntwo")
            self.assertEqual(run("tenure", *command, SUBJECT, "leak", 5).returncode, 5)

    def test_another_preloaded_library_stays(self):
        other = {"LD_PRELOAD": "libm.so.6"}
        self.assertRegex(self.tenure("run", "--children", "printenv", "LD_PRELOAD", env=other),
                         "libtenure-preload.so:libm.so.6")
        self.assertEqual(self.tenure("run", "printenv", "LD_PRELOAD", env=other), "libm.so.6\n")
        maps = self.tenure("run", "env", "cat", "/proc/self/maps", env=other)
        for library in ["libtenure-preload.so", r"/libm(\.so\.6|-2\.\d+\.so)"]:
            self.assertRegex(maps, library)

    def start(self, command, script):
        # Perl runs a handler between statements, so a wait without an end could miss a signal that came just before it.
        wait = "select undef, undef, undef, 0.05 while 1"
        process = self.enterContext(subprocess.Popen(
            [BIN / "tenure", *command, "--", "perl", "-e", f'{script}; $| = 1; print "$$\n"; {wait}'],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
            env={**os.environ, "TMPDIR": str(self.folder)}))
        self.addCleanup(process.kill)
        return process, int(process.stdout.readline())

    def test_signals(self):
        for command in self.both_ways():
            for number, script, status in [(signal.SIGTERM, "", -15),
                                           (signal.SIGUSR1, "$SIG{USR1} = sub { exit 3 }", 3)]:
                with self.subTest(command=command, signal=number):
                    process, program = self.start(command, script)
                    self.assertEqual(program == process.pid, "--html" not in command)
                    process.send_signal(number)
                    self.assertEqual(process.wait(60), status)

    def test_killing_the_command_kills_the_program(self):
        process, _ = self.start(self.both_ways()[1], "")
        process.kill()
        self.assertEqual(process.stdout.read(), b"")

    def test_a_closed_output_reaches_the_reader(self):
        process, program = self.start(self.both_ways()[1], "$SIG{USR1} = sub { close STDOUT }")
        process.send_signal(signal.SIGUSR1)
        self.assertEqual(process.stdout.read(), b"")
        self.assertTrue(Path(f"/proc/{program}").exists())

    def test_so_does_another_closed_pipe(self):
        reading, writing = os.pipe()
        with subprocess.Popen([BIN / "tenure", "run", "--children", "bash", "-c", f"exec {writing}>&-; read line"],
                              stdin=subprocess.PIPE, pass_fds=[writing]) as process, open(reading) as pipe:
            os.close(writing)
            self.assertEqual(pipe.read(), "")
            self.assertIsNone(process.poll())


class Refuses(Case):
    def untraceable(self, pattern, *args):
        self.refused(pattern, "run", *args, status=125)

    def test_static_programs_and_scripts_for_them(self):
        static = BIN / "subject_static"
        self.untraceable("cannot trace .*subject_static: it is statically linked", static)
        for line in [f"#!{static} leak", f"#! /usr/bin/env -S {static}"]:
            self.untraceable("script for .*subject_static, which is statically linked",
                             self.file("script", line.encode() + b"\n", 0o755))
        result = run("tenure", "run", "--children", static, "clean", 4)
        self.assertEqual(result.returncode, 4)
        self.assertIn("only its children are checked", result.stderr)
        script = self.file("script", f"#!{SUBJECT} leak\n".encode(), 0o755)
        self.assertEqual(run("tenure", "run", script).returncode, 23)

    def test_other_architectures_and_libraries(self):
        program = SUBJECT.read_bytes()
        self.untraceable("another architecture", self.file("mips", program[:18] + b"\x08\0" + program[20:], 0o755))
        self.untraceable("musl", self.file("musl", program.replace(b"/ld-linux", b"/ld-musl-"), 0o755))
        self.untraceable("sanitizer", self.file("asan", program.replace(b"libc.so.6", b"libasan.8"), 0o755))
        self.untraceable("damaged", self.file("cut", program[:100], 0o755))

    def test_sanitizers_however_they_are_linked(self):
        for compiler, *flags in [["gcc", "-fsanitize=address"], ["gcc", "-fsanitize=address", "-static-libasan", "-s"],
                                 ["clang", "-fsanitize=address"], ["clang", "-fsanitize=thread"],
                                 ["clang", "-fsanitize=leak", "-s"]]:
            with self.subTest(compiler=compiler, flags=flags):
                self.untraceable("uses a sanitizer.*link tenure::process", self.empty_program(compiler, *flags))
        self.assertNotEqual(run("tenure", "run", self.empty_program("clang", "-fsanitize=undefined")).returncode, 125)

    def test_bad_suppressions_and_baselines_before_the_program_runs(self):
        rules, baseline = self.file("rules", b"leak:fine\n\nlaek:typo\n"), self.file("baseline", b'{\n"format" 1}')
        for pattern, options, variables in [
                ("rules:3: expected", ["--suppressions", rules], {}),
                ("rules:3: expected", ["--set", f"suppressions={rules}"], {}),
                ("rules:3: expected", [], {"TENURE_OPTIONS": "suppressions=rules"}),
                ("rules:3: expected", [], {"LSAN_OPTIONS": "suppressions=rules"}),
                ("cannot read the suppression file .*missing", [], {"LSAN_OPTIONS": "suppressions=missing"}),
                ("baseline:2: expected", ["--baseline", baseline], {}),
                ("baseline:2: expected", [], {"TENURE_OPTIONS": "baseline=baseline"})]:
            with self.subTest(options=options, variables=variables):
                self.refused(pattern, "run", *options, "echo", "ran", status=125, env=variables, cwd=self.folder)

    def test_but_not_files_that_the_program_will_find(self):
        self.file("beside", b"leak:make_buffer\n")
        self.tenure("run", shutil.copy(SUBJECT, self.folder), "leak", env={"LSAN_OPTIONS": "suppressions=beside"})
        self.tenure("run", SUBJECT, "leak", options="baseline=new:save_baseline=new", cwd=self.folder)

    def test_set_id_programs_only_when_they_gain_an_id(self):
        path = Path(shutil.copy(SUBJECT, self.folder))
        path.chmod(0o4755)
        self.assertEqual(run("tenure", "run", path, "leak").returncode, 23)
        if os.getuid() == 0:
            os.chown(path, 65534, 0)
            path.chmod(0o4755)
        else:
            path = Path(shutil.which("su"))
        honoured = (not os.statvfs(path).f_flag & os.ST_NOSUID
                    and "NoNewPrivs:\t1" not in Path("/proc/self/status").read_text())
        self.assertEqual("is set-user-id" in run("tenure", "run", path, "--version").stderr, honoured)

    def test_what_cannot_be_run(self):
        self.refused("not in PATH; write ./subject", "run", "subject", status=127, cwd=BIN)
        self.refused("No such file", "run", self.folder / "missing", status=127)
        self.refused("Permission denied", "run", self.file("text", b"text"), status=126)
        self.refused(r"interpreter /missing/sh", "run", self.file("script", b"#!/missing/sh\n", 0o755), status=126)

    def test_bad_options_before_the_program_runs(self):
        for pattern, options in [("show=failing", ["--show", "all"]), ("unknown key", ["--set", "colour=1"]),
                                 ("can be caught", ["--json", "r", "--report-signal", "KILL"]),
                                 ("needs --json", ["--report-signal", "USR1"]), ("not expected", ["--jsn"]),
                                 ("cannot read /missing", ["--suppressions", "/missing"]),
                                 ("cannot write /missing/r", ["--json", "/missing/r"]),
                                 ("it is a folder", ["--html", self.folder])]:
            with self.subTest(pattern):
                self.untraceable(pattern, *options, "--", "echo", "ran")
        self.untraceable("no program")
        self.assertIn("--report-signal", self.tenure("run", "--help"))
