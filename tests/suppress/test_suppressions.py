"""Gives the same rules to tenure, LeakSanitizer and Valgrind, and compares what each still reports."""

import json
import os
import re
import subprocess
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from programs import BIN, report, run

SIZE = 1000  # Of the block that the first scenario leaks.

# The scenario, the file, and whether its leak is suppressed.
LSAN_RULES = [
    ("owner", "leak:owner", True),
    ("owner", "leak:Owner", False),
    ("owner", "leak:ns*ner(", True),
    ("owner", "leak:^ns::own", True),
    ("owner", "leak:^owner", False),
    ("owner", "leak:^ns::owner$", False),
    ("owner", "leak:^ns::owner(int)$", True),
    ("owner", "leak:owner(int)$ignored", True),
    ("owner", "leak:^ns::*$", True),
    ("owner", "leak:ow?er", False),
    ("owner", "leak:_ZN2ns5ownerEi", False),
    ("owner", "leak:leaks.cpp", True),
    ("owner", "leak:leaks.cpp:17", False),
    ("owner", "leak:calloc", True),
    ("owner", "leak:^main$", True),
    ("owner", "  # leak:owner", False),
    ("owner", "leak:owner # why", False),
    ("owner", " \tleak:owner \t\r", True),
    ("owner", "leak: owner", False),
    ("c", "leak:foo$", False),
    ("c", "leak:_foo$", True),
    ("new", "leak:operator new[]", True),
    ("inlined", "leak:folded", True),
    ("library", "leak:libsuppress_leaks_library.so", True),
    ("c", "leak:libsuppress_leaks_library.so", False),
    ("tree", "leak:make_parent", True),
    ("cycle", "leak:make_child", True),
]

# The scenario, the lines after "Memcheck:Leak", and whether its leak is suppressed.
VALGRIND_RULES = [
    ("owner", "fun:calloc|fun:_ZN2ns5ownerEi", True),
    ("owner", "fun:calloc|fun:ns::owner(int)", False),
    ("owner", "fun:_ZN2ns5ownerEi", False),
    ("owner", "fun:malloc", False),
    ("owner", "fun:calloc|fun:owner", False),
    ("owner", "fun:*alloc|fun:*owner*", True),
    ("owner", "fun:?alloc|fun:_ZN2ns5own?rEi", True),
    ("owner", "fun:??alloc", False),
    ("owner", "...|fun:*scenario*", True),
    ("owner", "fun:calloc|fun:*scenario*", False),
    ("owner", "fun:calloc|...|...|fun:*owner*", True),
    ("owner", "fun:calloc|obj:*/suppress_leaks*", True),
    ("owner", "fun:calloc|obj:suppress_leaks*", False),
    ("owner", "obj:*/vgpreload_memcheck*|fun:*owner*", True),
    ("owner", "fun:calloc|src:leaks.cpp", True),
    ("owner", "fun:calloc|src:leaks.cpp:17", True),
    ("owner", "fun:calloc|src:leaks.cpp:18", False),
    ("owner", "fun:calloc|src:*/leaks.cpp", False),
    ("owner", "fun:calloc||# a comment|\tfun:*owner* ", True),
    ("c", "fun:malloc|fun:*foo", True),
    ("new", "fun:_Znam", True),
    ("realloc", "fun:malloc|fun:*scenario*", True),
    ("aligned", "fun:memalign|fun:*scenario*", True),
    ("inlined", "fun:malloc|fun:*folded*|fun:*caller*", True),
    ("inlined", "fun:malloc|fun:*caller*", False),
    ("library", "fun:malloc|obj:*/libsuppress_leaks_library.so", True),
    ("c", "match-leak-kinds: definite|fun:malloc", True),
    ("c", "match-leak-kinds:possible,reachable|fun:malloc", False),
    ("c", "match-leak-kinds: all|fun:malloc", True),
    ("c", "match-leak-kinds: none|fun:malloc", False),
    ("reachable", "match-leak-kinds: reachable|fun:malloc", True),
    ("reachable", "match-leak-kinds: definite,indirect|fun:malloc", False),
    ("reachable", "fun:malloc", True),
    ("possible", "match-leak-kinds: possible|fun:calloc", True),
    ("possible", "match-leak-kinds: definite|fun:calloc", False),
]


