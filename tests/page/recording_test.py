"""The heap map, the flame graph and the growth of a recording."""

import re
import resource

import samples
from page_case import PageCase
from programs import BIN, run
from stories import story

PARSE, REMEMBER = "parse_request server.cpp:10", "remember server.cpp:10"


class HeapMap(PageCase):
    def cursor(self):
        box = self.page.box("#map-cursor")
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def painted(self):
        """The colours down the middle of the cell under the cursor, by their names in the style sheet."""
        return self.page.evaluate("""{
            const {offsetLeft: x, offsetTop: y, offsetWidth: side} = document.getElementById("map-cursor");
            const context = new OffscreenCanvas(1, side).getContext("2d");
            context.drawImage(document.getElementById("heap-map"), -Math.floor(x + side / 2), -y);
            const style = getComputedStyle(document.body);
            const names = ["free", "young", "old", "pinned", "pin"];
            const seen = new Set();
            const {data} = context.getImageData(0, 0, 1, side);
            for (let at = 0; at < data.length; at += 4) {
                const hex = "#" + [...data.slice(at, at + 3)].map(each => each.toString(16).padStart(2, "0")).join("");
                if (data[at + 3] === 255) seen.add(names.find(name => style.getPropertyValue("--" + name) === hex));
            }
            [...seen];
        }""")

    def test_cells_name_their_site_to_the_keyboard_and_the_pointer(self):
        self.open(samples.recording())
        self.tab_to("heap-map")
        cells = []
        for keys, text, colours in [
                (["Home"], f"{PARSE} 0x55d0c0a01000 · 100% full · 4 KiB old", ["old"]),
                (["ArrowRight"], f"{REMEMBER} 0x55d0c0a02000 · 1.6% full · 64 B old · 1 pinned page",
                 ["pinned", "pin", "old"]),
                (["ArrowRight"], "free 0x55d0c0a03000 · 0% full", ["free"]),
                (["ArrowRight"] * 2, f"{REMEMBER} 0xffff800000001000 · 1.6% full · 64 B old · 1 pinned page",
                 ["pinned", "pin", "old"]),
                (["End"], f"{PARSE} 0xffff800000004000 · 50% full · 1 KiB old · 1 KiB young",
                 ["free", "young", "old"])]:
            self.page.press(*keys)
            self.assertEqual(self.page.text("#cell"), text)
            self.assertEqual(self.painted(), colours)
            cells.append((self.cursor(), text))
        for place, text in cells:
            self.page.point(*place)
            self.assertEqual(self.page.text("#cell"), text)

    def test_slider_moves_through_time(self):
        self.open(samples.recording())
        self.assertEqual(self.page.text(".clock"), "1 s, frame 2")
        self.assertEqual(self.page.text("#pinning tbody"), f"{REMEMBER} 3 192 B")
        self.assertIn("Pages pinned 12 KiB 3 pages", self.page.texts(".tile"))
        self.tab_to("time")
        self.page.press("ArrowLeft")
        self.assertIn("No page is pinned", self.page.text("#pinning"))
        self.assertEqual(self.page.text("#largest tbody"), f"{PARSE} 8 32 KiB")
        self.page.press("End")
        self.assertEqual(self.page.text("#cell"), "No block is live.")
        self.assertEqual(self.page.text(".clock"), "1.5 s, frame 3, exiting")
        self.page.click("button", "Most live")
        self.assertEqual(self.page.text(".clock"), "0.5 s, frame 1")
        self.page.click("button", "Most pinned")
        self.assertEqual(self.page.text(".clock"), "1 s, frame 2")
        self.page.click("button", "Play")
        self.page.until("document.querySelector('.play').textContent === 'Play'")
        self.assertEqual(self.page.text(".clock"), "1 s, frame 2")

    def test_choosing_a_site_shows_its_stack_and_fades_the_others(self):
        self.open(samples.recording())
        self.tab_to("heap-map")
        self.tab_to("pinning-2")
        self.page.press("Enter")
        self.assertEqual(self.focused(), "pinning-2")
        self.assertEqual(self.page.texts("#site .function"), ["malloc", "remember", "main"])
        self.assertEqual(self.painted(), [])
        self.page.press("Enter")
        self.assertEqual(self.painted(), ["old"])

    def test_colouring_by_site_ignores_age(self):
        self.open(samples.recording())
        self.tab_to("heap-map")
        self.page.press("End")
        self.page.choose("#colouring", "site")
        self.assertEqual(len(self.painted()), 2)
        self.assertEqual(len(set(self.page.each("#largest .swatch", "getComputedStyle(node).backgroundColor"))), 2)

    def test_recording_that_was_cut_off(self):
        lines = samples.recording()[:5]
        lines[-1]["dropped"] = 3
        self.open(lines)
        self.assertRegex(self.page.text("#recording-gaps"), "cut off.* dropped 3 frames")
        self.assertEqual(self.page.text(".clock"), "0.5 s, frame 1")

    def test_recording_without_frames(self):
        self.open(samples.recording()[:1])
        self.assertIn("no frames", self.page.text("#recording-gaps"))
        self.assertEqual(self.page.texts("[role=tab]"), [])


