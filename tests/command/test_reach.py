"""Which programs get the preload library, and what it brings into them."""

import os
import shutil
import subprocess

from programs import BIN, run
from samples import Case

SUBJECT, STATIC, LAUNCHER = BIN / "subject", BIN / "subject_static", BIN / "launcher"
LIBRARY = BIN / "libtenure-preload.so"
EXECS = "execl execlp execle execv execvp execve execvpe fexecve execveat".split()
CHILDREN = [["spawn"], ["spawnp"], ["fork", "execv"], *(["vfork", way] for way in EXECS)]


class Library(Case):
    def test_it_brings_no_cxx_library(self):
        maps = self.tenure("run", "cat", "/proc/self/maps")
        self.assertIn(LIBRARY.name, maps)
        self.assertNotRegex(maps, r"lib(std)?c\+\+")

    def test_it_exports_only_hooks(self):
        listing = subprocess.check_output(["nm", "-DC", "--defined-only", LIBRARY], text=True)
        names = [line.split(maxsplit=2)[2] for line in listing.splitlines()]
        self.assertIn("malloc", names)
        versioned = ("CXXABI_1.3", "__cxa_guard_acquire@CXXABI_1.3")
        others = [name for name in names
                  if not name.startswith(("operator new", "operator delete")) and name not in versioned]
        self.assertEqual([name for name in others if not name.isidentifier() or name.startswith(
            ("__cxa_throw", "__cxa_begin", "__gxx", "_Unwind", "backtrace"))], [])

    def test_operator_new_fails_as_without_it(self):
        self.assertEqual(run("out_of_memory").stdout, "handler\nbad_alloc 0\nnull 0\n")
        self.assertEqual(self.tenure("run", BIN / "out_of_memory"), "handler\nbad_alloc 0\nnull 0\n")


class OwnProcess(Case):
    def test_it_is_checked_through_every_exec(self):
        for way in EXECS:
            with self.subTest(way):
                self.assertEqual(run("tenure", "run", "--exit-code", 9, LAUNCHER, way, SUBJECT, "leak").returncode, 9)
                self.tenure("run", "--strict", LAUNCHER, way, SUBJECT, "clean")
        self.assertEqual(run("tenure", "run", "bash", "-c", f'exec -c "{SUBJECT}" leak').returncode, 23)

    def test_a_failed_exec_changes_nothing(self):
        for options in [[], ["--children"]]:
            for way in [["execv"], ["execvp"], ["spawn"], ["vfork", "execv"]]:
                self.tenure("run", "--strict", *options, LAUNCHER, *way, self.folder / "missing", "clean")

    def test_children_do_not_get_the_library(self):
        for options in [[], ["--html", self.folder / "page.html"]]:
            shown = self.tenure("run", *options, "--exit-code", 0, "--log-path", self.folder / "log", "bash", "-c",
                                "cat /proc/self/maps; env; true")
            self.assertNotRegex(shown, "libtenure|LD_PRELOAD")
            self.assertIn("TENURE_OPTIONS=", shown)
        for way in CHILDREN:
            self.assertEqual(self.tenure("run", LAUNCHER, *way, "/usr/bin/env", "--"), "0\n")

    def test_an_untraceable_exec_gets_one_line(self):
        for way in ["execv", "execlp", "fexecve"]:
            result = run("tenure", "run", LAUNCHER, way, STATIC, "leak")
            self.assertEqual(result.returncode, 0)
            self.assertRegex(result.stderr, r"\Atenure: leaks are not checked in .*: it is statically linked.*\n\Z")

    def test_a_run_inside_a_run_is_its_own(self):
        for outer in [[], ["--children"]]:
            for inner in [[], ["--children"]]:
                result = run("tenure", "run", *outer, BIN / "tenure", "run", *inner, "--exit-code", 9, SUBJECT, "leak")
                self.assertEqual(result.returncode, 9, result.stderr)


class Children(Case):
    def test_each_is_checked_and_keeps_its_status(self):
        for way in CHILDREN:
            with self.subTest(way):
                result = run("tenure", "run", "--children", LAUNCHER, *way, SUBJECT, "leak")
                self.assertEqual((result.returncode, result.stdout), (23, "0\n"))
                self.assertIn("4321 bytes", result.stderr)
                self.assertIn("tenure: the check failed in 1 process: subject\n", result.stderr)
                self.tenure("run", "--children", "--strict", LAUNCHER, *way, SUBJECT, "clean")

    def test_a_sanitized_one_starts(self):
        for compiler, *flags in [["gcc", "-fsanitize=address"], ["clang", "-fsanitize=address"]]:
            program = self.empty_program(compiler, *flags)
            for words in [[LAUNCHER, "spawn", program], ["--children", LAUNCHER, "spawn", program],
                          ["--children", LAUNCHER, "spawn", self.file("script", f"#!{program}\n".encode(), 0o755)]]:
                with self.subTest(compiler=compiler, words=words):
                    self.assertEqual(run("tenure", "run", *words).stdout, "0\n")
            result = run("tenure", "run", "env", "ASAN_OPTIONS=detect_leaks=0", program)
            self.assertEqual(result.returncode, 0, result.stderr)

    def test_one_of_another_user(self):
        as_nobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
        if os.getuid() != 0 or subprocess.run([*as_nobody, "true"]).returncode != 0:
            self.skipTest("only root can start one")
        self.folder.chmod(0o755)
        command, library, subject = (shutil.copy(each, self.folder) for each in [BIN / "tenure", LIBRARY, SUBJECT])
        private = self.folder / "private"
        private.mkdir(0o700)
        words = ["run", "--children", "--json", private / "r.json", "bash", "-c", '"$@"; echo $?', "bash", *as_nobody,
                 "env", subject, "leak"]
        result = run(command, *words, env={"TMPDIR": str(private)})
        self.assertEqual((result.returncode, result.stdout), (23, "0\n"))
        self.assertIn("make_buffer", (private / "r.json").read_text())
        os.chmod(library, 0o700)
        result = run(command, *words)
        self.assertEqual((result.returncode, result.stdout, result.stderr),
                         (0, "0\n", "tenure: no complete check was made of 1 process: env\n"))
