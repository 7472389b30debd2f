"""What holds for the whole page: its policy, its text, its themes and its tabs."""

import itertools
import math
import re

import samples
from page_case import PageCase
from samples import amount, finding, stack

ODD = "</script><!--<script><b id=odd>\"'\\&amp;@data@\x1b[31m\u202e\x00é"
SHOWN = "</script><!--<script><b id=odd>\"'\\&amp;@data@\\x1b[31m\\u202e\\x00é"

# Linear RGB as seen with each full deficiency, in the usual Machado model.
VISIONS = {"usual": [(1, 0, 0), (0, 1, 0), (0, 0, 1)],
           "protan": [(0.152, 1.053, -0.205), (0.115, 0.786, 0.099), (-0.004, -0.048, 1.052)],
           "deutan": [(0.367, 0.861, -0.228), (0.280, 0.673, 0.047), (-0.012, 0.043, 0.969)],
           "tritan": [(1.256, -0.077, -0.179), (-0.078, 0.931, 0.148), (0.005, 0.691, 0.304)]}


def linear(colour):
    channels = [each / 255 for each in bytes.fromhex(colour[1:])]
    return [each / 12.92 if each <= 0.04045 else ((each + 0.055) / 1.055) ** 2.4 for each in channels]


def transform(matrix, colour):
    return [max(0, sum(a * b for a, b in zip(row, colour))) for row in matrix]


def lab(colour):
    to_white = [(0.434, 0.376, 0.190), (0.213, 0.715, 0.072), (0.018, 0.109, 0.873)]
    x, y, z = (each ** (1 / 3) if each > 0.008856 else 7.787 * each + 16 / 116 for each in transform(to_white, colour))
    return 116 * y - 16, 500 * (x - y), 200 * (y - z)


def contrast(*colours):
    dark, light = sorted(transform([(0.2126, 0.7152, 0.0722)], linear(each))[0] + 0.05 for each in colours)
    return light / dark


class Document(PageCase):
    def colour(self, name):
        return self.page.evaluate(f"getComputedStyle(document.body).getPropertyValue('--{name}')")

    def test_names_stay_text_in_every_view(self):
        plain = finding(stack(ODD), 1, 64, name=ODD, detail=ODD, reason=ODD, fails=False)
        full = {**plain, "held": [plain], "other_role": ODD, "other_stack": stack(ODD), "series": [amount(1, 8)],
                "chain": [{"what": ODD, "stack": []}]}
        report = samples.report([full, finding(stack("__proto__"), 1, 8, name="constructor")], program=ODD, gaps=[ODD],
                                notes=[ODD], errors=[ODD], libraries=[{"module": ODD, "lost": amount()}])
        self.open(report, samples.recording(ODD, ODD, ODD))
        self.assertEqual(self.page.text("#finding .own .lead .function"), SHOWN)
        self.assertEqual(self.page.text(".chain li"), SHOWN)
        self.page.click("summary", "by library")
        self.assertEqual(self.page.texts(".breakdown td")[0], SHOWN)
        self.page.press("2")
        self.tab_to("heap-map")
        self.assertIn(SHOWN, self.page.text("#cell"))
        self.page.press("3")
        self.page.choose("#source", "all findings")
        self.assertEqual(self.page.texts("[aria-level='3']"), [SHOWN, "__proto__"])
        self.page.press("4")
        self.assertIn(SHOWN, self.page.text("#growth-sites"))
        self.assertEqual(self.page.each("#odd", "0"), [])
        self.assertEqual(len(self.page.each("script", "0")), 3)

    def test_source_lines_stay_text(self):
        source = self.folder / "é<\".cpp"
        source.write_bytes(b"\n" * 9 + b'f("</script><b id=odd>\\", \xc3\xa9, \xff\x1b);\r\n')
        self.open(samples.report([finding(stack("f", file=str(source)))]))
        self.assertEqual(self.page.text(".lead mark"), '10f("</script><b id=odd>\\", é, \ufffd\\x1b);')
        self.assertIn("Released under the MIT License", self.written[0].read_text(encoding="utf-8"))

    def test_policy_allows_only_the_pages_own_script(self):
        self.open(samples.report([]))
        self.assertRegex(self.page.each("meta[http-equiv]", "node.content")[0], "^default-src 'none'; script-src 'sha")
        self.assertEqual(self.page.each("[src], [href]", "0"), [])
        changed = self.folder / "changed.html"
        changed.write_text(self.written[0].read_text().replace("</body>", "<script>window.ran = 1</script></body>"))
        self.written.append(changed)
        self.page.open(changed)
        self.assertIsNone(self.page.evaluate("window.ran"))
        self.assertRegex(self.page.problems.pop(), "Content.Security.Policy")

    def test_theme_follows_the_system_and_remembers_the_button(self):
        self.open(samples.recording(), view="growth", scheme="dark")

        def shades():
            ground = self.page.evaluate("getComputedStyle(document.body).backgroundColor")
            [ticks] = self.page.each("#growth-process canvas", "Chart.getChart(node).options.scales.y.ticks.color")
            self.assertEqual(ticks, self.colour("muted"))
            return {"dark" if int(each) < 128 else "light" for each in re.findall(r"\d+", ground)}

        self.assertEqual(shades(), {"dark"})
        self.tab_to("theme")
        self.page.press("Enter")
        self.assertEqual(shades(), {"light"})
        self.reload()
        self.assertEqual(shades(), {"light"})
        self.page.click("#theme")
        self.open(samples.recording(), view="growth")
        self.assertEqual(shades(), {"light"})

    def test_colours_are_legible_and_distinct_to_colour_blind_readers(self):
        texts = [*itertools.product(["text", "muted", "accent"], ["page", "card", "selected", "grid"]),
                 ("failed", "failed-ground"), ("warning", "warning-ground"), ("text", "flame-own"),
                 ("text", "flame-foreign"), ("pin", "pinned")]
        groups = [["young", "old", "free", "pin"], ["flame-own", "flame-foreign"],
                  ["free", "site-other", *(f"site-{number}" for number in range(6))]]
        for scheme in ("light", "dark"):
            self.open(samples.report([]), scheme=scheme)
            colours = {name: self.colour(name) for name in set(itertools.chain(*texts, *groups))}
            for pair in texts:
                self.assertGreaterEqual(contrast(*map(colours.get, pair)), 4.5, (scheme, pair))
            for group, (vision, matrix) in itertools.product(groups, VISIONS.items()):
                for pair in itertools.combinations(group, 2):
                    seen = [lab(transform(matrix, linear(colours[name]))) for name in pair]
                    with self.subTest(scheme=scheme, vision=vision, pair=pair):
                        self.assertGreater(math.dist(*seen), 15)

    def test_tabs_by_keyboard_and_on_a_narrow_screen(self):
        self.open(samples.varied_report(), samples.recording(), width=390)
        self.tab_to("tab-findings")
        for name in ("map", "flame", "growth", "findings"):
            self.page.press("ArrowRight")
            self.page.settle()
            self.assertEqual(self.page.each("[role=tabpanel]:not([hidden])", "node.id"), [f"view-{name}"])
            self.assertEqual(self.page.evaluate("location.hash"), f"#{name}")
            self.assertEqual(self.page.each("html, main", "node.scrollWidth - node.clientWidth"), [0, 0], name)
