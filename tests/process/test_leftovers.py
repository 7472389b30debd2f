"""At exit: what the program cannot release, and what it leaves only once."""

from programs import report, run
from verdicts import PROGRAM, VerdictTest, failures

HINT = "--fail-on repeats"


class Leftovers(VerdictTest):
    def test_a_librarys_own_descriptors_are_listed(self):
        self.assert_silent("librarys_descriptors")
        _, found = report(PROGRAM, "librarys_descriptors", options="show=listed")
        reasons = {each["reason"] for each in found["findings"] if each["resource"] == "descriptor"}
        self.assertEqual(reasons, {"a library holds it for itself", "a static's initialiser or a call_once made it"})

    def test_one_that_the_program_could_close_fails(self):
        self.assert_one_leak("descriptor_from_library", "open_for_caller", 0)

    def test_keeping_an_object_keeps_its_descriptor(self):
        self.assert_one_leak("descriptor_in_an_object", "log_file", 0)

    def test_single_leftovers_fail_and_mention_the_setting(self):
        result, found = report(PROGRAM, "single_leftovers")
        self.assertEqual(result.returncode, 23)
        self.assertEqual([(each["size"]["count"], each["repeats"]) for each in failures(found)],
                         [(1, False), (2, False)])
        self.assertIn(HINT, result.stderr)

    def test_the_setting_only_lists_them(self):
        self.assert_silent("single_leftovers", options="fail_on=repeats")
        listed = run(PROGRAM, "single_leftovers", options="fail_on=repeats:show=listed")
        self.assertEqual((listed.returncode, listed.stderr.count("only listed: a single call left it")), (0, 2))

    def test_what_repeats_fails_with_it(self):
        for scenario in ("repeated_pipe", "one_line_by_two_paths"):
            with self.subTest(scenario):
                result, found = report(PROGRAM, scenario, options="fail_on=repeats")
                self.assertEqual((result.returncode, {each["repeats"] for each in failures(found)}), (23, {True}))
                self.assertNotIn(HINT, run(PROGRAM, scenario).stderr)

    def test_what_repeats_comes_first(self):
        text = run(PROGRAM, "small_repeats_and_a_large_single").stderr
        self.assertRegex(text, r"(?s)126 bytes in 3 blocks.*  repeats: .*100000 bytes.*  left by a single call")
        self.assertNotIn(HINT, text)

    def test_leaksanitizers_switch_is_honoured_unless_strict(self):
        off = {"LSAN_OPTIONS": "leak_check_at_exit=0"}
        self.assert_silent("single_leftovers", env=off)
        for options in ("strict=1", "check_at_exit=1"):
            self.assertEqual(run(PROGRAM, "single_leftovers", env=off, options=options).returncode, 23)
