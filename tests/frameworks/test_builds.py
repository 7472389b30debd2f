"""The three test headers with tracking off or mixed, and included in the wrong way."""

import os
import subprocess
import unittest

from frameworks import Catch2, Doctest, GoogleTest
from programs import SOURCE


class EveryFramework:
    def test_the_run_passes_and_says_once_that_it_checked_nothing(self):
        self.build = "off"
        result = self.console("leaks", "asserts", "asserts_report", "exempt", "expected", "last")
        self.assertEqual(result.returncode, 0, result.stdout)
        self.assertRegex(result.stderr, r"\Atenure: leaks were not checked.*TENURE_TRACK.*\n\Z")

    def test_an_incomplete_check_warns_and_fails_only_under_strict(self):
        self.build = "mixed"
        result = self.console("leaks", "expected")
        self.assertEqual(result.returncode, 0, result.stdout)
        self.assertRegex(result.stderr, r'warning: a check in "(cases.)?leaks" is incomplete: some source files')
        result, failures = self.junit("last", options="strict=1")
        self.assertNotEqual(result.returncode, 0)
        self.assertIn("some source files", failures["last"])


class TestDoctest(EveryFramework, Doctest, unittest.TestCase):
    pass


class TestCatch2(EveryFramework, Catch2, unittest.TestCase):
    pass


class TestGoogleTest(EveryFramework, GoogleTest, unittest.TestCase):
    pass


class Includes(unittest.TestCase):
    def compile(self, flag, text):
        return subprocess.run([os.environ["CXX"], "-std=c++17", "-DNDEBUG", f"-I{SOURCE}/include", flag, "-xc++", "-"],
                              input=text, text=True, capture_output=True)

    def test_catch_without_listeners_is_refused(self):
        both = "#include <catch2/catch.hpp>\n#include <tenure/catch2.hpp>\n"
        self.assertIn("include <tenure/catch2.hpp> in its place", self.compile("-M", both).stderr)
        self.assertEqual(self.compile("-M", "#define CATCH_CONFIG_MAIN\n" + both).returncode, 0)

    def test_doctest_can_be_compiled_out(self):
        result = self.compile("-fsyntax-only", "#define DOCTEST_CONFIG_DISABLE\n#include <tenure/doctest.hpp>\n"
                              'TEST_CASE("case") { tenure::leak_check check; TENURE_CHECK_CLEAN(check); }\n')
        self.assertEqual((result.returncode, result.stderr), (0, ""))
