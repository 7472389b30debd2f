"""The three test headers, in programs that also have <tenure/process.hpp>."""

import shlex
import unittest

from frameworks import LEAK, Catch2, Doctest, GoogleTest


class EveryFramework:
    build = "raw"

    def test_each_leak_fails_its_own_case_once(self):
        self.assert_only_the_faulty_fail()

    def test_the_frameworks_own_blocks_never_fail(self):
        self.assert_the_fixed_pass()
        self.assert_passes(self.console("clean", "fixture", "branches", "last", fixed=True))

    def test_raw_resources(self):
        for scenario, pattern in [("block", "4,?321 bytes"), ("descriptor", "/dev/null"), ("thread", "thread"),
                                  ("mapping", "65,?536 bytes")]:
            with self.subTest(scenario=scenario):
                text = self.assert_scenario_fails(scenario, pattern)
                self.assertEqual(text.count(LEAK), 1, text)
                self.assertIn(f"lose_{scenario}", text)
                self.assert_passes(self.console("scenario", "last", scenario=scenario, fixed=True))

    def test_a_test_that_leaks_memory_prints_the_command_that_runs_it_alone(self):
        def commands(*cases, **more):
            result = self.console(*cases, **more)
            return result.args[0], result.commands

        program, printed = commands("scenario", "awkward*", scenario="block")
        self.assertEqual(len(printed), 2)
        for command in printed:
            *start, selector = shlex.split(command)
            self.assertEqual(start, ["tenure", "run", "--explain", "--", str(program)])
            self.assertEqual(commands(flags=[selector], scenario="block")[1], [command])
        self.assertEqual(commands("scenario", scenario="descriptor")[1], [])
        self.assertEqual(commands("scenario", scenario="block", variables={"TENURE_RUN_WITNESS": "1"})[1], [])

    def test_statics_and_a_librarys_own_pools_never_fail(self):
        for scenario in ("lazy_statics", "runtime_caches", "event_loop"):
            with self.subTest(scenario=scenario):
                self.assert_passes(self.console("scenario", "last", scenario=scenario))

    def test_a_librarys_descriptors_are_dropped_with_a_test_that_is_cut_short(self):
        self.assertRegex(self.console("scenario", scenario="lost_loop").stderr, "leak of 4 descriptors.*eventpoll")
        cut_short = self.console("scenario", scenario="loop_cut_short")
        self.assertEqual((cut_short.returncode, cut_short.stderr), (1, ""))
        self.assertNotIn(LEAK, cut_short.stdout)

    def test_so_are_blocks_that_seem_reachable_then(self):
        cut_short = self.console("scenario", scenario="block_cut_short")
        self.assertEqual((cut_short.returncode, cut_short.stderr), (1, ""))

    def test_exempt_and_expected_leaks_pass_at_exit_too(self):
        self.assert_passes(self.console("exempt", "expected", "last"))


class TestDoctest(EveryFramework, Doctest, unittest.TestCase):
    pass


class TestCatch2(EveryFramework, Catch2, unittest.TestCase):
    pass


class TestGoogleTest(EveryFramework, GoogleTest, unittest.TestCase):
    def test_death_tests_of_both_styles(self):
        for style in ("fast", "threadsafe"):
            with self.subTest(style=style):
                self.assert_passes(self.console("dies", "last", flags=[f"--gtest_death_test_style={style}"]))
