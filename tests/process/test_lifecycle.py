"""Whole-process tracking in real processes, and beside other tools."""

import os
import re
import subprocess
import tempfile
from pathlib import Path

from programs import BIN, report, run
from verdicts import PROGRAM, VerdictTest, failures, functions

STANDS_DOWN = "tenure: whole-process tracking is off"


def library(name):
    return subprocess.run(
        [os.environ["CXX"], f"-print-file-name={name}"], capture_output=True, text=True
    ).stdout.strip()


class Lifecycle(VerdictTest):
    def test_one_leak_is_found_however_the_process_runs_and_ends(self):
        for scenario in (
            "leak",
            "child_of_leaking_parent",
            "execs",
            "threads_running_at_exit",
            "exit_from_second_thread",
            "main_thread_ends_first",
            "all_descriptors_closed",
            "threads_that_block_every_signal",
            "idle_worker_leaked",
            "allocates_on_a_small_fibre",
            "exits_on_a_small_fibre",
            "beside_io_uring",
            "thousands_of_threads",
        ):
            with self.subTest(scenario):
                self.assert_one_leak(scenario)

    def test_correct_programs_are_silent(self):
        for scenario in (
            "held_by_the_stack_at_exit",
            "runtime_caches",
            "arguments_of_starting_threads",
            "dlerror_survives_hooks",
            "timer_thread_in_a_check",
            "unusual_holders",
            "environment_after_main_thread",
            "child_uses_another_threads_stack",
            "untouched_shared_memory",
        ):
            with self.subTest(scenario):
                self.assert_silent(scenario)

    def test_a_stale_pointer_in_glibc_hides_nothing(self):
        self.assert_one_leak("old_remainder_inside_a_leak", size=6000)
        self.assert_one_leak("old_remainder_at_a_leak", size=6000)

    def test_a_plugins_constructor_may_wait_for_a_thread(self):
        self.assert_silent("unloaded_libraries", "fixed", env={"PLUGIN_STARTS_THREAD": "1"})

    def test_a_failing_status_is_kept(self):
        result = run(PROGRAM, "leak_and_fail")
        self.assertEqual(result.returncode, 7)
        self.assertIn("lose_block", result.stderr)

    def test_a_child_reports_its_own_leak(self):
        result = run(PROGRAM, "child_leaks")
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertEqual(result.stderr.count("Direct leak"), 1)
        self.assert_silent("child_leaks", "fixed")

    def test_an_inherited_descriptor_is_no_leak(self):
        with open(os.devnull) as inherited:
            self.assert_silent("leak", "fixed", pass_fds=[inherited.fileno()])

    def test_names_survive_unloading_and_another_library_at_the_same_address(self):
        result, found = report(PROGRAM, "unloaded_libraries")
        self.assertEqual(result.stdout, "same address\n")
        stacks = {each["size"]["bytes"]: functions(each) for each in failures(found)}
        self.assertRegex(stacks[100], "first_allocate plugin_allocate unloaded_libraries.* main")
        self.assertRegex(stacks[101], "other_allocate plugin_allocate unloaded_libraries.* main")
        self.assert_silent("unloaded_libraries", "fixed")

    def test_a_loaded_librarys_thread_storage_is_a_root(self):
        self.assert_one_leak("library_thread_storage", "library_thread_storage")

    def test_a_stack_passes_through_a_signal_handler(self):
        self.assert_one_leak("signal_handler", "main", size=0)

    def test_the_report_arrives_though_an_exit_handler_closed_stderr(self):
        result, _ = self.assert_one_leak("stderr_closed_by_exit_handler")
        self.assertIn("lose_block", result.stderr)

    def test_log_path_takes_the_process_id(self):
        with tempfile.TemporaryDirectory() as folder:
            self.assertEqual(run(PROGRAM, "leak", options=f"log_path={folder}/log").stderr, "")
            (log,) = Path(folder).iterdir()
            self.assertIn(f"=={log.suffix[1:]}==ERROR", log.read_text())

    def test_other_allocators(self):
        for name in ("libjemalloc.so.2", "libtcmalloc_minimal.so.4"):
            with self.subTest(name):
                preload = {"LD_PRELOAD": library(name)}
                self.assertTrue(Path(preload["LD_PRELOAD"]).exists(), name)
                self.assert_one_leak("leak", env=preload)
                self.assert_one_leak("threads_running_at_exit", env=preload)
                self.assert_silent("runtime_caches", env=preload)

    def test_hidden_optimised_and_fortified_without_exceptions(self):
        result, found = report("process_optimised")
        self.assertEqual(result.returncode, 23)
        self.assertCountEqual([each["name"] for each in failures(found)], ["block", "descriptor"])
        self.assertIn("lose_copy", result.stderr)
        fixed = run("process_optimised", "fixed")
        self.assertEqual((fixed.returncode, fixed.stderr), (0, ""))

    def test_a_programs_own_new_and_delete_get_every_form(self):
        result = run("process_own_new")
        self.assertEqual((result.returncode, result.stdout, result.stderr), (0, "4 made, 0 left\n", ""))

    def test_a_static_link_is_refused(self):
        result = run("process_static", "fixed")
        self.assertEqual(result.returncode, 127)
        self.assertIn("link without -static", result.stderr)


