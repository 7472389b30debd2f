"""Runs a scenario and its corrected twin."""

import unittest

from programs import BIN, report, run

PROCESS, WRAPPED = BIN / "systems_scenarios", BIN / "systems_wrapped"


def functions(finding):
    return " ".join(frame.get("function", "") for frame in finding["stack"])


class TwinTest(unittest.TestCase):
    def assert_silent(self, *command, **more):
        result = run(*command, **more)
        self.assertEqual((result.returncode, result.stderr), (0, ""))

    def assert_caught(self, *command, stack, **more):
        """There are failures, the functions in the stack of each match `stack`, and the twin is silent."""
        result, found = report(*command, **more)
        self.assertEqual(result.returncode, 23, result.stderr)
        failures = [each for each in found["findings"] if each["fails"]]
        self.assertTrue(failures, result.stderr)
        for each in failures:
            self.assertRegex(functions(each), stack, result.stderr)
        self.assert_silent(*command, "fixed", **more)
        return found