class FragmentationExample(PageCase):
    def pinned_pages(self, mode):
        """The pages that each site pins at the end of a real run."""
        recording = self.folder / f"{mode}.jsonl"
        result = run("tenure", "run", "--record", recording, "--", BIN / "fragmentation", mode, 0)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.open(recording)
        rows = self.page.each("#pinning tbody tr", "[...node.cells].map(cell => cell.innerText)")
        return [(site, int(pages.replace(",", ""))) for site, pages, _ in rows]

    def test_survivors_are_named_and_compacting_frees_their_pages(self):
        site, pages = self.pinned_pages("pinning")[0]
        self.assertRegex(site, r"^parse_event.* fragmentation.cpp:\d+$")
        self.assertGreater(pages * resource.getpagesize(), 12 << 20)
        box = self.page.box("#heap-map")
        named = 0
        for step in range(10):  # The holes that the input left lie between the pinned pages.
            self.page.point(box["x"] + box["width"] / 2, box["y"] + box["height"] * (5 + step) / 30)
            named += bool(re.match("parse_event.* pinned page", self.page.text("#cell")))
        self.assertGreater(named, 5)
        self.page.click("#pinning button")
        self.assertIn("std::make_unique<event>", self.page.text("#site .lead mark"))

        self.assertLess(sum(pages for _, pages in self.pinned_pages("compacting")), 20)


class SharedPages(PageCase):
    def test_a_site_has_one_figure_for_its_live_bytes(self):
        self.open(story("shared_pages", 60000).recording)
        pinning, largest = ({row[0]: row[-1] for row in self.rows(card)} for card in ("#pinning", "#largest"))
        [name] = [each for each in pinning if each.startswith("make_value")]
        self.assertEqual((pinning[name], largest[name]), ("7.8 KiB", "7.8 KiB"))


class OtherViews(PageCase):
    def test_flame_graph_follows_the_time(self):
        self.open(samples.recording(), view="flame")
        self.assertEqual(self.page.texts("[aria-level='3']"), ["parse_request", "remember"])
        self.tab_to("flame-time")
        self.page.press("Home")
        self.assertEqual(self.page.texts("[aria-level='3']"), ["parse_request"])
        self.page.press("End")
        self.assertEqual(self.page.text("#flame-readout"), "Nothing here has any weight.")

    def test_growth(self):
        self.open(samples.recording()[:-1], view="growth")
        self.assertEqual(self.plotted("#growth-process"), {
            "Live": [8192, 32768, 6336, 0], "Pages touched": [8192, 32768, 20480, 0], "Pages pinned": [0, 0, 12288, 0],
            "RSS": [4 << 20, 5 << 20, 6 << 20, 7 << 20]})
        self.assertEqual(self.plotted("#growth-sites"), {PARSE: [8192, 32768, 6144, 0], REMEMBER: [0, 0, 192, 0]})
        self.assertIn("RSS grows +2 MiB/s 4 MiB 7 MiB 7 MiB +3 MiB", self.page.texts("#growth-process tr"))

    def test_site_that_a_frame_leaves_out_is_not_taken_for_zero(self):
        lines = samples.recording()
        lines[3]["live"]["count"] += 1
        self.open(lines, view="growth")
        self.assertIn(f"{REMEMBER} rose unlisted 192 B 192 B", self.page.texts("#growth-sites tr"))
