"""Two reports of an unmodified Ruby, and their difference."""

import json
import os
import signal
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

from programs import BIN, SOURCE, run


class Ruby(unittest.TestCase):
    def wait_for(self, path):
        deadline = time.monotonic() + 120
        while not (path.exists() and path.read_text().endswith("}\n")):
            self.assertLess(time.monotonic(), deadline, f"{path} was not written")
            time.sleep(0.02)

    def test_gfapi_comes_first_with_stacks_through_libffi(self):
        # Loading RubyGems would add thousands of sites, which only make the reports slow to read.
        paths = run("/usr/bin/ruby", "-rffi", "-e", 'print $LOAD_PATH.join(":")').stdout
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            command = [BIN / "tenure", "run", "--json", folder / "heap.json", "--report-signal", "USR1", "--",
                       "/usr/bin/ruby", "--disable-gems", "-I", paths, SOURCE / "examples/gluster/volumes.rb"]
            with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0,
                                  env={**os.environ, "TENURE_OPTIONS": "depth=16"}) as process:
                for number, cycles in [(1, b"5\n"), (2, b"20\n")]:
                    process.stdin.write(cycles)
                    os.kill(int(process.stdout.readline().split()[1]), signal.SIGUSR1)
                    self.wait_for(folder / f"heap.{number}.json")
            self.assertEqual(process.returncode, 0)
            done = run("tenure", "diff", "--json", folder / "diff.json", folder / "heap.1.json", folder / "heap.2.json")
            self.assertEqual(done.returncode, 0, done.stderr)
            findings = json.loads((folder / "diff.json").read_text())["findings"]

        def passes_through(finding, library):
            return any(Path(frame["module"]).name.startswith(library) for frame in finding["stack"])

        for finding in findings[:3]:
            for library in ("libgfapi", "libffi", "libruby"):
                self.assertTrue(passes_through(finding, library), done.stdout)
        self.assertRegex(done.stdout, r"^.*\n\nNew: .*\n  .*libffi.* called glfs_new")
        self.assertTrue(any(not passes_through(each, "libgfapi") for each in findings), "Ruby made no noise")
        self.assertEqual(sum(each["size"]["count"] for each in findings if each["resource"] == "thread"), 60)
