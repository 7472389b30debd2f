"""tenure export and html."""

import json
import subprocess
from xml.etree import ElementTree

from programs import BIN, run
from samples import HOSTILE, Case, call, finding, recording, report


class Export(Case):
    findings = [finding("load(char*)", 2, 300, held=[finding("name", 3, 30)]),
                finding("operator[] {a}", 1, 0, resource="wrapped", name="lock", fails=False),
                finding(HOSTILE, 1, 5), finding("close", 1, 9, problem="misuse", detail="closed [twice]")]

    def test_collapsed_stacks(self):
        path = self.file("report", report(*self.findings[:2], self.findings[0]))
        self.assertEqual(self.tenure("export", "-f", "collapsed", path),
                         "main;load(char*);malloc 600\nmain;name;malloc 60\n")
        self.assertIn("main;operator[] {a};malloc;[lock] 1\n",
                      self.tenure("export", "-f", "collapsed", "--by-count", path))
        self.assertIn("main;keep_survivor;malloc 25600\n",
                      self.tenure("export", "-f", "collapsed", self.file("recording", recording())))

    def test_flamegraph_draws_them(self):
        stacks = self.tenure("export", "-f", "collapsed", self.file("report", report(*self.findings)))
        drawn = subprocess.run(["perl", "/usr/share/perl5/Devel/NYTProf/flamegraph.pl", "--countname=bytes"],
                               input=stacks.encode(), capture_output=True, check=True)
        self.assertEqual(drawn.stderr, b"")
        titles = " ".join(each.text for each in ElementTree.fromstring(drawn.stdout).findall(".//{*}title"))
        self.assertIn("load(char*) (300 bytes", titles)
        self.assertIn("main (335 bytes", titles)

    def test_sarif(self):
        path = self.file("report", report(*self.findings, gaps=["a thread did not stop"]))
        only, = json.loads(self.tenure("export", "-f", "sarif", "--source-root", "/src", path))["runs"]
        self.assertEqual([(each["ruleId"], each["level"]) for each in only["results"]],
                         [("leak", "error"), ("leak", "note"), ("leak", "error"), ("misuse", "error")])
        first = only["results"][0]
        self.assertEqual(first["message"]["text"], "Direct leak of 300 bytes in 2 blocks, holding 30 bytes in 3 blocks")
        self.assertEqual(first["locations"][0]["physicalLocation"],
                         {"artifactLocation": {"uri": "app.cpp", "uriBaseId": "SRCROOT"}, "region": {"startLine": 10}})
        self.assertEqual([len(stack["frames"]) for stack in first["stacks"]], [3, 3])
        self.assertIn(r"closed \[twice\]", only["results"][3]["message"]["text"])
        self.assertFalse(only["invocations"][0]["executionSuccessful"])

    def results(self, content):
        text = self.tenure("export", "-f", "sarif", "--source-root", "/src", self.file("report", content))
        return json.loads(text)["runs"][0]["results"]

    def test_every_sarif_result_has_a_file_and_a_line(self):
        generated, bare = {"address": 0x7f00}, {"symbol": "malloc"}
        for shape, uri, line in [({"stack": [], "lead": 0}, "file:///bin/app", 1),
                                 ({"stack": [bare], "lead": 0}, "file:///bin/app", 1),
                                 ({"stack": [bare, generated]}, "file:///bin/app", 1),
                                 ({"stack": [bare, generated, call("run", line=7)]}, "app.cpp", 7),
                                 ({"stack": [bare, call("", "", 0, module="/src/a.so")]}, "a.so", 1),
                                 ({"stack": [bare, call("f", line=0)]}, "app.cpp", 1),
                                 ({"stack": [bare, call("f", "/src/")]}, "file:///src/", 10),
                                 ({"stack": [], "lead": 0, "other_stack": [bare, call("f")]}, "app.cpp", 10)]:
            with self.subTest(shape):
                place = self.results(report(finding("f", 1, 8, **shape)))[0]["locations"][0]["physicalLocation"]
                self.assertEqual((place["artifactLocation"]["uri"], place["region"]["startLine"]), (uri, line))
        nameless, = self.results(report(finding("f", 1, 8, stack=[], lead=0), program=""))
        self.assertEqual(nameless["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], "unknown")

    def test_growth_is_given_with_what_it_holds(self):
        def growing(size, **more):
            return finding("f", 9, 9 * size, problem="growth", count_per_cycle=1, bytes_per_cycle=size, **more)

        held = [growing(4096), growing(0, resource="descriptor", name="descriptor")]
        self.assertRegex(self.results(report(growing(32, held=held)))[0]["message"]["text"],
                         r"^Growth of \+4128 bytes, \+2 blocks and \+1 descriptor per cycle, from f ")

    def test_text_is_what_the_program_printed(self):
        result = run("tenure", "run", "--json", self.folder / "r.json", "--", BIN / "subject", "leak")
        self.assertEqual(self.tenure("export", "-f", "text", self.folder / "r.json"), result.stderr)


class Page(Case):
    def test_source_lines(self):
        source = self.file("a.cpp", b"".join(b"line_%d \xff\r\n" % number for number in range(1, 20)))
        found = finding("f", 1, 8)
        found["stack"][1]["file"] = str(source)
        found["stack"][2]["file"] = "/dev/zero"
        inputs = [self.file("recording", recording()), self.file("report", report(found))]
        page = self.tenure("html", *inputs, "-o", "-")
        self.assertEqual([number for number in range(1, 20) if f"line_{number} " in page], [8, 9, 10, 11, 12])
        self.assertIn("keep_survivor", page)
        self.tenure("html", "--no-source", *inputs, cwd=self.folder)
        self.assertNotIn("line_10", (self.folder / "tenure.html").read_text())

    def test_the_example_pins_pages_and_its_twin_does_not(self):
        path = self.folder / "heap.jsonl"
        pinned = {}
        for twin in ["compacting", "pinning"]:
            self.tenure("run", "--record", path, "--", BIN / "fragmentation", twin, 0)
            pinned[twin] = json.loads(path.read_text().splitlines()[-2])["fragmentation"]["pinned"]
        self.assertLess(pinned["compacting"], 10)
        self.assertGreater(pinned["pinning"], 3900)
        picture = self.tenure("view", path)
        self.assertRegex(picture, r"pinned [34],\d\d\d pages .* by parse_event fragmentation.cpp:\d+")
        self.assertGreater(picture.count("!"), 500)
        self.assertIn("std::make_unique<event>(event{number", self.tenure("html", path, "-o", "-").replace(
            "\\u003c", "<").replace("\\u003e", ">"))
