"""check_growth on the real libfabric."""

import json
import unittest

from programs import run


class FabricGrowth(unittest.TestCase):
    def growing(self, *args, status):
        process = run("fabric_growth", *args, timeout=300)
        self.assertEqual(process.returncode, status, process.stderr)
        self.text = process.stderr
        self.result = json.loads(process.stdout)
        return [each for each in self.result["findings"] if each["fails"]]

    def test_tcp_passes_though_rss_rises(self):
        self.assertEqual(self.growing("tcp", status=0), [])
        self.assertGreater(self.result["rss_after"], self.result["rss_before"])

    def test_shm_keeps_one_block_for_each_endpoint(self):
        [block] = self.growing("shm", status=23)
        self.assertEqual((block["count_per_cycle"], block["state"], block["held"]), (1, "reachable", []))
        self.assertTrue(block["chain"][0]["what"].startswith("global"))
        self.assertRegex(self.text, r"\+\d+ bytes and \+1 block per cycle, from fi_enable, called at cycle.hpp")

    def test_the_lost_copy_is_named_with_all_that_it_holds(self):
        copy, _ = self.growing("shm", "faulty", status=23)
        self.assertEqual((copy["count_per_cycle"], copy["state"]), (1, "lost"))
        self.assertEqual(sum(each["count_per_cycle"] for each in copy["held"]), 10)
        self.assertRegex(self.text, r"per cycle \(lost\), from fi_dupinfo\S*, called at cycle.hpp")
