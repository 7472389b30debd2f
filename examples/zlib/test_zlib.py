"""The zlib example."""

import unittest

from programs import report, run

OUTPUT = "first\ncorrupt\nsecond\ncorrupt\nlevel 99: stream error\n"


class Zlib(unittest.TestCase):
    def test_fixed(self):
        process = run("zlib_round_trip")
        self.assertEqual((process.returncode, process.stdout, process.stderr), (0, OUTPUT, ""))

    def test_each_corrupt_message_loses_a_stream(self):
        process, result = report("zlib_round_trip", "faulty")
        self.assertEqual((process.returncode, process.stdout), (23, OUTPUT))
        [leak] = result["findings"]
        self.assertEqual((leak["name"], leak["size"]["count"]), ("inflate stream", 2))
        self.assertTrue(any(frame["function"].startswith("unpack") for frame in leak["stack"][:2]), process.stderr)
