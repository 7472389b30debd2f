"""The findings, the flame graph and the growth of a report."""

import samples
from page_case import PageCase
from programs import report, run
from samples import finding, stack

ROWS = "[role=option]"


class Findings(PageCase):
    def test_summary_and_list(self):
        self.open(samples.varied_report())
        self.assertEqual(self.page.text("#verdict"), "failed")
        self.assertEqual(self.page.texts("[role=tab]"), ["Findings", "Flame graph", "Growth"])
        self.assertEqual(self.page.texts(".tile")[:4], ["Growing 1 site +512 B a cycle", "Misuse 1 call",
                                                        "Lost 4 KiB in 1 block", "Indirectly lost 2 KiB in 13 blocks"])
        self.assertEqual(self.page.texts(".notice"),
                         ["Not checked: thread 4712 did not stop", "Note: names come from addr2line"])
        self.assertEqual(self.page.texts(ROWS), [
            "✕ lost 1 block (4 KiB), holding 2 KiB in 13 blocks load_tree server.cpp:10",
            "✕ growth +2 blocks (+512 B) in every cycle remember server.cpp:10",
            "✕ misuse fi_info: adopted twice adopt_again server.cpp:10",
            "✕ lost 1 descriptor: /etc/hosts read_hosts server.cpp:10",
            "reachable 100 blocks (12 KiB) intern server.cpp:10"])
        self.page.click("summary", "by library")
        self.page.click("summary", "Suppressions")
        self.assertEqual(self.page.texts(".breakdown tbody tr"),
                         ["/lib/libfabric.so.1 14 6 KiB", "leak:getpwnam known.supp:3 2 64 B"])

    def test_each_shape_of_finding_by_keyboard(self):
        self.open(samples.varied_report())
        self.tab_to("finding-list")
        self.assertEqual(self.page.texts(".own .function"), ["malloc", "load_tree", "serve", "main"])
        self.assertNotIn("more than one call", self.page.text(".facts"))
        self.assertEqual(self.page.texts(".held summary"),
                         ["4 blocks (1 KiB)↻ in the cyclemake_child server.cpp:10",
                          "9 blocks (1 KiB)copy_label server.cpp:10"])
        self.page.press("Enter", "Tab", "Tab", "Enter", "Tab", "Enter")
        self.page.settle()
        self.assertEqual(self.page.texts(".own .function")[-1], "__libc_start_main")
        self.assertIn("make_child", self.page.texts(".held .stack .function"))

        self.page.press("Escape", "ArrowDown")
        self.assertEqual(self.plotted(".series"), {"block": [512, 1024, 1536, 2048, 2560]})
        self.page.click(".chain summary")
        self.assertEqual(self.page.texts(".chain li")[0], "global cursors")
        self.assertIn("grow_table", self.page.texts(".chain .function"))

        self.page.press("Escape", "ArrowDown")
        self.assertIn("adopt_again", self.page.text(".own"))
        self.assertRegex(self.page.text(".other"), "^First adopted .* adopt_first")
        self.page.press("ArrowDown")
        self.assertIn("acquisition 7 fails", self.page.text(".facts"))
        self.assertIn("more than one call has left one", self.page.text(".facts"))
        self.assertEqual(self.page.text(".leaksanitizer pre"), "leak:^read_hosts$")
        self.page.press("End")
        self.assertIn("only listed: kept on purpose", self.page.text(".facts"))

    def test_search_filter_and_order(self):
        self.open(samples.varied_report())

        def shown():
            return [each.split()[0] for each in self.page.texts(f"{ROWS} .function")]

        for query, expected in [("COPY_label", ["load_tree"]), ("cursors", ["remember"]), ("etc/hosts", ["read_hosts"]),
                                ("adopt_first", ["adopt_again"]), ("heap -growth -lost", ["intern"]), ("[(", [])]:
            self.page.search(query)
            self.assertEqual(shown(), expected, query)
        self.assertEqual(self.page.text("#tally"), "0 of 5 findings")
        self.assertEqual(self.page.text("#finding"), "No finding matches.")
        self.page.search("main")
        self.page.choose("#order", "count")
        self.assertEqual(shown()[:3], ["intern", "load_tree", "remember"])
        self.page.choose("#show", "failing")
        self.assertEqual(self.page.text("#tally"), "4 of 5 findings")

    def test_only_a_clean_report_without_findings_says_that_all_was_checked(self):
        for more, words in [({}, "The whole check was made"),
                            ({"verdict": "incomplete", "gaps": ["no /proc"]}, "could not be made"),
                            ({"verdict": "failed", "errors": ["a.supp:1: no colon"]}, "Error: a.supp:1: no colon"),
                            ({"verdict": "not_checked", "check": ""}, "Nothing was checked")]:
            self.open(samples.report([], **more))
            self.assertIn(words, self.page.text("main"))
            self.assertEqual("whole check" in self.page.text("main"), not more)

    def test_long_names_are_shortened_until_their_call_is_opened(self):
        name = "cache<std::pair<int, std::vector<int, std::allocator<int> > > >::operator<<(char const*)"
        maker = "unsigned int* make<std::vector<int, std::allocator<int> > >(int)"
        self.open(samples.report([finding(stack(name, maker))]))
        self.assertEqual(self.page.text(f"{ROWS} .function"), "cache<…>::operator<<() server.cpp:10")
        self.page.click("summary", "make<…>()")
        self.assertEqual(self.page.texts(".own .function")[2], "make<…>()")
        self.assertEqual(self.page.texts(".whole-name"), [name, maker])

    def test_real_report_shows_the_source_line_and_what_is_held(self):
        self.open(report("page_leaks")[1])
        self.assertRegex(self.page.text(ROWS), r"1 block \(8 B\), holding 16 B in 2 blocks lose_list.* leaks.cpp:\d+")
        self.assertIn("// The head is lost.", self.page.text(".own mark"))
        self.assertIn("make_link", self.page.text(".held"))

    def test_type_text_callee_and_explanation(self):
        source = self.folder / "request.cpp"
        source.write_text("void redirect() {\n  path = copy_text(target);\n}\n")
        sentences = [{"what": "overwritten in redirect", "stack": [samples.call("redirect", str(source), 2)]},
                     {"what": "a cycle: <a>", "stack": []}]
        self.open(samples.report([finding(stack("parse"), 5, 10, type="string", text="/", callee="copy_path",
                                          explanation=sentences), finding(stack("open"), 2, 8, type="Customer")]))
        self.assertEqual(self.page.texts(ROWS), [
            '✕ lost 5 strings (10 B), such as "/" overwritten in redirect · parse server.cpp:10',
            "✕ lost 2 Customer (8 B) open server.cpp:10"])
        self.assertEqual(self.page.texts(".explanation p"), ["overwritten in redirect", "a cycle: <a>"])
        self.assertIn("path = copy_text(target);", self.page.text(".explanation mark"))
        self.assertIn("copy_path", self.page.text(".facts"))
        self.page.search("customer")
        self.assertEqual(self.page.text("#tally"), "1 of 2 findings")
        bare = self.folder / "bare.html"
        self.assertEqual(run("tenure", "html", "--no-source", "-o", bare, self.folder / "input0").returncode, 0)
        self.assertNotIn("copy_text", bare.read_text())

    def test_ten_thousand_findings_put_only_what_is_seen_in_the_document(self):
        findings = [finding([samples.call(f"site_{n}_"), samples.call(f"group_{n % 10}")], 1, 16, lead=0)
                    for n in range(10000)]
        findings[0]["held"] = [finding([], 1, 0)] * 1000
        self.open(samples.report(findings))
        self.tab_to("finding-list")
        self.assertEqual(len(self.page.texts(".held summary")), 50)
        self.page.click(".held button", "950 left")
        self.assertEqual(len(self.page.texts(".held summary")), 100)
        self.page.press("Escape", "End")
        self.assertIn("site_9999_", self.page.text(f"{ROWS}[aria-selected=true]"))
        self.page.each("#finding-list", "node.scrollTop = node.scrollHeight / 2 + 1")
        self.page.settle()
        self.page.click(ROWS, "site_5002_")
        self.assertIn("site_5002_", self.page.text(".own"))
        self.page.search("group_7")
        self.assertEqual(self.page.text("#tally"), "1,000 of 10,000 findings")
        self.page.click("#tab-flame")
        self.assertIn("10,000 calls", self.page.text("#flame-omitted"))
        self.assertLess(len(self.page.each("*", "0")), 1000)
        self.page.search("site_4242_")
        self.assertEqual(self.page.texts("[role=treeitem]"), ["all", "group_2", "site_4242_"])


