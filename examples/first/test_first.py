"""The README's program."""

import platform
import unittest

from programs import BIN, SOURCE, run


class First(unittest.TestCase):
    def test_the_leak_is_reported_with_its_line(self):
        process = run("first_leak")
        self.assertEqual(process.returncode, 23)
        self.assertIn("Direct leak of 1 regex_t", process.stderr)
        self.assertRegex(process.stderr, r"main.*leak\.cpp:8")
        self.assertNotIn("tenure::", process.stderr)

    def test_the_fix_is_silent(self):
        process = run("first_fixed")
        self.assertEqual((process.returncode, process.stdout, process.stderr), (0, "", ""))

    @unittest.skipUnless((BIN / "tenure").exists() and platform.machine() == "x86_64", "it needs the command on x86-64")
    def test_the_explanation_is_as_shown(self):
        shown = (SOURCE / "README.md").read_text().split("```")[3]
        self.assertIn("lost in", shown)
        self.assertIn(shown, run("tenure", "run", "--explain", "--", BIN / "request").stderr)
