"""Files as people save them read the same, and bad ones get a message that names the cause."""

import gzip
import json

from programs import BIN
from samples import HOSTILE, Case, encode, finding, recording, report


def spellings(content):
    plain = encode(content)
    lines = content if isinstance(content, list) else [content]
    pretty = "\n".join(json.dumps(line, indent=2, sort_keys=True) for line in lines)
    return {"mark": b"\xef\xbb\xbf" + plain, "crlf": plain.replace(b"\n", b"\r\n"), "no last line end": plain[:-1],
            "blank lines": b"\n" + plain.replace(b"\n", b"\n\n"), "pretty": pretty.encode(),
            "all": b"\xef\xbb\xbf" + pretty.replace("\n", "\r\n").encode(),
            "utf-16": plain.decode().encode("utf-16"), "utf-16be": ("\ufeff" + plain.decode()).encode("utf-16-be"),
            "new fields": encode([{**line, "new": [{"a": None}]} for line in lines])}


class Accepted(Case):
    def page(self, content):
        return self.tenure("html", self.file("input", content), "-o", "-")

    def test_spellings(self):
        for content in [report(finding('größe<"{\\">😀', 1, 8)), recording(function='größe"}😀')]:
            expected = self.page(content)
            self.assertIn("größe", expected)
            for name, data in spellings(content).items():
                with self.subTest(name):
                    self.assertEqual(self.page(data), expected)

    def test_a_cut_recording_opens_up_to_its_last_whole_frame(self):
        whole = encode(recording(3, ended=False))
        two = encode(recording(2, ended=False))
        for size in [len(two) - 1, len(two) + 1, len(two) + 12, len(two) + 4000, len(whole) - 2]:
            for ending in [b"", b"\n"]:
                with self.subTest(size=size, ending=ending):
                    self.assertIn("frame 2/2", self.tenure("view", self.file("cut", whole[:size] + ending)))

    def test_unknown_lines_are_skipped(self):
        lines = recording()
        self.assertEqual(self.page([*lines[:2], {"type": "marker"}, *lines[2:]]), self.page(lines))

    def test_a_long_recording_is_thinned_evenly_and_keeps_both_ends(self):
        lines = recording(1003)
        for line in lines[3:-1]:
            line["map"] = {"cell_bytes": 256}
        page = self.page(lines)
        kept = [number for number in range(1003) if f'"number":{number},' in page]
        self.assertEqual(kept, [*range(0, 1003, 8), 1002])

    def test_names_stay_text(self):
        for command, content in [(["view"], recording(function=HOSTILE)),
                                 (["export", "-f", "text"], report(finding(HOSTILE, 1, 8))),
                                 (["export", "-f", "collapsed"], report(finding(HOSTILE, 1, 8)))]:
            with self.subTest(command):
                data = encode(content).replace(b"owned", b"own\xff\xc0ed")
                text = self.tenure(*command, self.file("input", data), env={"LC_ALL": "C.UTF-8"})
                self.assertIn("own\ufffd\ufffded", text)
                self.assertEqual({each for each in text if not each.isprintable()}, {"\n"})
        self.assertNotIn("</script><b>", self.page(report(finding(HOSTILE, 1, 8))))


class Refused(Case):
    def bad(self, pattern, content):
        with self.subTest(pattern):
            self.refused("^tenure: .*input: .*" + pattern, "html", self.file("input", content), "-o", "-")

    def changed(self, index, change):
        lines = recording()
        change(lines[index])
        return lines

    def test_wrong_files(self):
        self.bad("it is empty", b"")
        self.bad("it is a program", (BIN / "subject").read_bytes())
        self.bad("gzip", gzip.compress(encode(report())))
        self.bad("report in text", b"==7==ERROR: tenure: 1 leak\n")
        self.bad("does not start with a JSON object", b"[1, 2]")
        self.bad('no "format"', {"name": "package"})
        self.refused("does not start with a JSON object", "view", "/dev/zero")
        self.refused("No such file", "export", "-f", "text", self.folder / "missing")
        self.refused("Is a directory", "export", "-f", "text", self.folder)
        self.refused("it is a report, not a recording", "view", self.file("input", report()))
        self.refused("it is a recording", "export", "-f", "sarif", self.file("input", recording()))
        self.refused("no whole frame", "view", self.file("input", recording(0, ended=False)))

    def test_newer_versions(self):
        self.bad("format_version 2.*newer tenure", report(format_version=2, findings="changed"))
        self.bad("format_version 2.*newer tenure", self.changed(0, lambda line: line.update(format_version=2)))

    def test_limits(self):
        self.bad("line 1 is nested more than 32 deep", b'{"a":' + b"[" * 1000000)
        self.bad("line 2 is longer than 1 MiB", encode(recording()[:1]) + b'{"a":"' + b"x" * 3000000)
        self.bad("line 1 is longer than 1 MiB", self.changed(0, lambda line: line.update(program="x" * 3000000)))
        self.bad("at most 4096", self.changed(3, lambda line: line["map"]["ranges"][0].update(cells=1 << 40)))

    def test_damaged_reports(self):
        self.bad("cut off", encode(report(finding("f", 1, 8)))[:-20])
        self.bad("invalid JSON.*column", encode(report()).replace(b"7,", b"7,,"))
        self.bad("more follows the report, on line 2", encode(report()) * 2)
        self.bad("findings is missing", report(findings=None))
        self.bad(r"findings\[1\].size.bytes is not a whole number", report(finding("f", 1, 8), finding("g", 1, -8)))
        self.bad(r"findings\[0\].lead is 9", report(finding("f", 1, 8, lead=9)))
        self.bad("none of lost, ", report(finding("f", 1, 8, state="\x1b[2J")))

    def test_damaged_recordings(self):
        lines = recording()
        self.bad("line 4 ends in the middle", encode(lines[:4])[:-50] + b"\n" + encode(lines[4:]))
        self.bad("line 4 is not a JSON object", encode(lines[:3]) + b"hello\n" + encode(lines[3:]))
        self.bad("line 3 mentions site 2", lines[:2] + lines[3:])
        self.bad("line 6 is a frame that is out of order", lines[:5] + lines[3:])
        self.bad("a second recording starts on line 8", lines + lines)
        self.bad("line 4: .*map.old has 1023 entries", self.changed(3, lambda line: line["map"]["old"].pop()))
        self.bad('type is "Frame "', self.changed(3, lambda line: line.update(type="Frame ")))
        self.bad("not a power of two", self.changed(3, lambda line: line["map"].update(cell_bytes=0)))
        self.bad(r"map.old\[0\] is 4096", self.changed(3, lambda line: line["map"].update(cell_bytes=256)))

    def test_bad_commands(self):
        path = self.file("input", report())
        self.refused("not expected.*tenure --help", "watch")
        self.refused("sarif.*tenure export --help", "export", "-f", "pdf", path)
        self.refused("second report", "html", path, path, "-o", "-")
        self.refused("would overwrite", "html", path, "-o", path)
        self.refused("No space left", "html", path, "-o", "/dev/full")