class LeakSanitizersInterface(VerdictTest):
    def test_an_explicit_check_replaces_the_one_at_exit(self):
        self.assert_one_leak("explicit_check")

    def test_a_recoverable_check_repeats(self):
        result = run(PROGRAM, "recoverable_check")
        self.assertEqual((result.returncode, result.stderr.count("Direct leak of 42 bytes")), (0, 2), result.stderr)

    def test_default_suppressions_take_a_block_with_what_it_holds(self):
        result, found = report(PROGRAM, "default_suppressions")
        self.assertEqual((result.returncode, found["suppressed"]["bytes"]), (0, 23))

    def test_the_program_can_turn_the_check_off(self):
        self.assert_silent("leak", env={"TURNED_OFF": "1"})
        self.assert_silent("leak", env={"LSAN_OPTIONS": "detect_leaks=0"})
        self.assert_silent("leak", options="check_at_exit=0")

    def test_options_come_from_the_program_then_lsan_options_then_tenure_options(self):
        environment = {"DEFAULT_OPTIONS": "exitcode=5"}
        self.assertEqual(run(PROGRAM, "leak", env=environment).returncode, 5)
        environment["LSAN_OPTIONS"] = "exitcode=6"
        self.assertEqual(run(PROGRAM, "leak", env=environment).returncode, 6)
        self.assertEqual(run(PROGRAM, "leak", env=environment, options="exitcode=0").returncode, 0)


class OtherCheckers(VerdictTest):
    def test_with_a_sanitizer_that_is_only_linked_no_leak_is_hidden(self):
        # clang puts its runtime in front of hooks that were compiled without it.
        checked = "clang" not in os.environ["CXX"]
        for variant in ("address", "leak", "thread"):
            with self.subTest(variant):
                fixed, found = report(f"process_{variant}", "fixed", timeout=300)
                self.assertEqual((fixed.returncode, found["verdict"]), (0, "clean" if checked else "incomplete"))
                self.assertEqual(STANDS_DOWN in fixed.stderr, not checked, fixed.stderr)
                result = run(f"process_{variant}", timeout=300)
                self.assertNotEqual(result.returncode, 0)
                self.assertEqual("Direct leak of 32 byte(s)" in result.stderr, variant != "thread")
                self.assertEqual("Direct leak of 1 string (32 bytes)" in result.stderr, checked)
                self.assertIn("Direct leak of 1 descriptor", result.stderr)

    def valgrind(self, scenario):
        """At low addresses, text and counters would pass for pointers."""
        return run(
            "/usr/bin/valgrind",
            "--leak-check=full",
            "--aspace-minaddr=0x100000000",
            "--run-libc-freeres=no",
            BIN / PROGRAM,
            scenario,
            timeout=300,
        )

    def test_under_valgrind_wrappers_are_checked_and_no_leak_is_hidden(self):
        result = self.valgrind("wrapped_and_raw_leak")
        self.assertEqual(result.stderr.count(STANDS_DOWN), 1)
        self.assertIn("Direct leak of 1 descriptor", result.stderr)
        self.assertIn("only wrapped resources were checked", result.stderr)
        self.assertIn("definitely lost: 46 bytes in 2 blocks", result.stderr)
        self.assertNotRegex(result.stderr, "uninitialised|Invalid|unaddressable")

    def test_valgrind_agrees_on_random_graphs(self):
        summary = self.valgrind("graphs").stderr.replace(",", "")
        theirs = {
            kind: (int(size), int(count))
            for kind, size, count in re.findall(r"(\w+) lost: (\d+) bytes in (\d+)", summary)
        }
        _, found = report(PROGRAM, "graphs")
        ours = {
            kind: (found[kind]["bytes"], found[kind]["count"]) for kind in ("lost", "indirectly_lost", "possibly_lost")
        }
        self.assertGreater(theirs["definitely"][1], 100)
        # The two may choose different members of a cycle as its root.
        self.assertEqual(
            [*map(sum, zip(ours["lost"], ours["indirectly_lost"]))],
            [*map(sum, zip(theirs["definitely"], theirs["indirectly"]))],
        )
        self.assertEqual(ours["lost"][1], theirs["definitely"][1])
        self.assertEqual(ours["possibly_lost"], theirs["possibly"])

    def test_threads_are_stopped_under_a_tracer(self):
        tracers = (
            ["/usr/bin/gdb", "-q", "-batch", "-nx", "-ex", "run", "--args"],
            ["/usr/bin/strace", "-f", "-o", os.devnull],
        )
        for tracer in tracers:
            with self.subTest(tracer[0]):
                result = run(
                    *tracer, BIN / PROGRAM, "threads_running_at_exit", options="stop_timeout=20000", timeout=200
                )
                self.assertIn("Direct leak of 42 bytes", result.stderr)
