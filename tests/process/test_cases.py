"""Runs each case of process_cases in a process of its own.

The cases leak on purpose. In one process, a pointer that an earlier case left dangling could keep a later one's leak.
"""

import unittest

from programs import run


class Cases(unittest.TestCase):
    def test_each_alone(self):
        lines = run("process_cases", "--list-test-cases", "--no-colors").stdout.splitlines()
        names = [line for line in lines if not line.startswith(("[doctest]", "==="))]
        self.assertIn(f"filters: {len(names)}", lines[-1])
        for name in names:
            with self.subTest(name):
                result = run("process_cases", "--no-colors", "--test-case=" + name.replace(",", "?"), timeout=600)
                self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
                self.assertRegex(result.stdout, r"test cases: +1 \| +1 passed")