class Suppressions(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="règles de test ")
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def file(self, text, name="rules"):
        path = self.folder / name
        path.write_bytes(text.encode() + b"\n")
        return path

    def both(self, scenario, path):
        environment = {"LSAN_OPTIONS": f"suppressions='{path}':fast_unwind_on_malloc=0"}
        return [run(name, scenario, env=environment) for name in ("suppress_leaks", "suppress_leaks_lsan")]

    def sizes_left(self, scenarios, path):
        """The sizes of the blocks that tenure and Valgrind still list."""
        _, ours = report("suppress_leaks", *scenarios, options=f"show=reachable:suppressions={path}")
        self.assertEqual(ours["errors"], [])
        theirs = subprocess.run(["valgrind", "-q", "--leak-check=full", "--show-leak-kinds=all", "--num-callers=48",
                                 f"--suppressions={path}", BIN / "suppress_leaks_plain", *scenarios],
                                capture_output=True, text=True, check=True).stderr.replace(",", "")
        return ({each["size"]["bytes"] for found in ours["findings"] for each in [found, *found["held"]]},
                set(map(int, re.findall(r"(\d+) (?:bytes|direct \d+ indirect\) bytes) in 1 blocks", theirs))))

    def test_leaksanitizer_rules_get_its_verdicts(self):
        def verdicts(index):
            scenario, text, _ = LSAN_RULES[index]
            return self.both(scenario, self.file(text, str(index)))

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            results = pool.map(verdicts, range(len(LSAN_RULES)))
        for (scenario, text, suppressed), pair in zip(LSAN_RULES, results):
            with self.subTest(scenario=scenario, rule=text):
                self.assertEqual([each.returncode for each in pair], [0 if suppressed else 23] * 2,
                                 pair[0].stderr + pair[1].stderr)

    def test_valgrind_rules_get_its_verdicts(self):
        # Valgrind is slow to start, so one run takes all the rules, each tied to its own tag<N>.
        text = "{\nother tool\nHelgrind:Race\nfun:*\n}\n{\nother kind\nMemcheck:Param\nwrite(buf)\nfun:*\n}\n"
        for index, (_, lines, _) in enumerate(VALGRIND_RULES):
            lines = lines.replace("|", "\n")
            text += f"{{\nrule {index}\nMemcheck:Leak\n{lines}\n...\nfun:_Z3tagILm{index}EE*\n}}\n"
        ours, theirs = self.sizes_left([scenario for scenario, _, _ in VALGRIND_RULES], self.file(text))
        for index, (scenario, lines, suppressed) in enumerate(VALGRIND_RULES):
            with self.subTest(scenario=scenario, rule=lines):
                self.assertEqual((SIZE + index not in ours, SIZE + index not in theirs), (suppressed, suppressed))

    def test_a_valgrind_rule_is_a_prefix_and_takes_what_the_block_holds(self):
        path = self.file("{\nparent\nMemcheck:Leak\nfun:calloc\nfun:*make_parent*\n}")
        ours, theirs = self.sizes_left(["tree"], path)
        self.assertEqual(ours & {SIZE, 77}, set())
        self.assertEqual(theirs & {SIZE, 77}, {77}, "the difference that docs/suppressions.md states")

    def test_the_stated_differences_from_leaksanitizer(self):
        ours, theirs = self.both("owner", self.file("leak:"))
        self.assertIn("rules:1: expected a pattern", ours.stderr)
        self.assertEqual((ours.returncode, theirs.returncode), (23, 0))
        for text in ("race:x\nleak:owner", "\r\nleak:owner"):
            ours, theirs = self.both("owner", self.file(text))
            self.assertEqual((ours.returncode, ours.stderr), (0, ""))
            self.assertIn("failed to parse suppressions", theirs.stderr)

    def test_ready_rules_work_in_all_three(self):
        _, found = report("suppress_leaks", "owner", options="print_rules=1")
        line, entry = found["findings"][0]["rule"].split("\n", 1)
        self.assertEqual([each.returncode for each in self.both("owner", self.file(line))], [0, 0])
        for sizes in self.sizes_left(["owner", "c"], self.file(entry)):
            self.assertEqual(sizes & {SIZE, SIZE + 1}, {SIZE + 1})

    def test_a_ready_entry_tells_alike_stacks_apart_in_valgrind_too(self):
        _, found = report("suppress_leaks", "c", "c", options="print_rules=1")
        rule = next(each["rule"] for each in found["findings"] if each["size"]["bytes"] == SIZE)
        for sizes in self.sizes_left(["c", "c"], self.file(rule.split("\n", 1)[1])):
            self.assertEqual(sizes & {SIZE, SIZE + 1}, {SIZE + 1})

    def test_each_ready_rule_hides_its_finding_and_no_other(self):
        def rules(options):
            return {each["size"]["bytes"]: each.get("rule")
                    for each in report("suppress_mistakes", options=options)[1]["findings"]}

        offered = rules("print_rules=1")
        self.assertEqual(set(offered), {6, 101, 102, 103, 104, 105, 108})
        self.assertEqual({size for size, rule in offered.items() if rule.startswith("leak:")}, {101, 102})
        for size, rule in offered.items():
            for text in rule.split("\n", 1):
                left = set(offered) - (set() if text.startswith("# ") else {size})
                self.assertEqual(set(rules(f"suppressions={self.file(text)}")), left, text)

    def test_only_a_rule_for_misuse_hides_a_double_free(self):
        options = "print_rules=1:suppressions=" + str(self.file("leak:parse\n{\nall\nMemcheck:Leak\nfun:*\n}"))
        result, found = report("suppress_mistakes", "twice", options=options)
        self.assertEqual(result.returncode, 23)
        self.assertIn("freed twice", result.stderr)
        rule = found["findings"][0]["rule"]
        self.assertEqual(run("suppress_mistakes", "twice", options=f"suppressions={self.file(rule)}").returncode, 0)
        fixed = run("suppress_mistakes", "fixed")
        self.assertEqual((fixed.returncode, fixed.stderr), (0, ""))

    def test_a_relative_file_is_also_looked_for_beside_the_program(self):
        with tempfile.NamedTemporaryFile("w", dir=BIN, suffix=".supp") as beside:
            print("leak:owner", file=beside, flush=True)
            result = run("suppress_leaks", "owner", options=f"suppressions={Path(beside.name).name}", cwd=self.folder)
        self.assertEqual((result.returncode, result.stderr), (0, ""))

    def test_a_file_that_cannot_be_used_fails_a_correct_program(self):
        os.mkfifo(self.folder / "fifo")
        for name, cause in (("missing", "No such file"), (".", "it is a folder"), ("fifo", "not a regular file")):
            for key in ("suppressions", "baseline"):
                result = run("suppress_leaks", "fixed", options=f"{key}={self.folder / name}")
                self.assertEqual(result.returncode, 23)
                self.assertIn(cause, result.stderr)

    def test_tenure_options_replace_those_of_leaksanitizer(self):
        environment = {"LSAN_OPTIONS": f"exitcode=5:suppressions='{self.file('leak:owner')}'"}
        self.assertEqual(run("suppress_leaks", "c", env=environment).returncode, 5)
        options = f"exitcode=6:suppressions={self.file('leak:foo', 'other')}"
        self.assertEqual(run("suppress_leaks", "owner", options=options, env=environment).returncode, 6)

    def test_unused_rules_are_listed_on_request(self):
        options = "suppressions=" + str(self.file("leak:owner\nleak:stale"))
        result = run("suppress_leaks", "owner", options=options + ":unused_rules=1")
        self.assertEqual(result.returncode, 0)
        self.assertRegex(result.stderr, r"1 +1000 leak:owner \(rules:1\)\n\nSuppressions not used:\n  leak:stale")

    def test_an_unknown_kind_hides_nothing_and_is_listed_as_unused(self):
        kinds = ["Memcheck:Leek", "CoreError:FdNotClosd", "Memcheck:UnsafeZeroSize", "CoreError:FdBadUse", "DRD:New"]
        options = "suppressions=" + str(self.file("".join(f"{{\nall\n{kind}\nfun:*\n}}\n" for kind in kinds)))
        result, found = report("suppress_leaks", "owner", options=options + ":unused_rules=1")
        self.assertEqual((found["errors"], len(found["findings"]), len(found["suppressions"])), ([], 1, 2))
        self.assertIn("not used:\n  all, of the unknown kind Memcheck:Leek (rules:1)", result.stderr)
        fixed = run("suppress_leaks", "fixed", options=options)
        self.assertEqual((fixed.returncode, fixed.stderr), (0, ""))

    def test_distributed_files_load(self):
        for path in ("/usr/libexec/valgrind/default.supp", "/usr/share/glib-2.0/valgrind/glib.supp"):
            _, found = report("suppress_leaks", "owner", options=f"unused_rules=1:suppressions={path}")
            self.assertEqual((found["errors"], len(found["findings"])), ([], 1))
            entries = re.findall(r"^\s*Memcheck:(?:Leak|Free)\s*$", Path(path).read_text(), re.M)
            self.assertEqual(len(found["suppressions"]), len(entries))

    def test_a_baseline_fails_only_what_is_new(self):
        for key in ("json", "save_baseline"):
            saved = self.folder / key
            self.assertEqual(run("suppress_leaks", "owner", "tree", options=f"{key}={saved}").returncode, 23)
            same = run("suppress_leaks", "tree", "fixed", "owner", options=f"baseline={saved}")
            self.assertEqual((same.returncode, same.stderr), (0, ""))
            _, found = report("suppress_leaks", "owner", "tree", "c", options=f"baseline={saved}")
            self.assertEqual([each["size"]["bytes"] for each in found["findings"]], [SIZE + 2])
            more = run("suppress_leaks", "owner", "owner", options=f"baseline={saved}")
            self.assertIn("the baseline allows 1 from here, and now there are 2", more.stderr)

    def test_a_baseline_knows_a_cycle_by_any_member(self):
        saved = self.folder / "cycle.json"
        [member] = report("suppress_leaks", "cycle")[1]["findings"][0]["held"]
        saved.write_text(json.dumps({"format": "tenure-report", "format_version": 1, "findings": [member]}))
        for scenarios, status in ((["cycle"], 0), (["cycle", "cycle"], 23), (["tree"], 23)):
            self.assertEqual(run("suppress_leaks", *scenarios, options=f"baseline={saved}").returncode, status)

    def test_ctest_memcheck_counts_findings_and_passes_its_suppressions(self):
        self.file("leak:foo_foo")
        self.file(f"""cmake_minimum_required(VERSION 3.20)
project(consumer NONE)
set(MEMORYCHECK_TYPE LeakSanitizer)
set(MEMORYCHECK_SUPPRESSIONS_FILE "${{CMAKE_SOURCE_DIR}}/rules" CACHE FILEPATH "")
include(CTest)
add_test(NAME faulty COMMAND "{BIN}/suppress_leaks" owner tree c possible)
add_test(NAME fixed COMMAND "{BIN}/suppress_leaks" fixed)""", "CMakeLists.txt")
        build = self.folder / "build"
        subprocess.run(["cmake", "-G", "Ninja", "-S", self.folder, "-B", build], capture_output=True, check=True)
        result = subprocess.run(["ctest", "-T", "memcheck"], cwd=build, capture_output=True, text=True)
        self.assertNotEqual(result.returncode, 0)
        self.assertRegex(result.stdout, r"faulty \.+ +Defects: 3")
        self.assertNotRegex(result.stdout, r"fixed \.+ +Defects")
        self.assertIn("Direct leak - 2", result.stdout)
        self.assertIn("Indirect leak - 1", result.stdout)
