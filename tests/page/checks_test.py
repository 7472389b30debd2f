"""Each sort of check, and a run without one, from real programs."""

from page_case import PageCase
from programs import SOURCE, run
from stories import printed_report, report_at_exit, story

SAVED = SOURCE / "tests/compat/saved"


class Checks(PageCase):
    def test_a_program_that_crashed_is_said_to_have_had_no_check(self):
        report, recording = story("crash")
        for inputs in ([report, recording], [recording]):
            self.open(*inputs, view="findings")
            self.assertEqual(self.page.text("#verdict"), "not checked")
            self.assertRegex(self.page.text("#unchecked"), "^No leak check was made. The program crashed")
            self.assertNotIn("Lost", self.page.text("main"))

    def test_misuse(self):
        self.open(report_at_exit("close_twice"))
        self.assertEqual(self.page.texts(".tile")[0], "Misuse 1 call")
        self.assertRegex(self.page.text("#finding h2"), "^✕ misuse descriptor: closed twice")
        lines = [int(self.page.text(f"{part} mark .index")) for part in (".own", ".other")]
        self.assertEqual(lines[0], lines[1] + 1)
        self.assertEqual(self.page.text(".leaksanitizer"),
                         "LeakSanitizer's format LeakSanitizer has no rule for misuse.")
        self.assertIn("Memcheck:Free", self.page.text(".valgrind pre"))

    def test_fail_each(self):
        self.open(printed_report("failures"))
        self.assertRegex(self.page.text("#finding h2"), r"^✕ lost 1 block \(10 B\)")
        self.assertIn("malloc(10)", self.page.text(".own mark"))
        self.assertRegex(self.page.text(".other"), "^Failed call ")
        self.assertIn("malloc(20)", self.page.text(".other mark"))
        self.assertIn("seen when acquisition 2 fails", self.page.text(".facts"))
        self.assertRegex(" ".join(self.page.texts(".tile")), r"^Lost 10 B in 1 block Runs \d+$")

    def test_a_difference_lists_what_is_new_and_judges_nothing(self):
        grown = self.folder / "grown.json"
        run("tenure", "diff", "--json", grown, report_at_exit("close_twice"), story("descriptors").report)
        self.open(grown)
        self.assertEqual(self.page.text("#verdict"), "only lists")
        self.assertEqual(self.page.texts(".tile"), ["New 30 descriptors"])
        self.assertRegex(self.page.text("[role=option]"), "^new 30 descriptors: /dev/null open_log")

    def test_the_files_of_release_0_1_open_in_every_view(self):
        self.open(SAVED / "report.json", SAVED / "recording.jsonl")
        for view in ("map", "flame", "growth", "findings"):
            self.page.follow(f"location.hash = '{view}'")
            self.assertIn("lose_block", self.page.text(f"#view-{view}:not([hidden])"))
        self.page.click("[role=option]", "lose_block")
        self.assertEqual(self.page.text(".leaksanitizer pre"), "leak:^lose_block()$")
