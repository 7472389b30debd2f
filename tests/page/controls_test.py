"""The views lead to each other, their controls hold still, and a narrow window is usable."""

from page_case import PageCase
from stories import report_at_exit, story

ROWS = "[role=option]"
NARROW = {"width": 390, "height": 800}


class BetweenViews(PageCase):
    def colour(self, selector):
        """Of the swatch of the growing list."""
        return self.page.each(selector, """node.textContent.startsWith("log_requests")
            ? getComputedStyle(node.querySelector(".swatch")).backgroundColor : "" """)

    def test_a_site_leads_through_every_view_in_one_colour(self):
        self.open(story("server").recording, view="growth")
        [colour] = filter(None, self.colour("#growth-sites .link"))
        [line] = self.page.each("#growth-sites canvas", """Object.assign(document.createElement("b").style,
            {color: Chart.getChart(node).data.datasets[0].borderColor}).color""")
        self.assertEqual(line, colour)
        self.page.click("#growth-sites .link", "log_requests")
        self.assertIn("requests.resize", self.page.text("#growth-sites mark"))
        self.page.click("button", "Show on the map")
        self.assertIn("requests.resize", self.page.text("#site mark"))
        self.assertEqual(self.colour("#largest [aria-pressed=true]"), [colour])
        self.assertEqual(self.page.each("#largest .swatch", "getComputedStyle(node).backgroundColor").count(colour), 1)
        self.page.click("button", "Show in the flame graph")
        self.assertRegex(self.page.text("#flame-readout"), r"^1.7 MiB.* stories.cpp:\d+ requests.resize")
        self.assertIn("requests.resize", self.page.text("#flame-source mark"))
        self.assertEqual(self.colour("#flame-findings .link"), [colour])
        self.page.click("#flame-findings .link")
        self.assertTrue(self.page.is_seen("#growth-sites [aria-expanded=true]"))

    def test_the_flame_graph_follows_the_map_and_keeps_its_zoom(self):
        self.open(*story("descriptors"), view="map")
        self.tab_to("time")
        self.page.press("ArrowLeft")
        moment = self.page.text(".clock")
        self.page.click("#tab-flame")
        self.assertEqual((self.page.each("#source", "node.value"), self.page.text("#view-flame .clock")),
                         (["the recording"], moment))
        self.page.choose("#measure", "count")
        self.page.click("[role=treeitem]", "open_log")
        self.page.each("#flame-time", "node.focus()")
        self.page.press(*["ArrowLeft"] * 4)
        self.assertEqual(self.page.texts(".above"), ["all", "main", "descriptors()"])
        self.assertRegex(self.page.text("#flame-readout"), r"^(2\d|30), .*open_log")
        self.page.click("button", "Zoom out")
        self.assertEqual(self.page.texts(".above"), ["all", "main"])
        self.page.click("button", "Show all")
        self.assertEqual(self.page.texts(".above"), [])


class Steady(PageCase):
    def test_play_starts_again_and_loses_no_click(self):
        self.open(story("local_map").recording)
        self.page.evaluate("void (window.setInterval = action => (window.tick = action, 1))")  # The test is the clock.
        self.page.click("button", "Play")
        self.assertEqual(self.page.each("#time", "node.valueAsNumber"), [0])
        self.page.until("(tick(), document.querySelector('#largest').textContent.includes('add_sessions'))")
        self.page.each("#largest button", "node.seen = node.textContent.startsWith('add_sessions')")
        self.page.evaluate("tick()")
        self.assertIn(True, self.page.each("#largest button", "node.seen"))
        [position] = self.page.each("#time", "node.valueAsNumber")
        self.page.click("#largest button", "add_sessions",
                        meanwhile=lambda: self.page.evaluate("for (let left = 8; left; left--) tick()"))
        self.assertIn("add_sessions", self.page.text("#site h2"))
        self.page.evaluate("tick()")
        self.assertEqual(self.page.each("#time", "node.valueAsNumber"), [position + 1])

    def test_a_chosen_row_stays_where_it_is_and_its_stack_is_seen(self):
        self.open(story("server").recording)
        for view, row, stack in [("map", "#largest tr:nth-child(3) button", "#site .stack"),
                                 ("growth", "#growth-sites tr:nth-child(2) .link", ".detail .stack")]:
            self.page.click(f"#tab-{view}")
            self.page.each(row, "node.scrollIntoView({block: 'center'})")
            before = self.page.box(row)
            self.page.click(row)
            self.assertAlmostEqual(self.page.box(":focus")["y"], before["y"], delta=1)
            self.assertTrue(self.page.is_seen(":focus") and self.page.is_seen(stack))

    def test_cycle_finds_a_cycle_and_clearing_the_search_keeps_it(self):
        self.open(report_at_exit("leaks"))
        self.assertNotIn("Customer", self.page.text("#finding h2"))
        self.page.search("cycle")
        self.assertEqual(self.page.text("#tally"), "1 of 4 findings")
        self.page.search("")
        self.assertEqual(self.page.text("#tally"), "4 findings")
        self.assertIn("Customer", self.page.text("#finding h2"))
        self.assertIn("Customer", self.page.text(f"{ROWS}[aria-selected=true]"))


class Narrow(PageCase):
    def test_names_have_the_width_of_the_window(self):
        self.open(story("server").recording, **NARROW)
        for view in ("map", "flame", "growth"):
            self.page.click(f"#tab-{view}")
            widths = self.page.each(f"#view-{view} tbody td:first-child", "node.offsetWidth")
            self.assertGreater(min(widths), 290, view)
            self.assertEqual(self.page.each("html, main", "node.scrollWidth - node.clientWidth"), [0, 0], view)
        self.page.click("#tab-map")
        self.page.click("#largest button", "log_requests")
        self.assertTrue(self.page.is_seen(":focus") and self.page.is_seen("#site h2"))

    def test_choosing_a_finding_shows_it_and_so_does_its_link(self):
        self.open(report_at_exit("leaks", "--explain"), **NARROW)
        self.page.click(ROWS, "100 B")
        self.assertTrue(self.page.is_seen("#finding h2") and self.page.is_seen("#finding mark"))
        self.assertLess(self.page.box("#finding h2")["y"], 250)
        self.assertGreater(min(self.page.each(".own .call:not(details details) .function", "node.offsetWidth")), 200)
        self.reload()
        self.assertLess(self.page.box("#finding h2")["y"], 250)
        self.page.click("#finding button", "All findings")
        self.assertTrue(self.page.is_seen(f"{ROWS}[aria-selected=true]"))
