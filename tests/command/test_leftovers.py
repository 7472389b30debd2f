"""Correct programs pass under tenure run, and a report says when a pool hides leaks."""

import json
import sys

from programs import BIN, run
from samples import Case

GLIB_USER = BIN / "glib_user"


class Leftovers(Case):
    def checked(self, *arguments, **more):
        path = self.folder / "report.json"
        result = run("tenure", "run", "--json", path, *arguments, cwd=self.folder, **more)
        return result, json.loads(path.read_text())

    def test_glibs_default_context_passes_and_lost_ones_do_not(self):
        self.tenure("run", GLIB_USER, "loop")
        result, found = self.checked(GLIB_USER, "contexts")
        self.assertEqual(result.returncode, 23)
        self.assertEqual([(each["resource"], each["size"]["count"]) for each in found["findings"] if each["fails"]],
                         [("descriptor", 3)])

    def test_a_statics_descriptor_passes(self):
        self.tenure("run", GLIB_USER, "static")
        self.assertIn("a static's initialiser", self.checked("--show", "listed", GLIB_USER, "static")[0].stderr)

    def test_a_leaked_object_is_found(self):
        self.tenure("run", GLIB_USER)
        result, found = self.checked(GLIB_USER, "object")
        self.assertEqual(result.returncode, 23)
        self.assertIn("make_object", result.stderr)
        self.assertNotIn("G_SLICE", " ".join(found["notes"]))

    def test_the_users_g_slice_stays_and_slices_get_a_note(self):
        self.assertEqual(run("tenure", "run", "printenv", "G_SLICE", env={"G_SLICE": ""}).stdout, "\n")
        result, found = self.checked(GLIB_USER, env={"G_SLICE": ""})
        self.assertEqual("G_SLICE=always-malloc" in " ".join(found["notes"]), int(result.stdout) < 76)

    def test_pythons_allocator_gets_a_note(self):
        for allocator in ("pymalloc", "malloc"):
            _, found = self.checked(sys.executable, "-c", "pass", env={"PYTHONMALLOC": allocator})
            self.assertEqual("PYTHONMALLOC=malloc" in " ".join(found["notes"]), allocator == "pymalloc")

    def test_ordinary_programs_pass_on_repeats(self):
        self.file("numbers", "".join(f"{number * 7919 % 20011}\n" for number in range(20000)).encode())
        for job in ("sort -n numbers", "tar cf archive numbers", "xz -T2 -k numbers", "gzip -k numbers"):
            with self.subTest(job):
                self.tenure("run", "--fail-on", "repeats", "--", *job.split(), cwd=self.folder)

    def test_an_unknown_choice_is_refused(self):
        self.refused("all.*repeats", "run", "--fail-on", "some", "true", status=125)
