"""Frames get their names whatever the tools, the build and the program do."""

import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from programs import BIN, SOURCE, report, run

HERE = SOURCE / "tests"


def line_of(file, text):
    return next(number for number, line in enumerate((HERE / file).read_text().splitlines(), 1) if text in line)


def lead_of(found):
    finding, = found["findings"]
    return finding["stack"][finding["lead"]]


class Symbolizers(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="a b;$x ")
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def script(self, name, body):
        path = self.folder / name
        path.write_text(f"#!/bin/sh\nPATH={os.environ['PATH']}\n{body}\n")
        path.chmod(0o755)
        return path

    def assert_named(self, found):
        lead = lead_of(found)
        self.assertEqual((lead["function"], lead["symbol"], Path(lead["file"]).name, lead["line"]),
                         ("lose_block()", "_Z10lose_blockv", "host.cpp", line_of("report/host.cpp", "malloc(48)")))
        self.assertEqual(found["notes"], [])

    def test_each_tool_names_a_program_in_an_awkward_folder(self):
        copy = shutil.copy(BIN / "symbols_host", self.folder)
        for tool in ("", "addr2line"):
            self.assert_named(report(copy, options=f"symbolizer={tool}")[1])

    def test_each_compiler_with_and_without_pie_and_optimisation(self):
        runtime, = BIN.parent.glob("**/symbols_process.dir/**/*.o")
        ids = set()
        for compiler, flags in (("g++", "-O0 -no-pie"), ("g++", "-O1 -pie -fPIE"), ("clang++", "-O0 -pie -fPIE")):
            program = self.folder / "program"
            subprocess.run([compiler, "-std=c++17", "-g", *flags.split(), HERE / "suppress/leaks.cpp",
                            HERE / "suppress/leaks_library.cpp", runtime, "-pthread", "-o", program], check=True)
            for tool in ("addr2line", ""):
                with self.subTest(compiler=compiler, flags=flags, tool=tool):
                    finding, = report(program, "inlined", options=f"symbolizer={tool}")[1]["findings"]
                    inner, outer = finding["stack"][1:3]
                    self.assertTrue(inner["inlined"])
                    self.assertEqual(inner["line"], line_of("suppress/leaks.cpp", "void folded"))
                    self.assertEqual(inner["function"], "ns::folded(unsigned long)")
                    self.assertEqual(outer["function"], "ns::caller(unsigned long)")
            ids.add(finding["id"])
        self.assertEqual(len(ids), 1)

    def test_the_program_cannot_tell_that_a_tool_ran(self):
        self.assertEqual(run("symbols_host", "children").stdout, "named=1 signals=1 own=1 others=0\n")

    def test_valgrind_does_not_repeat_the_programs_output(self):
        result = subprocess.run(["valgrind", "-q", BIN / "symbols_names", "-tc=threads*"],
                                capture_output=True, text=True)
        self.assertEqual((result.returncode, result.stderr, result.stdout.count("doctest version")), (0, "", 1))

    def test_ignored_sigchld_and_closed_streams(self):
        for way in ("ignore_sigchld", "close_stdio"):
            self.assert_named(report("symbols_host", way)[1])

    def test_start_up_frames_are_only_in_the_json(self):
        for way, last in (("plain", "main host.cpp"), ("thread", "lose_block() host.cpp")):
            result, found = report("symbols_host", way)
            self.assertIn(last, [line for line in result.stderr.splitlines() if line.startswith("    #")][-1])
            self.assertTrue(found["findings"][0]["stack"][-1]["start_up"])

    def test_without_a_tool_boost_names_the_frames(self):
        self.assert_named(report("symbols_host", env={"PATH": "/no/such"})[1])

    def test_a_tool_that_was_asked_for_and_fails_is_named_in_a_note(self):
        for options, cause in (("symbolizer=/no/such", "/no/such was not found"),
                               (f"symbolizer='{self.script('dies', 'kill -9 $$')}'", "gave no answer"),
                               (f"symbolizer='{self.script('babbles', 'yes 0x | head -1000')}'", "gave no answer")):
            found = report("symbols_host", options=options)[1]
            self.assertRegex(found["notes"].pop(), cause + ", so Boost.Stacktrace named the frames")
            self.assert_named(found)

    def test_where_lines_are_missing_the_note_says_why(self):
        for program, options, environment, cause in (
                ("symbols_host", "symbolizer=none", {}, "symbolizer=none"),
                ("symbols_header_only", "", {"PATH": "/no/such"}, "neither llvm-symbolizer nor addr2line is on PATH"),
                ("symbols_host", f"symbolizer='{self.script('hangs', 'exec sleep 600')}':symbolizer_timeout=100", {},
                 "took longer")):
            result = run(program, options=options, env=environment)
            self.assertEqual(result.returncode, 23)
            self.assertRegex(result.stderr, rf"#1 lose_block\(\) {program}\+0x[0-9a-f]+\n")
            self.assertIn(cause, result.stderr)

    def test_addr2line_stands_in_for_a_broken_llvm_symbolizer(self):
        self.script("llvm-symbolizer", "exit 1")
        self.assert_named(report("symbols_host", env={"PATH": f"{self.folder}:{os.environ['PATH']}"})[1])

    def test_the_tool_gets_no_preload_and_no_settings(self):
        tool = self.script("addr2line", 'env > "$0.env"\nexec addr2line "$@"')
        self.assert_named(report("symbols_host", options=f"symbolizer='{tool}'", env={"LD_PRELOAD": "libm.so.6"})[1])
        self.assertNotRegex(Path(f"{tool}.env").read_text(), "LD_PRELOAD|TENURE_OPTIONS")

    def test_a_stripped_program_gets_no_wrong_name_and_a_debug_file_brings_them_back(self):
        copy, debug = self.folder / "copy", self.folder / "copy.debug"
        subprocess.run(["objcopy", "--only-keep-debug", BIN / "symbols_host", debug], check=True)
        subprocess.run(["objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", BIN / "symbols_host", copy],
                       check=True)
        self.assert_named(report(copy)[1])
        debug.unlink()
        result, found = report(copy)
        self.assertEqual(lead_of(found)["function"], "")
        self.assertRegex(result.stderr, r"#1 copy\+0x[0-9a-f]+\n +#2 copy\+0x[0-9a-f]+\n\n")
        self.assertIn("build it with -g", result.stderr)
