"""The three test headers, in programs that track only wrappers."""

import unittest

from frameworks import LEAK, Catch2, Doctest, GoogleTest
from programs import BIN, EMULATOR

WINDOWS = (BIN / "doctest_wrapped.exe").exists()


class EveryFramework:
    build = "wrapped"

    def test_each_leak_fails_its_own_case_once(self):
        self.assert_only_the_faulty_fail()

    def test_the_corrected_twins_pass(self):
        self.assert_the_fixed_pass()

    def test_the_console_shows_the_leak_at_its_case(self):
        result = self.console("leaks", "last")
        self.assertEqual((result.returncode, result.stdout.count(LEAK), result.stderr), (1, 1, ""), result.stdout)
        self.assertRegex(result.stdout, self.one_of_two_failed)
        self.assertIn(f"{self.framework}_cases.cpp", result.stdout)
        self.assertEqual(len(result.commands), 0 if WINDOWS else 1)

    def test_exempt_and_expected_leaks_pass_at_exit_too(self):
        self.assert_passes(self.console("exempt", "expected", "last"))

    def test_stopping_at_the_first_failure(self):
        result = self.console("leaks", "asserts", flags=[self.stop_at_first])
        self.assertEqual((result.returncode, result.stdout.count(LEAK), result.stderr), (1, 1, ""), result.stdout)

    def test_static_and_kept_wrappers_pass(self):
        # MinGW keeps thread-local variables on the heap, so there they have to be kept.
        for scenario in ("lazy_static", "kept", "kept_thread_local" if WINDOWS else "thread_local"):
            with self.subTest(scenario=scenario):
                self.assert_passes(self.console("scenario", "last", scenario=scenario))

    def test_leaks_in_a_thread_or_an_unasked_check(self):
        for scenario in ("other_thread", "unasked_check"):
            with self.subTest(scenario=scenario):
                self.assertEqual(self.assert_scenario_fails(scenario, LEAK).count(LEAK), 1)
                self.assert_passes(self.console("scenario", scenario=scenario, fixed=True))

    def test_misuse_fails_even_where_a_leak_is_expected(self):
        self.assert_scenario_fails("misuse", "twice")
        self.assertNotIn(LEAK, self.assert_scenario_fails("misuse_with_expected_leak", "twice"))

    def test_turning_checks_off_is_announced_once(self):
        result = self.console("leaks", "expected", "last", options="detect_leaks=0")
        self.assertEqual(result.returncode, 0)
        self.assertRegex(result.stderr, r"\Atenure: leaks were not checked.*detect_leaks.*\n\Z")

    def test_a_bad_suppression_file_fails_the_case(self):
        result, failures = self.junit("last", options="suppressions=no-such-file")
        self.assertNotEqual(result.returncode, 0)
        self.assertIn("no-such-file", failures["last"])

    def test_a_crash_is_not_taken_for_a_leak(self):
        result = self.console("scenario", scenario="crash")
        self.assertNotEqual(result.returncode, 0)
        self.assertNotIn(LEAK, result.stdout)


class WithBranches(EveryFramework):
    def test_the_leaking_branch_is_named(self):
        self.assertRegex(self.junit("branches")[1]["branches"], "outer ?/ ?guilty")

    def test_a_leak_satisfies_should_fail(self):
        result = self.console("known_to_fail")
        self.assertEqual((result.returncode, result.stdout.count(LEAK), result.stderr), (0, 1, ""))


class TestDoctest(WithBranches, Doctest, unittest.TestCase):
    def test_a_clean_case_gains_no_assertion(self):
        self.assertRegex(self.console("fixture").stdout, r"assertions: +1 \|")


class TestCatch2(WithBranches, Catch2, unittest.TestCase):
    def test_a_clean_case_gains_no_assertion(self):
        self.assertIn("1 assertion in 1 test case", self.console("fixture").stdout)


class TestGoogleTest(EveryFramework, GoogleTest, unittest.TestCase):
    def test_death_tests_of_both_styles(self):
        # A threadsafe test executes the program again, which a program under qemu-user cannot do.
        for style in ["fast"] if EMULATOR else ["fast", "threadsafe"]:
            with self.subTest(style=style):
                flags = [f"--gtest_death_test_style={style}"]
                self.assertEqual(self.console("dies", flags=flags).returncode, 0)
                result = self.console("parent_leaks", flags=flags)
                self.assertEqual((result.returncode, result.stdout.count(LEAK)), (1, 1), result.stdout)
                self.assertNotIn("Death test", result.stdout)

    def test_repeating_reports_each_run_once(self):
        flags = ["--gtest_repeat=3", "--gtest_recreate_environments_when_repeating", "--gtest_brief=1"]
        result = self.console("leaks", flags=flags)
        self.assertEqual((result.stdout.count(LEAK), result.stdout.count("[  FAILED  ] cases.leaks (")), (3, 3))
