"""fail_each over the real SQLite and zlib."""

import unittest

from programs import SOURCE, run


class ErrorPaths(unittest.TestCase):
    def report(self, name):
        fixed, faulty = run(name), run(name, "faulty")
        self.assertEqual((fixed.returncode, fixed.stderr), (0, ""), fixed.stdout)
        self.assertEqual((faulty.returncode, faulty.stderr), (23, ""), faulty.stdout)
        return faulty.stdout

    def test_sqlite(self):
        text = self.report("error_paths_sqlite")
        source = (SOURCE / "examples/error_paths/sqlite.cpp").read_text().splitlines()
        self.assertRegex(text, r"Direct leak of \d+ bytes in 1 block, part of a cycle, holding")
        self.assertRegex(text, r"failed call: answer \(sqlite.cpp:\d+\) called sqlite3_prepare_v2")
        [step] = [number for number, line in enumerate(source, 1) if "sqlite3_step(" in line]
        self.assertRegex(text, rf"(failed call:|\d+ in) answer \(sqlite.cpp:{step}\)")

    def test_zlib(self):
        text = self.report("error_paths_zlib")
        self.assertIn("ERROR: tenure: 1 leak, 1 crash\n", text)
        self.assertRegex(text, r"pack \(zlib.cpp:\d+\) called deflateInit")
        self.assertRegex(text, r"failed call: pack \(zlib.cpp:\d+\) called malloc")
        self.assertRegex(text, r"Crash: signal 11 \(Segmentation fault\)\n  in round_trip \(zlib.cpp")
