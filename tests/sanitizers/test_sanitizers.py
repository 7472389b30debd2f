"""Under a sanitizer, tenure checks all that it does without one, and hides nothing from it."""

import os
import unittest

from programs import report, run

PROGRAM = "sanitized_scenarios"
SANITIZER = os.environ["TENURE_SANITIZER"]
# With that option, AddressSanitizer keeps locals away from the stack.
OPTIONS = [{"ASAN_OPTIONS": f"detect_stack_use_after_return={on}"} for on in range(1 + (SANITIZER == "address"))]


class Sanitized(unittest.TestCase):
    def failures(self, program, scenario, **more):
        """What fails, as the call that made it and its size. The corrected twin must be clean and silent."""
        fixed, found = report(program, scenario, "fixed", **more)
        self.assertEqual((fixed.returncode, fixed.stderr, found["verdict"]), (0, "", "clean"))
        result, found = report(program, scenario, **more)
        self.assertNotEqual(result.returncode, 0)
        self.assertEqual(result.stderr.count("ERROR: tenure"), 1, result.stderr)
        self.assertEqual("ERROR: LeakSanitizer" in result.stderr, SANITIZER != "thread", result.stderr)
        self.assertNotRegex(result.stderr[result.stderr.index("ERROR: tenure"):], r"#\d+ __([atl]san|interceptor)")
        return [(each["stack"][0]["function"].split("(")[0], each["size"]["bytes"] if each["name"] == "block" else 0)
                for each in found["findings"] if each["fails"]]

    def test_every_kind_is_found_and_named_by_the_programs_call(self):
        found = self.failures(PROGRAM, "every_kind")
        copy = "strdup" if ("strdup", 5) in found else "malloc"
        self.assertCountEqual(found, [("malloc", 1), ("realloc", 101), ("memalign", 102), ("posix_memalign", 103),
                                      (copy, 5), ("operator new[]", 104), ("open", 0), ("fopen", 0)])

    def test_what_is_held_is_not_lost(self):
        for env in OPTIONS:
            with self.subTest(env):
                self.assertEqual(self.failures(PROGRAM, "unusual_holders", env=env), [("malloc", 42)])

    def test_without_whole_process_tracking_the_report_is_printed_too(self):
        self.assertEqual(len(self.failures("sanitized_wrappers", "wrapper_on_the_heap")), 1)

    def test_annotations_reach_both(self):
        self.assertEqual(self.failures(PROGRAM, "annotated"), [("malloc", 42)])
        self.assertNotRegex(run(PROGRAM, "annotated").stderr, r"leak of [79] byte")

    def test_the_registry_hides_no_race(self):
        self.assertEqual("data race" in run(PROGRAM, "race").stderr, SANITIZER == "thread")
        self.assertNotIn("tenure:", run(PROGRAM, "race").stderr.replace("tenure::", ""))
        fixed = run(PROGRAM, "race", "fixed")
        self.assertEqual((fixed.returncode, fixed.stderr), (0, ""))

    def test_checks_that_the_program_reads(self):
        scenarios = ("growth", "stale_pointers", "after_a_full_vector")
        for arguments in ([scenario, *twin] for scenario in scenarios for twin in ([], ["fixed"])):
            with self.subTest(arguments):
                result = run(PROGRAM, *arguments, options="check_at_exit=1",
                             env={"LSAN_OPTIONS": f"leak_check_at_exit={len(arguments) - 1}"})
                self.assertEqual((result.returncode, result.stderr), (0, ""))

    def test_fail_each_says_that_it_could_not_fail_malloc(self):
        result = run(PROGRAM, "error_paths")
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertIn("malloc and new were never failed", result.stdout)

    def test_a_program_may_define_a_hooked_call(self):
        result = run("sanitized_own_calls")
        self.assertEqual(result.returncode, 0, result.stderr)
