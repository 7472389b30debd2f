"""fail_each and budgets over raw resources. Each faulty scenario has a fixed twin that passes."""

import json
import unittest

from programs import run


def functions(stack):
    return [frame["function"].split("(")[0] for frame in stack]


class Failures(unittest.TestCase):
    def check(self, *args, status=0):
        process = run("fail_each_failures", *args)
        self.assertEqual(process.returncode, status, process.stderr)
        self.assertTrue(process.stdout.startswith(" {"))
        self.text = process.stderr
        self.result = json.loads(process.stdout)
        return [each for each in self.result["findings"] if each["fails"]]

    def passes(self, *args):
        self.check(*args)
        self.assertEqual(self.result["verdict"], "clean", self.text)

    def found(self, scenario, *options, status=0):
        self.passes(scenario, "fixed", *options)
        found = self.check(scenario, "faulty", *options, status=status)
        self.assertEqual(self.result["gaps"], [])
        return found

    def test_a_finding_has_the_leak_the_failed_call_and_a_number_that_replays_it(self):
        for mode in ([], ["isolate"]):
            [leak] = self.found("two_blocks", *mode)
            self.assertEqual((leak["size"]["bytes"], leak["replay"], self.result["cycles"]), (11, 2, 3))
            for stack in (leak["stack"], leak["other_stack"]):
                self.assertEqual(functions(stack)[:3], ["malloc", "allocate", "two_blocks"])
            self.assertEqual(leak["other_stack"][2]["line"], leak["stack"][2]["line"] + 2)
            self.assertIn("failed call: allocate", self.text)
            self.passes("two_blocks", "faulty", 1, *mode)
            self.assertEqual(self.check("two_blocks", "faulty", 2, *mode)[0]["id"], leak["id"])

    def test_a_stale_pointer_to_a_recycled_address_hides_nothing(self):
        for mode in ([], ["isolate"]):
            self.assertEqual([each["replay"] for each in self.found("stale_pointer", *mode)], [2])

    def test_a_mistake_that_many_runs_meet_is_one_finding(self):
        for mode in ([], ["isolate"], ["keep_failing"]):
            [leak] = self.found("throwing_new", *mode)
            self.assertEqual((leak["size"]["count"], leak["held"][0]["size"]["bytes"]), (1, 20))
            self.assertIn("also in 16 other runs, such as 4 in throwing_new (failures.cpp:", leak["reason"])

    def test_streams_mappings_keys_and_threads_are_failed(self):
        [leak] = self.found("every_kind")
        self.assertEqual((leak["resource"], leak["detail"]), ("descriptor", "/dev/null"))
        failed = {functions(each["other_stack"])[0] for number in range(1, self.result["cycles"])
                  for each in self.check("every_kind", "faulty", number)}
        self.assertLessEqual({"fopen", "mmap", "pthread_key_create", "pthread_create"}, failed)

    def test_a_retry_hides_a_leak_from_single_failures(self):
        self.passes("second_attempt", "faulty")
        self.assertEqual([each["replay"] for each in self.found("second_attempt", "keep_failing")], [2])

    def test_lazy_set_up_is_repeatable_and_can_be_failed_in_cold_children(self):
        for mode in ([], ["isolate"]):
            self.passes("lazy_set_up", "faulty", *mode)
            self.assertIn("the first run made 3 acquisitions and later ones 1", self.text)
        [leak] = self.found("lazy_set_up", "isolate", "cold")
        self.assertEqual((leak["size"]["bytes"], leak["replay"]), (33, 2))

    def test_a_failure_that_drops_a_cache_does_not_shift_the_numbers(self):
        self.assertEqual([each["replay"] for each in self.found("dropped_cache")], [3])

    def test_a_body_that_varies_is_shown_the_calls_that_differ(self):
        place = r" \(failures.cpp:\d+\)"
        allocated = f"called malloc in allocate{place} by way of "
        for scenario, number, calls in [
                ("varying_caller", 1, [f"{allocated}read_settings{place}", f"{allocated}read_cache{place}"]),
                ("varying_length", 2, [f"called open(64)? in varying_length{place}", "had ended"])]:
            # Without a warm-up, only what comes before a failed call is compared.
            for mode in [[], ["isolate"]] + [["isolate", "cold"]] * (number == 1):
                with self.subTest(scenario=scenario, mode=mode):
                    self.passes(scenario, "fixed", *mode)
                    self.check(scenario, "faulty", *mode)
                    [gap] = self.result["gaps"]
                    either = "|".join(" and a later one ".join(order) for order in (calls, calls[::-1]))
                    self.assertRegex(gap, f"not repeatable: at acquisition {number}, one run ({either}), so")

    def test_a_leak_that_needs_no_failure_is_told_apart(self):
        found = self.found("always_leaks", "isolate")
        self.assertEqual([(each["size"]["bytes"], each["replay"]) for each in found], [(66, 0), (11, 3)])
        self.assertIn("even when no acquisition is failed", found[0]["reason"])

    def test_misuse_on_an_error_path(self):
        for mode in ([], ["isolate"]):
            [misuse] = self.found("double_free", *mode)
            self.assertEqual((misuse["detail"], misuse["replay"]), ("freed twice", 2))

    def test_a_crash_is_a_finding_beside_the_leaks_of_other_runs(self):
        leak, crash = self.found("unchecked", "isolate")
        self.assertEqual((leak["replay"], crash["problem"], crash["replay"]), (2, "crash", 3))
        self.assertIn("signal 11", crash["detail"])
        self.assertEqual(functions(crash["stack"])[0], "unchecked")
        self.assertEqual(crash["stack"][0]["line"], crash["other_stack"][2]["line"] + 1)

    def test_a_hang_is_a_finding(self):
        self.passes("hangs", "fixed", "isolate")
        [hang] = self.check("hangs", "faulty", "isolate", "impatient")
        self.assertEqual((hang["detail"], hang["replay"]), ("the run hung for 2 s", 1))
        self.assertIn("hangs", functions(hang["stack"]))

    def test_an_exit_is_a_finding(self):
        self.assertEqual([each["detail"] for each in self.found("exits", "isolate")],
                         ["the run called exit with status 7"])

    def test_a_crash_that_needs_no_failure_ends_the_sweep(self):
        [crash] = self.check("always_aborts", "faulty", "isolate")
        self.assertEqual((crash["replay"], self.result["cycles"]), (0, 1))
        self.assertIn("always_aborts", functions(crash["stack"]))

    def test_a_budget_of_nothing_sees_new(self):
        [site] = self.found("budget")
        self.assertEqual((site["problem"], site["size"]), ("budget", {"count": 1, "bytes": 101}))
        self.assertIn("budget", functions(site["stack"]))
        self.assertIn("made 1 allocation (the budget is 0)", self.text)
