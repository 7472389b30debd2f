"""The Growth view points at what grows, in real recordings and reports."""

import json
import re

import samples
from page_case import PageCase
from programs import SOURCE, run
from stories import printed_report, report_at_exit, story

SAVED = SOURCE / "tests/compat/saved"
CHART = "Chart.getChart(node)"


class EndOfTheRun(PageCase):
    def check_sessions(self, recording, count):
        """All the entries of the map are there, in each view of the page and in the terminal."""
        self.open(recording, view="growth")
        self.page.choose("#plot", "count")
        name, trend, *_, peak, last, _ = self.rows("#growth-sites")[0]
        self.assertEqual((peak, last), (count, count))
        self.assertRegex(f"{name} {trend}", r"^add_sessions.* grows \+")

        self.page.click("#tab-map")
        [(_, shown, size)] = [row for row in self.rows("#largest") if row[0] == name]
        self.assertEqual(shown, count)
        tiles = " ".join(self.page.texts("#view-map .tile"))
        live, pinned = re.search(r"in ([\d,]+) resources.* (\d+) pages?", tiles).groups()
        frame = int(re.search(r"frame (\d+)$", self.page.text(".clock"))[1])
        picture = run("tenure", "view", recording).stdout
        self.assertRegex(picture, rf"(?s)frame {frame + 1}/.* in {live} .*pinned {pinned} page"
                                  rf".* {size} +{count} [^\n]*add_sessions")
        self.assertRegex(run("tenure", "export", "-f", "collapsed", "--by-count", recording).stdout,
                         rf"add_sessions.* {count.replace(',', '')}\n")

    def test_a_global_map_grows_to_the_last_frame(self):
        self.check_sessions(story("global_map").recording, "10,000")
        self.assertEqual(self.page.each("#time", "node.max - node.value"), [0])

    def test_a_run_shorter_than_the_interval_has_its_globals(self):
        self.open(story("brief_global_map", 60000).recording)
        self.assertRegex(self.page.text("#largest"), r"add_sessions.* 1,000 46.9 KiB")

    def test_what_main_frees_as_it_returns_is_left_out(self):
        self.check_sessions(story("local_map").recording, "10,000")
        self.page.click("#tab-growth")
        self.assertIn("in which the program emptied its heap to exit", self.page.text("#run"))

    def test_so_are_the_static_destructors_in_a_recording_of_release_0_1(self):
        self.check_sessions(SAVED / "global_map.jsonl", "900")


