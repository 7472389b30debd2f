"""The three test headers with tracking off or mixed, and included in the wrong way."""

import os
import subprocess
import unittest

from frameworks import Catch2, Doctest, GoogleTest
from programs import SOURCE, run


class EveryFramework:
    def test_the_run_passes_and_says_once_that_it_checked_nothing(self):
        self.build = "off"
        result = self.console("leaks", "asserts", "asserts_report", "exempt", "expected", "last")
        self.assertEqual(result.returncode, 0, result.stdout)
        self.assertRegex(result.stderr, r"\Atenure: leaks were not checked.*TENURE_TRACK.*\n\Z")

    def test_with_tracking_off_the_run_fails_under_strict(self):
        self.build = "off"
        result, failures = self.junit("last", options="strict=1")
        self.assertNotEqual(result.returncode, 0)
        self.assertRegex(failures["last"], "strict=1: tracking is off; build with TENURE_TRACK=1")

    def test_inheriting_detect_leaks_0_fails_only_under_strict(self):
        def status_and_text(options):
            result = run(f"{self.framework}_wrapped", *self.flags, self.select(["last"]), options=options,
                         env={"LSAN_OPTIONS": "detect_leaks=0"})
            return result.returncode, result.stdout

        status, text = status_and_text("strict=1")
        self.assertNotEqual(status, 0)
        self.assertIn("add detect_leaks=1 to TENURE_OPTIONS", " ".join(text.split()))
        self.assertEqual([status_and_text(each)[0] for each in ("", "strict=1:detect_leaks=1")], [0, 0])

    def test_an_incomplete_check_warns_and_fails_only_under_strict(self):
        self.build = "mixed"
        result = self.console("leaks", "expected")
        self.assertEqual(result.returncode, 0, result.stdout)
        self.assertRegex(result.stderr, r'warning: a check in "(cases.)?leaks" is incomplete: some source files')
        result, failures = self.junit("last", options="strict=1")
        self.assertNotEqual(result.returncode, 0)
        self.assertIn("some source files", failures["last"])


class TestDoctest(EveryFramework, Doctest, unittest.TestCase):
    def fails(self, build, options):
        self.build = build
        return self.console("last", options=options).returncode != 0

    def test_strict_is_read_alike_with_and_without_the_runtime(self):
        strict = ["strict=true", "strict=yes", "strict=on", "strict='1'", 'strict="on"', ": strict= 1 ,", "x:strict=1",
                  "depth=9,strict=1", "depth=9 strict=1", "depth=9\tstrict=1\n", "strict=0:strict=1",
                  "strict=1:strict=maybe", "strict=1:strict='0", "third_party=/a b,strict=1", "detect_leaks=1,strict=1",
                  "third_party='/a:strict=0' strict=1", "strict=1 third_party='/a detect_leaks=0'"]
        lenient = ["", "strict", "strict=", "strict=10", "strict=1 x", "nostrict=1", "strict=1:strict=0",
                   "strict=on,strict=off", "strict=1 strict=no", "strict=1:strict=false", "third_party=/strict=1",
                   "third_party='/a strict=1'", 'third_party="/a:strict=1', "strict =1"]
        for options in strict + lenient:
            with self.subTest(options=options):
                self.assertEqual([self.fails(build, options) for build in ("off", "mixed")], [options in strict] * 2)

    def test_with_tracking_off_a_later_detect_leaks_0_cancels_strict(self):
        self.assertFalse(self.fails("off", "strict=1:detect_leaks=0"))
        self.assertTrue(self.fails("off", "detect_leaks=0:strict=1"))


class TestCatch2(EveryFramework, Catch2, unittest.TestCase):
    def test_the_console_keeps_each_file_name_on_one_line(self):
        self.build = "wrapped"
        text = self.console("margins").stdout
        self.assertEqual([text.count(name) for name in ("some-file.test.cpp:12", "lib-a.so.1+0x2f")], [160, 160], text)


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
