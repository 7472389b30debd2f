"""A module of release 0.1 and one of today's share a process, and each checks its own resources."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

from programs import SOURCE, run

RELEASE = "81582d4"


class Versions(unittest.TestCase):
    def test_either_may_be_the_host(self):
        archive = subprocess.run(["git", "-C", SOURCE, "archive", RELEASE, "include"], capture_output=True)
        if archive.returncode != 0:
            self.skipTest(f"this copy has no history, and so lacks the headers of {RELEASE}")
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        folder = Path(scratch.name)
        subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
        for version, root in (("old", folder), ("new", SOURCE)):
            # The host exports every symbol, so that the plugin would take any of the same name.
            for name, flags in (("host", ["-DHOST", "-rdynamic"]), ("plugin", ["-shared", "-fPIC"])):
                subprocess.run([os.environ["CXX"], "-std=c++17", "-g1", f"-I{root}/include", *flags, "-pthread",
                                Path(__file__).with_name("module.cpp"), "-o", folder / f"{version}_{name}"], check=True)
        for host, plugin in (("new", "old"), ("old", "new")):
            with self.subTest(host=host):
                results = {who: run(folder / f"{host}_host", folder / f"{plugin}_plugin", who)
                           for who in ("nobody", "host", "plugin")}
                self.assertEqual((results["nobody"].returncode, results["nobody"].stderr), (0, ""))
                self.assertEqual(results["host"].returncode, 23)
                self.assertIn("Direct leak of 1 host ticket", results["host"].stderr)
                self.assertIn(results["plugin"].returncode, (0, 23))
                self.assertIn("Direct leak of 1 plugin ticket", results["plugin"].stderr)
                if plugin == "new":
                    self.assertIn("another version of tenure", results["plugin"].stderr)
