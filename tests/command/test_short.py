"""A report names what leaked, and is short."""

import json
import os
import platform
import re
import shutil
import subprocess
import unittest
from pathlib import Path

from programs import SOURCE, run
from samples import Case

HERE = SOURCE / "tests/command"
TYPES = {"is_Widget": "Widget", "is_Gadget": "Gadget", "is_Both": "Both", "is_Plain_unique": "Plain",
         "is_Plain_shared": "Plain", "is_Plain_allocated": "Plain", "is_Hidden": "Hidden",
         "is_Pair": "Pair<int, Pair<char, long> >", "is_string": "string", "is_string_part": "string",
         **dict.fromkeys(re.findall(r"void (no_\w+)", (HERE / "typed.cpp").read_text()), "")}


class Built(Case):
    maxDiff = None

    def setUp(self):
        super().setUp()
        self.program = self.folder / "program"
        self.saved = self.folder / "report.json"

    def build(self, source, *flags, compiler="g++"):
        self.source = Path(shutil.copy(HERE / source, self.folder))
        subprocess.run([compiler, "-std=c++17", "-g", self.source, *flags, "-o", self.program], check=True)
        self.assertEqual(run("tenure", "run", "--", self.program, "fixed").stderr, "")

    def check(self, *settings):
        flags = [word for each in settings for word in ("--set", each)]
        result = run("tenure", "run", "--json", self.saved, *flags, "--", self.program)
        self.assertEqual(result.returncode, 23, result.stderr)
        self.findings = json.loads(self.saved.read_text())["findings"]
        return result.stderr


class Types(Built):
    def by_case(self, field):
        return {next(name for call in each["stack"] if (name := call["function"].split("(")[0]) in TYPES): each[field]
                for each in self.findings}

    def test_each_compiler_names_what_is_certain_and_nothing_else(self):
        for compiler, level in (("clang++", "-O0"), ("clang++", "-O2"), ("g++", "-O2"), ("g++", "-O0")):
            with self.subTest(compiler=compiler, level=level):
                self.build("typed.cpp", level, "-fno-optimize-sibling-calls", compiler=compiler)
                text = self.check()
                self.assertEqual(self.by_case("type"), TYPES)
                self.assertEqual({each["name"] for each in self.findings}, {"block"})
                self.assertIn("Direct leak of 1 Widget (16 bytes)\n", text)
                self.assertNotIn("secret", text + self.saved.read_text())
        self.assertRegex(text, r"The largest, .*\n.*\n +1 +4096 block from no_pool .*\n(.+\n){4}\nSUMMARY")

        self.assertIn('Direct leak of 1 string (4 bytes), such as "a s"\n', self.check("show_text=1"))
        self.assertEqual({case: text for case, text in self.by_case("text").items() if text},
                         {"is_string": "a secret that is a good deal longer than...", "is_string_part": "a s",
                          "no_characters": "x" * 40 + "..."})

        # With no source, the size that the destructor frees has to tell. One that fills its block is taken for it.
        self.source.unlink()
        self.check()
        if platform.machine() == "x86_64":
            self.assertEqual(self.by_case("type"), {**TYPES, "no_only_member": "Widget"})

    def test_snapshots_growth_and_isolated_runs(self):
        text = run("typed_checks").stdout
        for headline in ("New: 1 Session (16 bytes)", "Growth of +16 bytes and +1 Session per cycle",
                         "Direct leak of 1 Session (16 bytes)"):
            self.assertIn(headline, text)
        self.assertIn("|   auto* volatile first = new Session;", text)


