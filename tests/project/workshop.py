"""A base for tests that run build tools in a scratch folder outside the checkout."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

from programs import SOURCE, run

CXX = os.environ["CXX"]
INCLUDE = SOURCE / "include"
CONSUMER = SOURCE / "tests/project/consumer"
APP = CONSUMER / "app.cpp"


class Workshop(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory(prefix="tenure-")
        cls.addClassCleanup(folder.cleanup)
        cls.folder = Path(folder.name)

    @classmethod
    def call(cls, *command, succeeds=True, env=None, **more):
        """Runs a tool and returns all that it printed."""
        result = subprocess.run(command, cwd=cls.folder, env={**os.environ, **(env or {})}, text=True, timeout=600,
                                stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **more)
        if (result.returncode == 0) != succeeds:
            raise AssertionError(f"{' '.join(map(str, command))} exited with {result.returncode}:\n{result.stdout}")
        return result.stdout

    def assert_catches_leak(self, program):
        """The consumer's app fails with function, file and line, and is silent once it is corrected."""
        line = 1 + next(n for n, text in enumerate(APP.read_text().splitlines()) if "names this line" in text)
        faulty, fixed = run(program), run(program, "fixed")
        self.assertEqual(faulty.returncode, 23, faulty.stderr)
        self.assertRegex(faulty.stderr, rf"open_log\b.*app\.cpp:{line}\b")
        self.assertEqual((fixed.returncode, fixed.stdout, fixed.stderr), (0, "tracking 1\n", ""))

    def assert_untracked(self, program):
        result = run(program)
        self.assertEqual((result.returncode, result.stdout, result.stderr), (0, "tracking 0\n", ""))

    def tracking_by_target(self, build):
        """What TENURE_TRACK comes to in each of the consumer's programs, asked of the preprocessor alone."""
        tracking = {}
        for entry in json.loads((build / "compile_commands.json").read_text()):
            if not entry["file"].endswith("app.cpp"):
                continue
            words = entry["command"].split()
            flags = [word for word in words if word.startswith(("-D", "-O"))]
            target = Path(words[words.index("-o") + 1]).parent.stem
            macros = self.call(CXX, *flags, "-Werror", "-E", "-P", f"-I{INCLUDE}", "-xc++", "-",
                               input="#include <tenure/detail/base/switches.h>\nTENURE_TRACK")
            tracking[target] = int(macros)
        return tracking
