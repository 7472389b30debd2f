"""The GlusterFS example's cycle of glfs_new and glfs_fini, which unlike a mount has no race."""

import json
import unittest

from programs import run


class Gluster(unittest.TestCase):
    def test_each_cycle_leaves_memory_a_descriptor_and_three_threads(self):
        process = run("gluster_mounts", "--json")
        self.assertEqual(process.returncode, 23, process.stderr)
        growing = [
            part for each in json.loads(process.stdout)["findings"] if each["fails"] for part in [each, *each["held"]]
        ]

        def rate(resource, of):
            return sum(each[of] for each in growing if each["resource"] == resource)

        self.assertEqual(rate("thread", "count_per_cycle"), 3)
        self.assertEqual(rate("descriptor", "count_per_cycle"), 1)
        self.assertGreater(rate("heap", "bytes_per_cycle"), 30000)
        self.assertRegex(
            process.stderr, r"\+1 descriptor per cycle \(eventpoll\), from glfs_new\S*, called at mounts.cpp"
        )
