"""No deadlock, crash or wrong verdict under load."""

import tempfile

from programs import report
from verdicts import PROGRAM, VerdictTest, failures


def path_of(finding):
    """The number that a stack through the maze spells."""
    turns = [frame["function"].split("(")[0] for frame in reversed(finding["stack"])]
    turns = turns[turns.index("enter_maze") + 1:-1]
    bits = " ".join(turns).replace("take_right_turn enter_maze", "1").replace("enter_maze", "0").split()
    return int("".join(reversed(bits)), 2) if len(bits) == 16 else None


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
        _, found = self.storm("many_live_stacks", options="stack_memory=1")
        self.assertIn("cut short", " ".join(found["notes"]))

    def test_the_stacks_of_freed_blocks_make_room(self):
        _, found = self.storm("many_passing_stacks", options="stack_memory=1")
        self.assertNotIn("cut short", " ".join(found["notes"]))

    def test_stacks_stay_exact_while_threads_and_forks_collect_others(self):
        _, found = report(PROGRAM, "stacks_are_collected_under_load", options="stack_memory=4", timeout=400)
        paths = [path for first in range(1, 5) for path in range(first, 8192, 100)]
        self.assertEqual(sorted((each["size"]["bytes"], path_of(each)) for each in failures(found)),
                         [(path, path) for path in sorted(paths)])
        self.assert_silent("stacks_are_collected_under_load", "fixed", options="stack_memory=4", timeout=400)

    def test_a_report_that_is_written_in_pieces_is_whole(self):
        result, found = report(PROGRAM, "many_leaking_stacks", options="full_stacks=1", timeout=400)
        *others, holder = failures(found)
        self.assertEqual([path_of(each) for each in holder["held"]], list(range(4000, 0, -2)))
        self.assertEqual([path_of(each) for each in others], list(range(3999, 0, -2)))
        self.assertGreater(len(result.stderr), 2 << 20)
        self.assertEqual(result.stderr.count("Direct leak of"), 2001)
        self.assertIn(f"holding {2000 * 2001} bytes in 2000 blocks", result.stderr)
        self.assertRegex(result.stderr, r"SUMMARY: [^\n]*\n$")
        self.assert_silent("many_leaking_stacks", "fixed", timeout=400)