class FlameGraph(PageCase):
    def widths(self, level):
        boxes = self.page.each(f"[role=treeitem][aria-level='{level}']",
                               "[node.textContent, node.offsetWidth / node.parentNode.offsetWidth]")
        return {name: round(width, 2) for name, width in boxes}

    def test_widths_follow_the_weights(self):
        self.open(samples.varied_report(), view="flame")
        self.assertEqual(self.widths(3), {"serve": 0.75, "remember": 0.25})
        self.page.choose("#source", "all findings")
        self.assertEqual(self.widths(3), {"intern": 0.6, "serve": 0.3, "remember": 0.1})
        self.page.choose("#direction", "innermost call")
        self.page.choose("#measure", "count")
        self.assertEqual(self.widths(2), {"malloc": 1})
        self.assertEqual(self.widths(3)["intern"], round(100 / 124, 2))

    def test_zooming_leads_to_the_finding(self):
        self.open(samples.varied_report(), view="flame")
        self.tab_to("flame-graph")
        self.page.press("ArrowDown", "ArrowDown", "ArrowRight")
        self.assertEqual(self.page.text("#flame-readout"), "2 KiB, 25% remember server.cpp:10")
        self.page.press("Enter")
        self.assertEqual(self.widths(3), {"remember": 1})
        self.page.press("Escape")
        self.page.click("[role=treeitem]", "remember")
        self.page.click("#flame-findings button")
        self.assertEqual(self.focused(), "finding-list")
        self.assertIn("in every cycle", self.page.text("#finding h2"))

    def test_findings_without_bytes_are_weighed_by_count(self):
        self.open(samples.report([finding(stack("listen"), 3, resource="descriptor"), finding([])]), view="flame")
        self.assertEqual(self.widths(2), {"main": 0.75, "no stack": 0.25})


