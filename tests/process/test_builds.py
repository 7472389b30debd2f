"""Other allocators, linkers and link options: each is checked, or says that it is not."""

import os

from programs import report, run
from verdicts import VerdictTest, failures, functions

ALLOCATORS = ["jemalloc", "tcmalloc"] + (["mimalloc"] if os.environ["MIMALLOC"] else [])


class Builds(VerdictTest):
    def test_each_linker(self):
        for linker in os.environ["LINKERS"].split():
            with self.subTest(linker):
                result, found = report(f"process_{linker}")
                self.assertEqual(result.returncode, 23)
                self.assertCountEqual([each["name"] for each in failures(found)], ["block", "descriptor"])
                fixed = run(f"process_{linker}", "fixed")
                self.assertEqual((fixed.returncode, fixed.stderr), (0, ""))

    def test_an_allocators_own_calls(self):
        for name in ALLOCATORS:
            with self.subTest(name):
                result, found = report(f"process_{name}", "mixes_calls")
                self.assertEqual([each["size"]["bytes"] for each in failures(found)], [42], result.stderr)
                self.assertIn("lose_own_block", functions(failures(found)[0]))
                self.assertIn("freed twice", run(f"process_{name}", "frees_twice").stderr)
                for scenario in ("mixes_calls", "frees_twice"):
                    fixed = run(f"process_{name}", scenario, "fixed")
                    self.assertEqual((fixed.returncode, fixed.stderr), (0, ""))

    def test_a_call_that_cannot_be_followed_makes_the_check_incomplete(self):
        result, found = report("process_jemalloc", "destroys_an_arena")
        self.assertEqual((result.returncode, found["verdict"]), (0, "incomplete"), result.stderr)
        self.assertIn("mallocx with an arena", found["gaps"][0])

    def test_usable_sizes_are_as_without_tenure(self):
        for name in ALLOCATORS:
            with self.subTest(name):
                without = run(f"process_{name}", "usable_sizes", options="detect_leaks=0").stdout
                self.assertEqual(run(f"process_{name}", "usable_sizes").stdout, without)
                self.assertEqual(len(without.split()), 49)

    def test_hooks_that_are_not_reached_make_the_check_incomplete(self):
        for program in ("process_hidden", "process_own_malloc"):
            with self.subTest(program):
                result, found = report(program, "fixed")
                self.assertEqual((result.returncode, found["verdict"], found["findings"]), (0, "incomplete", []))
                self.assertIn("malloc does not reach", found["gaps"][0])
                self.assertEqual(run(program, "fixed", options="strict=1").returncode, 23)
