"""A link, a reload and Back."""

import re
from urllib.parse import quote

import samples
from document_test import ODD
from page_case import PageCase
from stories import report_at_exit, story


class Address(PageCase):
    def chosen(self):
        return self.page.text("#finding .own")

    def test_a_link_opens_on_its_finding_even_if_another_has_its_id(self):
        report = report_at_exit("leaks")
        self.open(report)
        self.page.click("[role=option]", "100 B")
        first = self.chosen()
        self.page.search("either")
        self.page.click("[role=option][aria-posinset='2']")
        second, link = self.chosen(), self.address()
        self.assertRegex(link, r"^#findings\?finding=[0-9a-f]{16}\.2&search=either$")
        self.page.follow("history.back()")
        self.assertNotIn(self.chosen(), (first, second))
        self.page.follow("history.back()")
        self.assertEqual((self.chosen(), self.page.each("#search", "node.value")), (first, [""]))
        self.open(report, view=link[1:])
        self.assertEqual((self.chosen(), self.page.text("#tally")), (second, "2 of 4 findings"))
        self.page.follow("location.hash = 'findings?finding=0000'")
        self.assertEqual(self.page.text("#finding"), "This report does not have the finding that the address names.")

    def test_the_frame_site_and_zoom_outlast_a_reload_and_back_undoes_each(self):
        self.open(story("server").recording)
        end = self.page.text(".clock")
        self.page.click("button", "Most live")
        moment = self.page.text(".clock")
        self.page.click("#largest button", "load_whole_file")
        self.page.click("#tab-flame")
        self.page.click("[role=treeitem]", "load_whole_file")
        self.reload()
        self.assertEqual(self.page.text(".clock"), moment)
        self.assertEqual(self.page.texts("[role=treeitem]"), ["all", "main", "server()", "load_whole_file()", "malloc"])
        self.page.follow("history.back()")
        self.assertIn("log_requests()", self.page.texts("[role=treeitem]"))
        self.page.follow("history.back()")
        self.assertIn("load_whole_file", self.page.text("#site h2"))
        self.page.follow("history.back()")
        self.assertEqual((self.page.text("#site"), self.page.text("#view-map .clock")), ("", moment))
        self.page.follow("history.back()")
        self.assertEqual((self.address(), self.page.text("#view-map .clock")), ("#map", end))

    def test_a_long_drag_is_one_step_and_ends_in_the_address(self):
        self.open(samples.recording())
        self.page.each("#time", """{
            for (let step = 0; step <= 300; step++) {
                node.value = step < 300 ? step % 2 : 3;
                node.dispatchEvent(new Event("input"));
            }
        }""")
        self.page.until("location.hash === '#map?frame=3'")
        self.page.follow("history.back()")
        self.assertEqual(self.address(), "#map")

    def test_text_stays_text_in_the_address_and_from_it(self):
        odd = ODD + "&view=map#?%"
        findings = [samples.finding(samples.stack(name), 1, 8, id=name) for name in ("plain", odd)]
        self.open(samples.report(findings), samples.recording(odd))
        self.page.click("[role=option]", "odd")
        self.page.click("#tab-flame")
        self.page.click("[role=treeitem]", "odd")
        self.assertRegex(self.address(), r"^#flame\?finding=[\w%+.*-]+&zoom=[\w.]+$")
        self.reload()
        self.assertNotIn("plain", self.page.texts("[role=treeitem]"))
        self.page.click("#tab-findings")
        self.assertIn("<b id=odd>", self.chosen())

        names = "finding search show order frame site colouring filter source measure direction zoom sites sort plot"
        for value in (quote(odd, safe=""), "__proto__", "%ff%"):
            for view in ("findings", "map", "flame", "growth", value):
                self.page.follow(f"location.hash = '{view}?{'&'.join(f'{name}={value}' for name in names.split())}'")
                self.assertEqual(self.page.each("#odd, .notice.failed", "0"), [])
                self.assertTrue(re.match(r"#(findings|map|flame|growth)\?", self.address()))
        self.assertEqual(self.page.each("#search", "node.value"), ["\ufffd%"])
