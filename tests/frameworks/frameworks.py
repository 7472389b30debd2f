"""Runs the cases of one framework and reads its JUnit file."""

import re
import tempfile
from pathlib import Path
from xml.etree import ElementTree

from programs import run

LEAK = "Direct leak of"
ADVICE = "to see where it was lost, run: "

# The cases that fail unless FIXED is set, and how many leaks each reports.
FAULTY = {"leaks": 1, "fixture_leaks": 1, "parameters": 1, "asserts": 1, "asserts_report": 1, "fails_and_leaks": 1,
          "cut_short": 0, "throws": 0}


class Framework:
    """Mixed into a test case, which sets `build` to wrapped, raw, mixed or off."""

    def console(self, *cases, flags=(), fixed=False, scenario="", variables=(), **more):
        # The cases leak on purpose, which a sanitizer's own leak check would also report.
        env = {"SCENARIO": scenario, "ASAN_OPTIONS": "detect_leaks=0", "TSAN_OPTIONS": "report_thread_leaks=0",
               "LSAN_OPTIONS": "leak_check_at_exit=0", **({"FIXED": "1"} if fixed else {}), **dict(variables)}
        more["options"] = "check_at_exit=1:" + more.get("options", "")
        selection = [self.select(cases)] if cases else []
        result = run(f"{self.framework}_{self.build}", *self.flags, *selection, *flags, env=env, **more)
        result.commands = re.findall(ADVICE + "(.*)", result.stdout + result.stderr)
        if self.framework == "catch2":  # It would wrap a command, so those are on stderr.
            result.stderr = re.sub(ADVICE + ".*\n", "", result.stderr)
        return result

    def junit(self, *cases, **more):
        """Returns the process, and the text of the failures of each case that has any."""
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "junit.xml"
            result = self.console(*cases, flags=self.junit_flags(path.name), cwd=folder, **more)
            self.assertTrue(path.exists(), result.stderr)
            root = ElementTree.parse(path).getroot()
        failures = {}
        for case in root.iter("testcase"):
            name = re.match(r"\w+", case.get("name"))[0]
            for failure in [*case.iter("failure"), *case.iter("error")]:
                failures[name] = failures.get(name, "") + f"{case.get('name')}: {failure.text}"
        failures.pop("known_to_fail", None)
        return result, failures

    def assert_passes(self, result):
        self.assertEqual((result.returncode, result.stderr), (0, ""), result.stdout)
        self.assertNotIn(LEAK, result.stdout)
        self.assertEqual(result.commands, [])

    def assert_scenario_fails(self, scenario, pattern, **more):
        result, failures = self.junit("scenario", "last", scenario=scenario, **more)
        self.assertEqual((result.returncode, list(failures), result.stderr), (1, ["scenario"], ""))
        self.assertRegex(failures["scenario"], pattern)
        return failures["scenario"]

    def assert_only_the_faulty_fail(self):
        result, failures = self.junit()
        self.assertEqual({name: text.count(LEAK) for name, text in failures.items()}, self.faulty, failures)
        self.assertNotEqual(result.returncode, 0)
        self.assertNotIn(LEAK, result.stderr, "the check at exit repeats nothing")

    def assert_the_fixed_pass(self):
        result, failures = self.junit(fixed=True)
        self.assertEqual((result.returncode, list(failures)), (1, ["expected"]), failures)
        self.assertIn("expect_leak", failures["expected"])
        self.assertNotIn("tenure", result.stderr)


class Doctest(Framework):
    framework = "doctest"
    flags = ["--no-colors"]
    faulty = {**FAULTY, "branches": 1}
    stop_at_first = "--abort-after=1"
    one_of_two_failed = r"test cases: +2 \| +1 passed \| +1 failed"

    def select(self, cases):
        return "--test-case=" + ",".join(cases)

    def junit_flags(self, path):
        return ["--reporters=junit", f"--out={path}"]


class GoogleTest(Framework):
    framework = "gtest"
    flags = []
    faulty = {**FAULTY, "parent_leaks": 1}
    stop_at_first = "--gtest_fail_fast"
    one_of_two_failed = r"(?s)PASSED  \] 1 test.*FAILED  \] 1 test"

    def select(self, cases):
        return "--gtest_filter=" + ":".join(f"*.{case}" for case in cases)

    def junit_flags(self, path):
        return [f"--gtest_output=xml:{path}"]


class Catch2(Framework):
    framework = "catch2"
    flags = ["--order=decl"]
    faulty = {**FAULTY, "branches": 1}
    stop_at_first = "--abort"
    one_of_two_failed = r"test cases: +2 \| +1 passed \| +1 failed"

    def console(self, *cases, **more):
        result = super().console(*cases, **more)
        if result.returncode == 42:  # Version 3's status for a failed test.
            result.returncode = 1
        return result

    def assert_only_the_faulty_fail(self):
        if re.search(r"version: +3\.", self.console(flags=["--libidentify"]).stdout):
            # In 3.16, though not in 3.7, the JUnit reporter writes only a case's first failure. The console has both.
            self.assertEqual(self.console("fails_and_leaks").stdout.count(LEAK), 1)
            if LEAK not in self.junit("fails_and_leaks")[1]["fails_and_leaks"]:
                self.faulty = {**self.faulty, "fails_and_leaks": 0}
        super().assert_only_the_faulty_fail()

    def select(self, cases):
        return ",".join(cases)

    def junit_flags(self, path):
        return ["--reporter=junit", f"--out={path}"]