class Ranking(PageCase):
    def names(self):
        return self.page.texts("#growth-sites .link")

    def test_the_growing_list_comes_before_larger_constants_and_nothing_is_out_of_reach(self):
        self.open(story("server").recording, view="growth")
        self.assertRegex(" ".join(self.rows("#growth-sites")[0]), r"^log_requests.* grows \+.*/s .* 1.7 MiB 1.7 MiB \+")
        self.page.click("#growth-sites .more")
        buffers = [row for row in self.rows("#growth-sites") if row[0].startswith("make_buffer")]
        self.assertEqual([(row[1], row[4]) for row in buffers], [("level", "2 MiB")] * 12)
        self.assertEqual({int(re.search(r" via .*keep_buffer<(\d+)>", row[0])[1]) for row in buffers}, set(range(12)))
        self.page.click("#growth-sites .sort", "Peak")
        self.assertRegex(" ".join(self.names()[:2]), "^load_whole_file.* make_buffer")
        self.page.search("buffer<7>")
        self.assertEqual(len(self.plotted("#growth-sites")), 1)
        self.assertRegex(self.page.text("#growth-sites .link"), "keep_buffer<7>")

    def test_a_spike_does_not_flatten_slow_growth(self):
        self.open(story("server").recording, view="growth")

        def height_of_the_list():
            return self.page.each("#growth-sites canvas", f"""{CHART}.scales.y.getDecimalForPixel(
                {CHART}.getDatasetMeta({CHART}.data.datasets.findIndex(line => line.label.startsWith("log_requests")))
                    .data.at(-1).y)""")[0]

        self.assertGreater(height_of_the_list(), 0.5)
        [spike] = [line for name, line in self.plotted("#growth-sites").items() if name.startswith("load_whole_file")]
        self.assertEqual(max(spike), 60 << 20)
        self.assertEqual(self.rows("#growth-sites")[1][1:5], ["spike", "0 B", "60 MiB", "0 B"])
        self.page.choose("#scale", "the peaks")
        self.assertLess(height_of_the_list(), 0.05)

    def test_only_what_keeps_rising_is_said_to_grow(self):
        shapes = {"steady": ("grows", lambda at: 100 * at), "doubling": ("grows", lambda at: 1 << at.bit_length()),
                  "noisy_leak": ("grows", lambda at: 50 * at + at * 7919 % 400),
                  "noise": ("varies", lambda at: 900 + at * 7919 % 400), "one_step": ("rose", lambda at: 99 + at // 30),
                  "full_cache": ("level", lambda at: 100 * min(at, 18)), "draining": ("fell", lambda at: 9000 - at),
                  "filling": ("rose", lambda at: 9000 - (4096 >> sum(at >= step for step in (4, 8, 12, 16, 26))))}
        lines = [samples.recording()[0], *(samples.site(at, samples.stack(name)) for at, name in enumerate(shapes, 1))]
        for number in range(40):
            sites = [{"site": at, **samples.amount(1, size(number))} for at, (_, size) in enumerate(shapes.values(), 1)]
            lines.append({**samples.frame(number, []), "sites": sites})
        self.open(lines, view="growth")
        self.assertEqual({row[0].split()[0]: row[1].split()[0] for row in self.rows("#growth-sites")},
                         {name: trend for name, (trend, _) in shapes.items()})


class Cycles(PageCase):
    def test_a_list_of_strings_has_its_whole_size_and_an_axis_in_cycles(self):
        for report in (printed_report("strings"), report_at_exit("strings", "--explain"), SAVED / "growth.json"):
            with self.subTest(report):
                self.open(report, view="growth")
                [sizes], [cycles] = (self.plotted("#growth-cycles", axis).values() for axis in "yx")
                self.assertEqual(cycles, list(range(10, 641, 10)))
                self.assertEqual((sizes[:12], sizes[-1]), ([112 * cycle for cycle in cycles[:12]], 112 * 640))
                for size, cycle in zip(sizes, cycles):  # After 128 cycles, not each one is counted.
                    self.assertAlmostEqual(size / 112, cycle, delta=cycle / 40)
                [ticks] = self.page.each("#growth-cycles canvas", f"{CHART}.scales.x.ticks.map(tick => tick.label)")
                self.assertIn("cycle 600", ticks)

    def test_several_findings_have_a_total(self):
        report = json.loads(printed_report("strings").read_text())
        report["findings"] *= 2
        self.open(report, view="growth")
        self.assertEqual(self.rows("#growth-cycles")[0], ["All together", "grows", "+4", "+224 B"])
        self.assertEqual(len(set(self.page.texts("#growth-cycles .link"))), 2)


class WithoutBytes(PageCase):
    def test_descriptors_are_counted_and_charted(self):
        self.open(*story("descriptors"))
        self.assertEqual(self.page.texts(".tile")[0], "Lost 30 descriptors")
        self.page.click("#tab-growth")
        self.assertEqual(self.page.texts("#view-growth h2")[0], "Live descriptors, by site")
        [(name, counts)] = self.plotted("#growth-counted").items()
        self.assertRegex(name, r"^open_log.* \[descriptor\]$")
        self.assertEqual(counts[-1], 30)
        self.assertTrue(self.page.is_seen("#growth-counted canvas"))

    def test_each_kind_keeps_its_own_name_beside_memory(self):
        def lost(name, count, size=0, resource="key"):
            return samples.finding(samples.stack("start"), count, size, resource=resource, name=name)

        findings = [lost("block", 2, 64, "heap"), lost("inotify watch", 3), lost("child process", 2)]
        self.open(samples.report(findings, lost=samples.amount(7, 64)))
        self.assertEqual(self.page.texts(".tile")[0],
                         "Lost 64 B in 2 blocks, 3 inotify watches, and 2 child processes")
        self.page.click("#tab-flame")
        self.assertEqual(self.page.text("#flame-omitted"), "Without bytes, and so drawn only by count: 5.")
