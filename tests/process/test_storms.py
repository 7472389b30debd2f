"""No deadlock, crash or wrong verdict under load."""

import tempfile

from programs import report
from verdicts import PROGRAM, VerdictTest, failures


class Storms(VerdictTest):
    def storm(self, scenario, **more):
        return self.assert_one_leak(scenario, size=4242, timeout=400, **more)

    def test_64_threads_during_scans_and_recording(self):
        with tempfile.TemporaryDirectory() as folder:
            self.storm("scans_among_64_threads", options=f"record={folder}/heap.jsonl:record_interval=20")

    def test_scans_while_threads_start(self):
        self.storm("scans_while_threads_start")

    def test_ten_thousand_short_threads(self):
        self.storm("short_threads")

    def test_a_thousand_forks_under_load(self):
        self.storm("forks_under_load")

    def test_loading_and_unloading(self):
        self.storm("loading_and_unloading")

    def test_signals_during_allocation(self):
        self.storm("signals_during_allocation")

    def test_exit_from_a_second_thread_under_load(self):
        self.storm("exit_under_load")

    def test_small_stacks(self):
        self.storm("small_stacks")

    def test_a_list_of_ten_million_nodes(self):
        _, found = report(PROGRAM, "long_list", timeout=400)
        self.assertEqual(len(failures(found)), 1)
        self.assertEqual((found["lost"]["count"], found["indirectly_lost"]["count"]), (1, 9999999))
        self.assert_silent("long_list", "fixed", timeout=400)

    def test_stacks_get_shorter_when_their_memory_is_full(self):
        _, found = self.storm("many_distinct_stacks", options="stack_memory=1")
        self.assertIn("cut short", " ".join(found["notes"]))
