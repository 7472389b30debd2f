"""What serves the whole process is no test's leak, and all else still is."""

import os
import re
import tempfile
import unittest
from pathlib import Path

from programs import run

LEAK = "Direct leak of"
# There the sanitizer's own functions for a static's guard come before tenure's.
SEES_STATICS = not (os.environ["TENURE_SANITIZER"] == "thread" and "clang" in os.environ["CXX"])


def cases(pattern, *flags, options="", **env):
    env.update(ASAN_OPTIONS="detect_leaks=0", TSAN_OPTIONS="report_thread_leaks=0",
               LSAN_OPTIONS="leak_check_at_exit=0")
    return run("process_lasting", "--no-colors", "--test-case=" + pattern, *flags, env=env,
               options="check_at_exit=1:" + options)


def names(pattern):
    lines = cases(pattern, "--list-test-cases").stdout.splitlines()
    return [line for line in lines if re.match(r"\w+: ", line)]


def failed(result):
    return re.findall(r"^TEST CASE: +(.*)$", result.stdout, re.M)


class Case(unittest.TestCase):
    def assert_passes(self, result):
        self.assertEqual((result.returncode, result.stderr), (0, ""), result.stdout)
        self.assertRegex(result.stdout, r"test cases: +([1-9]\d*) \| +\1 passed")


class Lasting(Case):
    def test_each_passes_alone_and_is_listed(self):
        self.assertEqual(len(names("lasting:*")), 20)
        for name in names("lasting:*"):
            with self.subTest(name):
                pattern = name.replace(",", "?")
                self.assert_passes(cases(pattern))
                strict = cases(pattern, options="strict=1")
                self.assertEqual(failed(strict), [name])
                self.assertRegex(strict.stdout, "leak of 1 (thread|descriptor)")
                self.assertIn("fails only under strict=1", strict.stdout)

    def test_all_pass_in_any_order(self):
        for seed in range(1, 5):
            with self.subTest(seed):
                self.assert_passes(cases("lasting:*", "--order-by=rand", f"--rand-seed={seed}"))

    def test_a_kept_descriptor_is_not_even_listed(self):
        self.assert_passes(cases("kept:*", options="strict=1"))

    def test_what_nothing_holds_fails_beside_them(self):
        result = cases("lasting:*,leaked:*")
        self.assertEqual(failed(result), names("leaked:*"), result.stdout)
        self.assert_passes(cases("lasting:*,leaked:*", FIXED="1"))

    def test_a_running_thread_is_not_called_lost(self):
        text = cases("leaked: thread").stdout
        self.assertEqual(text.count(LEAK), 1, text)
        self.assertIn("still running", text)
        self.assertRegex(text, "SUMMARY: tenure: lost 0,")

    def test_set_up_that_happens_again_fails(self):
        for group in ("restarted", "reopened", "collected", *["retried"] * SEES_STATICS):
            with self.subTest(group):
                result = cases(group + ":*")
                self.assertEqual(failed(result), [group + ": second"], result.stdout)
                self.assertIn("another like it is left from before", result.stdout)
                self.assert_passes(cases(group + ":*", FIXED="1"))


class Repeats(Case):
    def test_a_site_that_leaks_in_a_second_test_repeats(self):
        self.assert_passes(cases("tables:*", options="fail_on=repeats"))
        result = cases("tables:*", options="fail_on=repeats", RELOAD="1")
        self.assertEqual(failed(result), ["tables: second", "tables: third"])


class Baselines(Case):
    def test_lazy_set_up_passes_in_whichever_test_it_happens(self):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "known.json"
            self.assertEqual(failed(cases("tables:*", options=f"save_baseline={path}")), ["tables: first"])
            known = f"baseline={path}"
            for pattern in ("tables:*", "tables: second", "tables: third,tables: second"):
                self.assert_passes(cases(pattern, options=known))
            self.assert_passes(cases("tables:*", "--first=3", options=known))
            for seed in range(1, 4):
                self.assert_passes(cases("tables:*", "--order-by=rand", f"--rand-seed={seed}", options=known))

            result = cases("tables:*", options=known, RELOAD="1")
            self.assertEqual(failed(result), ["tables: second", "tables: third"])
            self.assertIn("the baseline allows 1 from here, and now there are 2", result.stdout)
            self.assertEqual(failed(cases("leaked: pool", options=known)), ["leaked: pool"])
