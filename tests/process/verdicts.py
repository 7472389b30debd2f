"""What the whole-process tests have in common."""

import unittest

from programs import report, run

PROGRAM = "process_scenarios"


def failures(found):
    return [each for each in found["findings"] if each["fails"]]


def functions(finding):
    return " ".join(frame.get("function", "") for frame in finding["stack"])


class VerdictTest(unittest.TestCase):
    def assert_silent(self, *arguments, **more):
        result = run(PROGRAM, *arguments, **more)
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        return result

    def assert_one_leak(self, scenario, blamed="lose_block", size=42, **more):
        """The scenario has one finding, and its fixed twin has none."""
        result, found = report(PROGRAM, scenario, **more)
        self.assertEqual(result.returncode, 23, result.stderr)
        self.assertEqual([each["size"]["bytes"] for each in failures(found)], [size], result.stderr)
        self.assertIn(blamed, functions(failures(found)[0]))
        self.assert_silent(scenario, "fixed", **more)
        return result, found
