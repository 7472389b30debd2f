"""A child is checked, and never hangs, though another thread had the loader's lock at the fork."""

from programs import run
from twins import PROCESS, WRAPPED, TwinTest


class Forks(TwinTest):
    def assert_child_is_caught(self, scenario, pattern="lose_handle"):
        for program in (PROCESS, WRAPPED):
            with self.subTest(program.name):
                result = run(program, scenario)
                self.assertEqual(result.returncode, 23, result.stderr)
                self.assertRegex(result.stderr, pattern)
                self.assert_silent(program, scenario, "fixed")

    def assert_both_are_silent(self, scenario):
        for program in (PROCESS, WRAPPED):
            with self.subTest(program.name):
                self.assert_silent(program, scenario)

    def test_the_check_at_exit(self):
        self.assert_child_is_caught("child")

    def test_a_stack_that_needs_libgcc_is_whole(self):
        self.assert_child_is_caught("child_in_handler", r"(?s)lose_handle.*in_child_of_holder")

    def test_a_child_that_starts_a_thread(self):
        self.assert_child_is_caught("child_with_a_thread")

    def test_a_child_that_glibc_did_not_make(self):
        self.assert_child_is_caught("child_of_clone")

    def test_a_library_that_is_listed_but_unmapped(self):
        self.assert_child_is_caught("child_with_half_a_library", "Direct leak")

    def test_while_a_thread_throws(self):
        self.assert_both_are_silent("forks_during_exceptions")

    def test_while_a_thread_unloads(self):
        self.assert_both_are_silent("forks_during_unloading")

    def test_a_lock_that_is_still_in_use_stays_locked(self):
        self.assert_both_are_silent("vfork_leaves_the_lock_alone")
