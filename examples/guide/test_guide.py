"""Follows docs/guide.md in a folder outside the checkout, with the files of project/."""

import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from programs import SOURCE

GUIDE = (SOURCE / "docs/guide.md").read_text()
PROJECT = Path(__file__).with_name("project")


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", GUIDE, re.MULTILINE | re.DOTALL)


class Guide(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="tenure-")
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def shell(self, commands, succeeds=True):
        environment = {**os.environ, "CMAKE_GENERATOR": "Ninja", "CMAKE_BUILD_PARALLEL_LEVEL": "1"}
        result = subprocess.run(["sh", "-ec", commands], cwd=self.folder, env=environment, text=True, timeout=600,
                                stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        self.assertEqual(result.returncode == 0, succeeds, result.stdout)
        return result.stdout

    def test_each_step_does_what_the_guide_says(self):
        for name in ("search.cpp", "tests.cpp", "CMakeLists.txt"):
            self.assertIn((PROJECT / name).read_text(), blocks("(?:cpp|cmake)"))
            shutil.copy(PROJECT / name, self.folder)
        (self.folder / "tenure").symlink_to(SOURCE)
        in_debug, in_ci, with_baseline = blocks("sh")

        printed = self.shell(in_debug, succeeds=False)
        self.assertIn("TEST CASE:  a word that is there", printed)
        self.assertNotIn("a missing word", printed)
        for line in blocks("text")[0].splitlines():
            if not re.search(r"doctest", line, re.IGNORECASE):  # Those depend on what is installed.
                self.assertIn(line, printed)

        self.shell(in_ci, succeeds=False)
        self.assertIn("contains (search.cpp:11)", (self.folder / "build/junit.xml").read_text())
        save, compare = with_baseline.splitlines()
        self.shell(save, succeeds=False)
        self.shell(compare)

        shutil.copy(PROJECT / "search_fixed.cpp", self.folder / "search.cpp")
        self.shell(in_ci)
        self.assertNotIn("tenure", self.shell("build/tests"))