class Short(Built):
    def setUp(self):
        super().setUp()
        self.library = self.folder / "lib/libtail.so"
        self.library.parent.mkdir()
        subprocess.run(["g++", "-O2", "-shared", "-fPIC", "-s", HERE / "tail_library.cpp", "-o", self.library],
                       check=True)
        self.third_party = f"third_party={self.library.parent}"

    def test_one_line_is_one_entry_and_others_frames_are_folded(self):
        self.build("paths.cpp", self.library)
        text = self.check(self.third_party)
        self.assertEqual((len(self.findings), text.count("Direct leak of")), (7, 5))
        self.assertIn("tenure: 5 leaks\n", text)
        self.assertRegex(text, r"Direct leak of 6000 bytes in 3 blocks\n"
                               r"  make \(paths.cpp:15\) called malloc\n"
                               r"      15 \|   lose\(std::malloc\(size\)\);  // The line that leaks.\n"
                               r"    #1 make\(unsigned long\) paths.cpp:15\n"
                               r"    #5 std::function::operator\(\) .*\n"
                               r"    #6 through_the_standard_library\(\) paths.cpp:22\n"
                               r"    #7 main paths.cpp:29\n"
                               r"  reached by 3 paths")
        self.assertIn("reached by 3 paths", run("tenure", "export", "-f", "text", self.saved).stdout)
        for whole in (self.check(self.third_party, "full_stacks=1"),
                      run("tenure", "export", "-f", "text", "--full-stacks", self.saved).stdout):
            self.assertEqual((whole.count("Direct leak of"), whole.count("#0 malloc")), (7, 7))
            self.assertIn("#2 std::__invoke_impl", whole)

        later = self.program.stat().st_mtime + 1
        os.utime(self.source, (later, later))
        self.assertNotIn(" | ", self.check(self.third_party))
        self.source.unlink()
        os.mkfifo(self.source)
        os.utime(self.source, (0, 0))
        self.assertNotIn(" | ", self.check(self.third_party))

    @unittest.skipUnless(platform.machine() == "x86_64", "only its instructions are read")
    def test_a_function_that_ended_in_a_tail_call_is_named(self):
        for flags in ([], ["-fno-plt"], ["-fcf-protection", "-Wl,-z,ibtplt"], ["-fno-pie", "-no-pie"]):
            with self.subTest(flags=flags):
                self.build("paths.cpp", self.library, *flags)
                text = self.check(self.third_party)
                self.assertIn("main (paths.cpp:32) called library_open\n", text)
                self.assertIn("main (paths.cpp:33) called library_open_plainly (libtail.so)\n", text)
                self.assertEqual([each["callee"] for each in self.findings if each["callee"]], ["library_open"])

    def test_an_explanation_comes_first_in_text_and_sarif(self):
        self.build("paths.cpp", self.library)
        self.check(self.third_party)
        whole = json.loads(self.saved.read_text())
        largest, second, _ = whole["findings"][:3]

        def export(form, *flags):
            self.saved.write_text(json.dumps(whole))
            return run("tenure", "export", "-f", form, "--source-root", self.folder, *flags, self.saved).stdout

        second["explanation"] = [{"what": "a cycle", "stack": []}, {"what": "dropped", "stack": second["stack"][2:]}]
        self.assertIn("Direct leak of 6000 bytes in 3 blocks\n  a cycle\n  dropped\n      28 |   make(2000);\n"
                      "  make (paths.cpp:15) called malloc\n      15 | ", export("text"))
        self.assertIn("make(2000);\n    #0 main paths.cpp:28\n", export("text", "--full-stacks"))
        plain, result = json.loads(export("sarif"))["runs"][0]["results"][:2]
        self.assertNotIn("relatedLocations", plain)
        self.assertEqual(result["message"]["text"], "Direct leak of 2000 bytes in 1 block\na cycle\ndropped")
        self.assertEqual([result[key][0]["physicalLocation"]["region"]["startLine"]
                          for key in ("locations", "relatedLocations")], [28, 15])
        self.assertEqual([each["message"]["text"] for each in result["stacks"]], ["1. dropped", "2. acquired"])

        largest["explanation"] = [{"what": "overwritten", "stack": largest["stack"][1:]}]
        text = export("text")
        self.assertRegex(text, r"4000 bytes in 2 blocks\n  overwritten\n +15 \|.*\n  make .*\n    #1 ")
        self.assertIn("2000 bytes in 1 block\n  a cycle\n", text)