class Growth(PageCase):
    def test_a_finding_grows_with_what_it_holds(self):
        def growing(size, **more):
            return finding(stack("remember"), 3, 3 * size, problem="growth", count_per_cycle=1, bytes_per_cycle=size,
                           series=[samples.amount(cycle, size * cycle) for cycle in (1, 2, 3)], **more)

        held = [growing(100), growing(0, resource="descriptor", name="descriptor")]
        self.open(samples.report([growing(32, held=held)]), view="growth")
        self.assertEqual(self.page.text("#growth-cycles tbody"), "remember server.cpp:10 grows +2 +132 B")
        self.assertEqual(self.plotted("#growth-cycles"), {"remember server.cpp:10": [132, 264, 396]})
        self.page.click("#growth-cycles .link")
        self.assertIn("+2 blocks, +1 descriptor (+132 B) in every cycle", self.page.text("#finding h2"))
        self.assertIn("From 2 (132 B) to 6 (396 B), after cycle 1 and cycle 3.", self.page.text("#finding"))

    def test_cycles(self):
        self.open(samples.varied_report(), view="growth")
        self.assertEqual(self.page.text("#growth-cycles tbody"), "remember server.cpp:10 grows +2 +512 B")
        self.page.choose("#plot", "count")
        self.assertEqual(self.plotted("#growth-cycles"), {"remember server.cpp:10": [2, 4, 6, 8, 10]})
