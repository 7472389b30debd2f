"""The model of perf's leak."""

import platform
import unittest

from programs import BIN, report, run

HISTOGRAMS = {"count": 207, "bytes": 207 * 512 * 8}


def leader(finding):
    return finding["stack"][finding["lead"]]["function"].partition("(")[0]


class Annotation(unittest.TestCase):
    def only_failure(self, *command):
        process, result = report(*command)
        self.assertEqual(process.returncode, 23, process.stderr)
        self.assertLess(int(process.stdout.split()[3]), 207, "some symbols should reuse an address")
        failures = [each for each in result["findings"] if each["fails"]]
        self.assertEqual(len(failures), 1, process.stderr)
        return failures[0]

    def test_the_fixed_program_prints_nothing(self):
        for program in ("annotation", "annotation_process"):
            process = run(program)
            self.assertEqual((process.returncode, process.stdout, process.stderr), (0, "", ""))

    def test_every_missing_exit_is_counted(self):
        leak = self.only_failure("annotation", "missing-exit")
        self.assertEqual((leak["name"], leak["size"]["count"], leader(leak)), ("annotation", 207, "symbol__new"))

    def test_the_histograms_fold_under_the_annotations(self):
        leak = self.only_failure("annotation_process", "missing-exit")
        self.assertEqual((leak["name"], leak["size"]["count"], leader(leak)), ("annotation", 207, "symbol__new"))
        self.assertEqual([(each["size"], leader(each)) for each in leak["held"]],
                         [(HISTOGRAMS, "symbol__alloc_histograms")])

    def test_a_forgotten_field_is_reported_where_it_was_allocated(self):
        leak = self.only_failure("annotation_process", "forgotten-field")
        self.assertEqual((leak["resource"], leak["size"], leader(leak)),
                         ("heap", HISTOGRAMS, "symbol__alloc_histograms"))


@unittest.skipUnless((BIN / "tenure").exists() and platform.machine() == "x86_64", "it needs the command on x86-64")
class Explained(unittest.TestCase):
    def test_the_free_and_the_member_are_named(self):
        for program in ("annotation", "annotation_process"):
            missing, forgotten = (run("tenure", "run", "--explain", BIN / program, fault).stderr
                                  for fault in ("missing-exit", "forgotten-field"))
            self.assertRegex(missing, r"lost in symbol__delete .* without running its destructor\n.*std::free")
            self.assertRegex(forgotten, r"lost in symbol__delete .* held it in annotation::histograms\n")
