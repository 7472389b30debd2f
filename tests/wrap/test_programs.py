"""The wrappers in whole programs: each fault is reported with its line, and each corrected twin is silent."""

import unittest

from programs import BIN, SOURCE, report, run


def site(file, name):
    """The file name and line of a "Site:" comment."""
    lines = (SOURCE / "tests/wrap" / file).read_text().splitlines()
    return file, next(number for number, line in enumerate(lines, 1) if line.endswith(f"// Site: {name}."))


def place(frame):
    return frame["file"].rpartition("/")[2], frame["line"]


def failing(result):
    """The name, count and leading line of each finding that fails."""
    return sorted((each["name"], each["size"]["count"], place(each["stack"][each["lead"]]))
                  for each in result["findings"] if each["fails"])


LOST_LAMP = ("lamp", 1, site("lifetimes.cpp", "lost lamp"))


class ProgramTest(unittest.TestCase):
    def assert_silent(self, *command):
        process = run(*command)
        self.assertEqual((process.returncode, process.stderr), (0, ""))
        return process

    def assert_fails(self, command, *expected):
        process, result = report(*command)
        self.assertEqual(process.returncode, 23, process.stderr)
        self.assertEqual(failing(result), sorted(expected), process.stderr)
        return result

    def check_twins(self, scenario, *expected, args=()):
        self.assert_silent("wrap_lifetimes", scenario, "fixed", *args)
        return self.assert_fails(["wrap_lifetimes", scenario, "faulty", *args], *expected)


class ProcessLifetime(ProgramTest):
    def test_statics_and_thread_locals_before_and_after_main(self):
        self.check_twins("statics", LOST_LAMP)

    def test_exit_with_wrappers_on_live_stacks(self):
        self.check_twins("exit", LOST_LAMP)

    def test_a_child_forked_among_busy_threads_reports_only_its_own(self):
        self.assert_silent("wrap_lifetimes", "fork", "fixed")
        process = run("wrap_lifetimes", "fork", "faulty")
        self.assertEqual(process.returncode, 0, process.stderr)
        self.assertEqual(process.stderr.count("leak of"), 1, process.stderr)
        self.assertIn("leak of 1 lamp", process.stderr)

    def test_a_registry_out_of_memory_still_closes_and_says_so(self):
        self.assert_silent("wrap_lifetimes", "starve", "fixed")
        process, result = report("wrap_lifetimes", "starve", "faulty")
        self.assertEqual((process.returncode, result["verdict"]), (0, "incomplete"), process.stderr)
        self.assertIn("memory", " ".join(result["gaps"]))
        self.assertIn("incomplete", process.stderr)

    def test_a_failed_require_and_lazy_statics_are_no_leaks(self):
        process = run("wrap_doctest_cases")
        self.assertEqual((process.returncode, process.stderr), (1, ""))
        self.assertRegex(process.stdout, r"test cases: +3 \| +2 passed \| +1 failed")
        self.assertEqual(process.stdout.count("ERROR"), 1, process.stdout)


class Sites(ProgramTest):
    def test_of_three_references_the_leaked_one_is_named(self):
        self.check_twins("references", ("wick reference", 1, site("lifetimes.cpp", "second reference")))

    def test_an_out_parameter_is_reported_at_its_call(self):
        self.check_twins("output", ("wick", 1, site("lifetimes.cpp", "output")))

    def test_a_double_adoption_shows_both_lines(self):
        result = self.check_twins("twice", ("count_close", 1, site("lifetimes.cpp", "second adoption")))
        self.assertEqual(place(result["findings"][0]["other_stack"][0]), site("lifetimes.cpp", "first adoption"))

    def test_a_shipped_kind_that_interception_also_sees_counts_once(self):
        self.assert_silent("wrap_kinds_leak", "fixed")
        process, result = report("wrap_kinds_leak", "faulty")
        found = sorted((each["name"], each["resource"]) for each in result["findings"] if each["fails"])
        names = ["DIR", "FILE", "System V attachment", "System V queue", "System V segment", "System V semaphore set",
                 "addrinfo", "child process", "descriptor", "inotify watch", "malloc memory", "mapping",
                 "message queue", "named semaphore", "thread", "timer"]
        self.assertEqual(found, [(name, "wrapped") for name in names], process.stderr)


class Guards(ProgramTest):
    def test_a_guard_skipped_by_longjmp(self):
        self.check_twins("jump", ("scope_exit", 1, site("lifetimes.cpp", "skipped guard")))

    def test_guards_in_coroutines(self):
        process = self.assert_silent("wrap_coroutine", "fixed")
        self.assertEqual(process.stdout, "resumed elsewhere committed\ndestroyed rolled back\nlast committed\n")
        self.assert_fails(["wrap_coroutine", "faulty"], ("rollback", 1, site("coroutine.cpp", "coroutine guard")))

    def test_cancellation_inside_a_closer_terminates(self):
        self.assert_silent("wrap_lifetimes", "cancel", "fixed")
        self.assertEqual(run("wrap_lifetimes", "cancel", "faulty").returncode, 70)


class Linkage(ProgramTest):
    def test_kinds_are_the_same_in_every_source_file_and_shared_library(self):
        for program in ("wrap_linkage", "wrap_shared_linkage"):
            with self.subTest(program=program):
                self.assert_silent(program)
                self.assert_fails([program, "leak"], ("wick", 1, site("linkage.cpp", "lent wick")))

    def test_a_mixed_build_runs_and_says_that_it_cannot_judge(self):
        for program in ("wrap_mixed", "wrap_mixed_reversed"):
            for args in ([], ["leak"]):
                with self.subTest(program=program, args=args):
                    process, result = report(program, *args)
                    self.assertEqual((process.returncode, result["verdict"]), (0, "incomplete"), process.stderr)
                    self.assertIn("TENURE_TRACK", " ".join(result["gaps"]))

    def test_plugins_share_the_registry_and_their_names_outlive_them(self):
        plugins = [BIN / "libwrap_plugin.so", BIN / "libwrap_hidden_plugin.so"]
        for order in (plugins, plugins[::-1]):
            with self.subTest(first=order[0].name):
                self.check_twins("plugins", ("plugin_state", 1, site("plugin.cpp", "plugin state")),
                                 ("scope_exit", 1, site("plugin.cpp", "plugin guard")), args=order)


class WithoutExceptionsOrRtti(unittest.TestCase):
    CLOSE_FAILURE = r"^tenure: closing valve failed with status 5 \(errno \d+\)\n$"

    def test_tracked(self):
        process = run("wrap_no_exceptions")
        self.assertEqual(process.returncode, 0)
        self.assertRegex(process.stderr, self.CLOSE_FAILURE)
        process, result = report("wrap_no_exceptions", "faulty")
        self.assertEqual(process.returncode, 23)
        self.assertEqual([each["name"] for each in result["findings"]], ["valve"])

    def test_untracked(self):
        process = run("wrap_no_exceptions_untracked", "faulty")
        self.assertEqual(process.returncode, 0)
        self.assertRegex(process.stderr, self.CLOSE_FAILURE)
