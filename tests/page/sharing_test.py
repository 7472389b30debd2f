"""What leads a finding, and what a reader can copy from it."""

import json

import samples
from page_case import PageCase
from stories import report_at_exit

ROWS = "[role=option]"


class Copies(PageCase):
    def left_by(self, rule):
        """The sizes of the leaks that a rule does not hide."""
        path = self.folder / f"{len(list(self.folder.iterdir()))}.supp"
        path.write_text(rule)
        findings = json.loads(report_at_exit("leaks", "--suppressions", path).read_text())["findings"]
        return sorted(each["size"]["bytes"] + len(each["held"]) * 1000 for each in findings)

    def test_each_finding_has_both_rules_and_the_copies_work(self):
        self.open(report_at_exit("leaks"))
        for row, wide, narrow in [("Customer", [32, 32, 100], [32, 32, 100]), ("either", [100, 1032], [32, 100, 1032])]:
            self.page.click(ROWS, row)
            self.assertEqual(self.page.texts(".rule h4"), ["LeakSanitizer's format", "Valgrind's format"])
            self.assertEqual("would hide other leaks too" in self.page.text(".leaksanitizer"), wide != narrow)
            for part, left in [(".leaksanitizer", wide), (".valgrind", narrow)]:
                self.page.click(f"{part} button", "Copy")
                self.assertEqual(self.page.text(f"{part} button"), "Copied")
                self.assertEqual(self.left_by(self.page.clipboard()), left)

    def test_a_stripped_program_has_a_rule_for_its_module_and_a_crash_has_none(self):
        stripped = [samples.call("malloc", module=""), samples.call(""), samples.stack()[-1]]
        self.open(samples.report([samples.finding(stripped), samples.finding(stripped, problem="setup"),
                                  samples.finding(samples.stack("parse"), problem="crash")]))
        self.assertEqual(self.page.text(".leaksanitizer pre"), "leak:server")
        self.page.click(ROWS, "crash")
        self.assertEqual(self.page.text(".rule"), "To suppress it No rule can hide a crash.")

    def test_a_finding_as_text(self):
        self.open(report_at_exit("leaks", "--explain"))
        self.page.click(ROWS, "Customer")
        self.page.click("#finding button", "Copy as text")
        self.assertRegex(self.page.clipboard(), r"""^lost: 1 Customer \(32 B\), holding 32 B in 1 block
  a cycle: Customer::cart -> Cart::owner -> Customer
  acquired in open_session\(\) stories.cpp:(\d+)
    \1 \|   const auto customer = std::make_shared<Customer>\(\);
(    #\d+ .*\n)+  holds 1 Cart \(32 B\), from open_session.*
(  \w+: .*\n)+  Found by tenure [\d.]+ in page_stories
$""")


class Explanations(PageCase):
    def test_the_guilty_line_and_its_member_lead(self):
        self.open(report_at_exit("leaks", "--explain"))
        self.page.click(ROWS, "100 B")
        guilty = r"lost in close_file \(stories.cpp:\d+\), which freed the block that held it in File::buffer"
        self.assertRegex(self.page.text(f"{ROWS}[aria-selected=true] .function"), f"^{guilty}")
        self.assertRegex(self.page.text("#finding h2 + *"), f"^{guilty}")
        self.assertIn("Its buffer is lost here", self.page.texts("#finding mark")[0])

    def test_a_cycle_and_a_chain_are_drawn_with_members_or_else_sites(self):
        for name, flags, shape, stops in [
                ("leaks", ["--explain"], "cycle", "^Customer::cart; Cart::owner$"),
                ("leaks", [], "cycle", "^1 Customer open_session[^;]*; 1 Cart open_session[^;]*$"),
                ("strings", ["--explain"], "line", "^the global history; 638 blocks remember[^;]*$")]:
            self.open(report_at_exit(name, *flags))
            self.page.click(ROWS, "Customer" if shape == "cycle" else "growth")
            self.assertRegex("; ".join(self.page.texts(f"figure.{shape} li")), stops)
            self.assertTrue(self.page.is_seen("figure li"))
            self.assertLess(self.page.box("figure")["y"], self.page.box(".own")["y"])
