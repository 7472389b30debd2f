"""Real programs give the same output under tenure run, and Valgrind agrees with what it reports."""

import json
import re
import subprocess
import sys

from programs import BIN, SOURCE, run
from samples import Case


class RealPrograms(Case):
    def check(self, *command, text=""):
        plain = subprocess.run(command, input=text, capture_output=True, text=True, check=True, cwd=self.folder)
        self.assertTrue(plain.stdout)
        path = self.folder / "report.json"
        for more in [["--record", "heap.jsonl", "--record-interval", 10], []]:
            traced = run("tenure", "run", "--json", path, "--log-path", "log", "--exit-code", 0, *more, "--", *command,
                         input=text, cwd=self.folder)
            self.assertEqual((traced.returncode, traced.stdout, traced.stderr), (0, plain.stdout, plain.stderr))
        report = json.loads(path.read_text())
        self.assertEqual((report["gaps"], report["errors"]), ([], []))
        self.assertEqual([each["detail"] for each in report["findings"] if each["problem"] == "misuse"], [])
        lost = sum(part["size"]["bytes"] for each in report["findings"] for part in [each, *each["held"]]
                   if part["resource"] == "heap" and part["state"] in ("lost", "indirectly_lost"))
        if lost:
            self.assertLessEqual(lost, self.lost_under_valgrind(command, text))
        return lost

    def lost_under_valgrind(self, command, text):
        log = subprocess.run(["valgrind", "--leak-check=summary", "--undef-value-errors=no", *command], input=text,
                             capture_output=True, text=True, cwd=self.folder).stderr
        return sum(int(size.replace(",", "")) for size in re.findall(r"(?:definitely|indirectly) lost: ([\d,]+)", log))

    def test_python(self):
        self.check(sys.executable, "-c", "import json, subprocess, threading\n"
                   "t = threading.Thread(target=print, args=[json.dumps({'a': [1] * 9})]); t.start(); t.join()\n"
                   "print(subprocess.check_output(['echo', 'child']))")

    def test_git(self):
        self.file("a", b"one\n")
        for command in ["init -q", "add a", "-c user.name=A -c user.email=a@b commit -qm a"]:
            subprocess.run(["git", *command.split()], cwd=self.folder, check=True)
        self.check("git", "log", "--stat", "-p")

    def test_sqlite(self):
        self.check("sqlite3", text="create table t(a); insert into t select value from generate_series(1, 5000);"
                                   "create index i on t(a); select sum(a) from t;\n")

    def test_perl(self):
        self.check("perl", "-e", 'my %h = map { $_ => "x" x $_ } 1..500; print scalar(keys %h), `echo child`')

    def test_sort(self):
        self.check("sort", "-n", text="".join(f"{number * 7919 % 20011}\n" for number in range(20000)))

    def test_cmake(self):
        self.check("cmake", "-E", "sha256sum", SOURCE / "CMakeLists.txt")
        script = self.file("script.cmake", b'foreach(n RANGE 99)\nmessage(STATUS "${n}")\nendforeach()')
        self.check("cmake", "-P", script)

    def test_make_builds_a_project(self):
        self.file("main.c", b"#include <stdlib.h>\nint twice(int);\nint main(void) { return !malloc(twice(333)); }\n")
        self.file("twice.c", b"int twice(int n) { return 2 * n; }\n")
        self.file("Makefile", b"CC = gcc\ncheck: app\n\t./app\n\t@echo passed && rm app *.o\n"
                              b"app: main.o twice.o\n\t$(CC) -o $@ $^\n")
        plain = run("/usr/bin/make", cwd=self.folder)
        self.assertIn("passed", plain.stdout)
        traced = run("tenure", "run", "--children", "--log-path", "log", "--set", "symbolizer=none", "make",
                     cwd=self.folder)
        self.assertEqual((traced.returncode, traced.stdout), (23, plain.stdout))
        self.assertRegex(traced.stderr,
                         r"\Atenure: the check failed in .*\bapp\b.*\n(tenure: no complete check.*\n)?\Z")
        self.assertTrue(any("leak of 666 bytes" in log.read_text() for log in self.folder.glob("log.*")))

    def test_a_planted_leak(self):
        self.assertEqual(self.check(BIN / "subject", "grow", text="\n"), 0)
        self.assertEqual(self.lost_under_valgrind([BIN / "subject", "leak"], ""), 4321)

    def test_under_gdb(self):
        result = subprocess.run(["gdb", "-nx", "-batch", "-ex", "set breakpoint pending on", "-ex", "break make_buffer",
                                 "-ex", "run", "-ex", "continue", "--args", BIN / "tenure", "run", "--",
                                 BIN / "subject", "leak"], capture_output=True, text=True, timeout=120)
        self.assertIn("make_buffer (release=false)", result.stdout)
        self.assertIn("Direct leak of 4321 bytes", result.stderr)
        self.assertIn("exited with code 027", result.stdout)
