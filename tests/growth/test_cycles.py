"""check_growth over raw resources. Each faulty scenario has a fixed twin that passes."""

import json
import os
import pty
import resource
import subprocess
import unittest

from programs import BIN, run


def limited(which, most):
    return lambda: resource.setrlimit(which, (most, most))


def functions(finding):
    return [frame["function"].split("(")[0] for frame in finding["stack"]]


class Cycles(unittest.TestCase):
    def check(self, *args, **more):
        more.setdefault("preexec_fn", limited(resource.RLIMIT_NOFILE, 1024))
        process = run("growth_cycles", *args, **more)
        self.assertEqual(process.returncode, 0, process.stderr)
        self.text = process.stderr
        self.result = json.loads(process.stdout)
        return [each for each in self.result["findings"] if each["fails"]]

    def growing(self, scenario, *args, **more):
        """What fails in the faulty form, once the fixed one has passed."""
        self.check(scenario, "fixed", *args, **more)
        self.assertEqual(self.result["verdict"], "clean", self.text)
        self.fixed = self.result
        found = self.check(scenario, "faulty", *args, **more)
        self.assertTrue(found, self.text)
        for each in found:
            self.assertEqual(each["problem"], "growth")
            self.assertIn(scenario, functions(each), self.text)
        return found

    def one(self, *args, **more):
        found = self.growing(*args, **more)
        self.assertEqual(len(found), 1, self.text)
        return found[0]

    def test_a_map_and_its_values_are_one_finding_with_a_chain_and_a_plot(self):
        found = self.one("reachable_map", 1000)
        self.assertEqual((found["count_per_cycle"], found["state"]), (1, "reachable"))
        self.assertEqual([each["bytes_per_cycle"] for each in found["held"]], [512])
        self.assertTrue(found["chain"][0]["what"].startswith("global cursors"))
        self.assertGreater(self.result["rss_after"], 0)
        total = found["bytes_per_cycle"] + 512
        for part in [f"Growth of +{total} bytes and +2 blocks per cycle", "Of that, +512 bytes and +1 block",
                     f"{total * 1000} |", "live bytes after each cycle",
                     "rests on 1000 cycles", "RSS, as context only", "raise max_cycles"]:
            self.assertIn(part, self.text)
        self.assertNotIn("\r", self.text)

    def test_one_cycle_in_ten(self):
        self.assertAlmostEqual(self.one("one_in_ten")["bytes_per_cycle"], 4, delta=0.05)
        self.assertIn("setup", [each["problem"] for each in self.result["findings"]])

    def test_one_vector(self):
        self.assertEqual(self.one("doubling")["count_per_cycle"], 0)
        self.one("two_appenders")

    def test_a_table_is_listed_under_its_entries(self):
        found = self.one("table_of_entries", 2000)
        self.assertEqual((found["bytes_per_cycle"], len(found["held"])), (8, 1))

    def test_what_is_lost_needs_few_cycles(self):
        found = self.one("lost_tree")
        self.assertEqual((found["state"], [each["bytes_per_cycle"] for each in found["held"]]), ("lost", [400]))
        self.assertLess(self.result["cycles"], 200)

    def test_a_bounded_cache_runs_until_it_has_levelled_off(self):
        self.one("bounded_cache")
        self.assertTrue(4500 <= self.fixed["cycles"] < 10000, self.fixed["cycles"])
        self.assertEqual([(each["problem"], each["size"]["count"]) for each in self.fixed["findings"]],
                         [("setup", 1500)] * 2)

    def test_caches_that_never_stand_still(self):
        self.one("sawtooth")
        self.growing("random_eviction")
        self.growing("large_cache", 2000)

    def test_something_unrelated_that_shrinks_excuses_nothing(self):
        self.assertEqual(self.one("beside_a_queue", 2000)["bytes_per_cycle"], 4096)
        self.assertEqual(self.one("beside_a_pool", 300)["resource"], "descriptor")

    def test_descriptors_get_their_verdict_before_they_run_out(self):
        for most in (64, 1024):
            found = self.one("descriptors", preexec_fn=limited(resource.RLIMIT_NOFILE, most))
            self.assertEqual((found["resource"], found["detail"]), ("descriptor", "/dev/null"))
            self.assertIn("would have run out of descriptors", self.text)

    def test_a_wrapped_descriptor_is_one_finding(self):
        self.assertEqual(self.one("wrapped_descriptors")["resource"], "wrapped")

    def test_a_stream_with_its_descriptor_and_buffer_is_one_finding(self):
        for scenario in ("lost_streams", "kept_streams"):
            found = self.one(scenario)
            self.assertEqual((found["name"], sorted(each["name"] for each in found["held"])),
                             ("FILE", ["block", "descriptor"]))

    def test_keys(self):
        found = self.one("keys")
        self.assertEqual((found["resource"], found["count_per_cycle"]), ("key", 3))

    def test_unjoined_threads(self):
        found = self.one("unjoined_threads")
        self.assertEqual((found["resource"], found["count_per_cycle"]), ("thread", 1))
        self.assertIn("ended without being joined", found["detail"])

    def test_detached_threads_fail_only_if_they_never_end(self):
        self.assertIn("thread", [each["resource"] for each in self.growing("detached_threads", 1000)])

    def test_large_blocks_stop_at_max_bytes_or_the_limit_on_address_space(self):
        self.assertEqual(self.one("large_blocks")["bytes_per_cycle"], 40 << 20)
        self.assertIn("growth passed max_bytes", self.text)
        self.one("large_blocks", preexec_fn=limited(resource.RLIMIT_AS, 800 << 20))
        self.assertIn("run out of address space", self.text)

    def test_mappings(self):
        self.assertEqual(self.one("mappings", 500)["bytes_per_cycle"], 65536)

    def test_a_run_that_time_cuts_short_is_incomplete(self):
        for twin in ("fixed", "faulty"):
            self.check("slow", twin, 1000, 0.1)
            self.assertEqual(self.result["verdict"], "incomplete")
            self.assertIn("raise max_seconds", self.result["gaps"][0])

    def test_a_long_run_shows_progress_on_a_terminal_and_wipes_it(self):
        reader, terminal = pty.openpty()
        with subprocess.Popen([BIN / "growth_cycles", "slow", "fixed", "45"], stdout=subprocess.DEVNULL,
                              stderr=terminal):
            os.close(terminal)
            shown = b""
            while b"SUMMARY" not in shown:
                shown += os.read(reader, 4096)
        os.close(reader)
        self.assertRegex(shown, rb"\r\x1b\[Ktenure: cycle \d+, \d+ s, 0 sites not level yet\r\x1b\[K==\d+==tenure")
