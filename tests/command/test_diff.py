"""tenure diff."""

import json
import random
import signal
import subprocess
from pathlib import Path

from programs import BIN, run
from samples import Case, call, finding, recording, report, until

SAVED = Path(__file__).parents[1] / "compat" / "saved"
DESCRIPTOR = {"resource": "descriptor", "name": "descriptor"}


def live(function, count, each=100, **more):
    return finding(function, count, count * each, **{"state": "reachable", "fails": False, **more})


def names(findings, problem="growth"):
    return [each["stack"][1]["function"] for each in findings if each["problem"] == problem]


class TwoReports(Case):
    def grown(self, before, after):
        found = json.loads(self.tenure("diff", self.file("a", before), self.file("b", after), "--json", "-"))
        return [(each["stack"][1]["function"], each["size"]["count"], each["size"]["bytes"])
                for each in found["findings"]]

    def test_largest_growth_first_whatever_the_state(self):
        before = report(finding("steady", 9, 9000), finding("slow", 1, 10), finding("fast", 1, 100, state="reachable"),
                        finding("shrinks", 5, 500), finding("gone", 1, 1), finding("doubles", 1, 64))
        after = report(finding("steady", 9, 9000, state="possibly_lost"), finding("slow", 3, 30),
                       finding("new", 1, 50, held=[finding("fast", 2, 200)]), finding("fast", 3, 300),
                       finding("shrinks", 1, 100), finding("doubles", 1, 128), finding("twice", 1, 8, problem="misuse"))
        self.assertEqual(self.grown(before, after),
                         [("fast", 4, 400), ("doubles", 0, 64), ("new", 1, 50), ("slow", 2, 20)])

    def test_lines_tell_sites_apart_only_within_one_process(self):
        before = report(finding("f", 1, 100, line=10))
        self.assertEqual(self.grown(before, report(finding("f", 1, 100, line=12))), [("f", 1, 100)])
        self.assertEqual(self.grown(before, report(finding("f", 1, 100, line=12), process=8)), [])

    def test_status_and_notes(self):
        small = self.file("a", report(finding("f", 1, 8), reachable={"count": 2, "bytes": 64}))
        large = self.file("b", report(finding("f", 2, 16), finding("g", 1, 4)))
        self.assertEqual(run("tenure", "diff", "--strict", small, large).returncode, 23)
        text = self.tenure("diff", "--strict", large, small)
        for part in ["nothing grew", "2 sites shrank, by 12 bytes", "second report leaves out what is still reachable"]:
            self.assertIn(part, text)
        self.assertIn("largest 1 of 2 sites", self.tenure("diff", "--top", 1, small, large))
        self.assertEqual(run("tenure", "diff", "--strict", large, self.file("c", report(check=""))).returncode, 23)

    def test_it_says_how_much_of_a_rise_is_lost(self):
        before = report(live("some", 5), finding("some", 1, 100), live("none", 1), check="snapshot")
        after = report(live("some", 1, chain=[{"what": "global cache"}]), live("some", 7, state="possibly_lost"),
                       finding("some", 3, 300, held=[finding("all", 2, 8, state="indirectly_lost")]),
                       live("none", 2), finding("none", 1, 100, state="possibly_lost"), check="snapshot")
        text = self.tenure("diff", self.file("a", before), self.file("b", after))
        self.assertEqual([line for line in text.splitlines() if line.startswith("New")],
                         ["New: 500 bytes in 5 blocks (200 bytes in 2 blocks of that lost)",
                          "New: 200 bytes in 2 blocks", "New: 8 bytes in 2 blocks (all lost)"])
        self.assertIn("kept alive by global cache", text)

    def test_what_has_no_bytes_is_not_buried(self):
        after = report(live("small", 90), live("huge", 90, 1 << 20), live("arm", 3, 0, resource="key", name="timer"))
        self.assertEqual([each[0] for each in self.grown(report(), after)], ["huge", "arm", "small"])


class Series(Case):
    def reports(self, *moments):
        """In the order of a shell."""
        return sorted(self.file(f"heap.{number}.json", report(*findings, check="snapshot"))
                      for number, findings in enumerate(moments, 1))

    def counts(self, **sites):
        return self.reports(*([live(name, count) for name, count in zip(sites, counts) if count]
                              for counts in zip(*sites.values())))

    def result(self, paths):
        return json.loads(self.tenure("diff", *paths, "--json", "-"))

    def test_three_reports_are_enough(self):
        paths = self.counts(leaks=[500, 510, 522], drips=[0, 1, 2], stays=[0, 9, 9], jumps=[0, 1, 90], flat=[4, 4, 4])
        result = self.result(paths)
        self.assertEqual((result["check"], result["verdict"], result["cycles"]), ("growth", "failed", 2))
        self.assertEqual(names(result["findings"]), ["leaks", "drips"])
        first = result["findings"][0]
        self.assertEqual((first["size"]["count"], first["count_per_cycle"], first["bytes_per_cycle"]), (22, 11, 1100))
        self.assertEqual([point["count"] for point in first["series"]], [500, 510, 522])
        text = self.tenure("diff", "--top", 1, *paths)
        for part in ["+11 blocks per cycle, from leaks", "a cycle is one report", "as few as 3 reports can mistake",
                     "largest 1 of 2 sites"]:
            self.assertIn(part, text)
        self.assertEqual(run("tenure", "diff", "--strict", *paths).returncode, 23)

    def test_ten_comes_after_nine_and_set_up_passes(self):
        cache = [0, 50] + [60] * 9
        result = self.result(self.counts(leaks=range(11), cache=cache))
        self.assertEqual((names(result["findings"]), names(result["findings"], "setup")), (["leaks"], ["cache"]))
        self.assertIn("nothing grows", self.tenure("diff", "--strict", *self.counts(cache=cache)))

    def test_what_is_unclear_is_not_called_growth(self):
        paths = self.counts(late=[3, 3, 3, 3, 3, 9], filled=[0, 10, 20, 30, 30, 30])
        result = self.result(paths)
        self.assertEqual((result["verdict"], names(result["findings"], "leak")), ("incomplete", ["filled", "late"]))
        text = self.tenure("diff", *paths)
        self.assertRegex(text, r"(?s)2 sites neither .* more reports.*rose lately: 600 bytes in 6 blocks, from late")
        self.assertNotIn("Growth", text)

    def test_a_leak_is_told_from_noisy_buffers(self):
        chance = random.Random(1)
        for moments in range(3, 8):
            noise = {f"buffer{at}": [chance.randrange(10) for _ in range(moments)] for at in range(60)}
            result = self.result(self.counts(leaks=range(0, 30 * moments, 30), **noise))
            self.assertEqual(names(result["findings"]), ["leaks"], moments)

    def test_an_even_pace_is_growth_though_others_fall_by_more(self):
        noise = {f"buffer{at}": [40, 0, 30, 0, 0] for at in range(20)}
        result = self.result(self.counts(even=[0, 12, 24, 37, 49], uneven=[0, 9, 12, 40, 49], **noise))
        self.assertEqual((names(result["findings"]), names(result["findings"], "leak")), (["even"], ["uneven"]))

    def test_what_keeps_being_lost_is_growth_in_any_noise(self):
        moments = [[live("both", kept), finding("both", lost, 100 * lost), finding("once", once, once)]
                   for kept, lost, once in [(20, 1, 1), (2, 2, 5), (20, 3, 5)]]
        found, = [each for each in self.result(self.reports(*moments))["findings"] if each["fails"]]
        self.assertEqual((names([found]), found["state"], found["detail"]), (["both"], "lost", "lost"))
        self.assertEqual(found["count_per_cycle"], 1)

    def test_one_mistake_is_one_finding(self):
        def moment(count):
            node = live("node", count, line=15, type="Node")
            stream = live("log", count, 0, resource="stream", name="FILE")
            chain = [{"what": "global list"}, {"what": "block of 100 bytes", "stack": node["stack"]}]
            return [node, live("value", count, line=11, chain=chain), stream, live("log", count, 0, **DESCRIPTOR),
                    finding("tree", count, count, line=12, held=[finding("leaf", count, count, line=13)]),
                    live("connect", count, 0, line=14, **DESCRIPTOR)]

        findings = self.result(self.reports(*map(moment, [2, 4, 6])))["findings"]
        self.assertEqual([(*names([each]), each["name"], *names(each["held"])) for each in findings],
                         [("log", "FILE", "log"), ("connect", "descriptor"), ("node", "block", "value"),
                          ("tree", "block", "leaf")])
        self.assertEqual(findings[2]["type"], "Node")

    def test_descriptors_stay_first_when_paths_are_joined(self):
        def moment(count):
            other_path = live("keep", count)
            other_path["stack"][2] = call("serve", line=50)
            return [live("keep", count), other_path, live("connect", count, 0, **DESCRIPTOR)]

        self.assertRegex(self.tenure("diff", *self.reports(*map(moment, [1, 2, 3]))),
                         r"(?s)\+1 descriptor per.*\+2 blocks per.*reached by 2 paths.*a rise of 2 descriptors")

    def test_runs_are_a_series_and_workers_are_not(self):
        def of(*processes, name="run{0}.json"):
            return [self.file(name.format(at, process), report(finding("f", at, at, line=process), process=process))
                    for at, process in enumerate(processes, 1)]

        self.assertEqual(names(self.result(of(71, 72, 73))["findings"]), ["f"])
        for paths in [of(71, 72, 73, name="heap.{1}.1.json"), of(71, 71, 72, name="a{0}"), of(71, 72, 72, name="b{0}")]:
            self.refused("are of two processes", "diff", *paths)

    def test_bad_input(self):
        paths = self.counts(f=[1, 2, 3])
        self.refused("one report has nothing to be compared with", "diff", paths[0])
        self.refused("it is a recording: give it alone", "diff", paths[0], self.file("recording", recording()))
        self.refused("moments of a recording", "diff", "--from", 1, *paths)
        self.refused("would overwrite", "diff", "--json", paths[2], *paths)
        at_exit = self.file("heap.json", report(reachable={"count": 3, "bytes": 300}))
        self.refused("heap.json leaves out what is still reachable", "diff", *paths, at_exit)


class Recordings(Case):
    def recording(self, counts, seconds=None, unlisted=lambda at: 0, ended=False):
        """Each of `counts` maps a function to its blocks of 100 bytes."""
        ids = {name: at for at, name in enumerate({name: 0 for each in counts for name in each}, 1)}
        lines = [{**recording()[0], "interval_ms": 1000}]
        lines += [{**recording()[1], "id": at, "stack": live(name, 0)["stack"]} for name, at in ids.items()]
        for at, (second, each) in enumerate(zip(seconds or range(len(counts)), counts)):
            count = sum(each.values()) + unlisted(at)
            total = {"count": count, "bytes": 100 * count}
            lines.append({"type": "frame", "number": second, "time_ms": 1000 * second, "live": total,
                          "fragmentation": {}, "map": {"cell_bytes": 256},
                          "kinds": [{"resource": "heap", "name": "block", **total}],
                          "sites": [{"site": ids[name], "count": n, "bytes": 100 * n} for name, n in each.items()]})
        return self.file("recording", lines + [{"type": "end", "frames": len(counts), "dropped": 0}] * ended)

    def result(self, *args):
        return json.loads(self.tenure("diff", *args, "--json", "-"))

    def test_the_rate_is_by_time_whatever_frames_are_dropped_or_thinned(self):
        for seconds, cycle in [([0, 1, 2, 5, 6, 7, 8, 9], 1), (range(1200), 4)]:
            result = self.result(self.recording([{"leaks": 3 * each, "flat": 5} for each in seconds], seconds))
            found, = result["findings"]
            self.assertEqual(names([found]), ["leaks"])
            self.assertAlmostEqual(found["count_per_cycle"], 3 * cycle, delta=0.1)
            self.assertRegex(result["notes"][0], f"^a cycle is {cycle} second")

    def test_the_frame_after_the_destructors_is_left_out(self):
        path = self.recording([{"leaks": at} for at in range(9)] + [{}], ended=True)
        self.assertEqual(names(self.result(path)["findings"]), ["leaks"])
        self.assertEqual(self.result(path, "--to", 9)["findings"][0]["size"]["count"], 8)

    def test_a_site_that_is_left_out_is_not_empty(self):
        counts = [{"large": 900}] * 5 + [{"large": 900, "small": 7}] * 5
        self.assertEqual(self.result(self.recording(counts, unlisted=lambda at: 50), "--from", 0)["findings"], [])
        self.assertEqual(names(self.result(self.recording(counts), "--from", 0)["findings"], "leak"), ["small"])
        result = self.result(self.recording([{"large": 900}] * 10, unlisted=lambda at: at))
        self.assertRegex(result["gaps"][0], "too small for a frame to list rose steadily, by 900 bytes in 9 blocks")

    def test_two_moments(self):
        path = self.recording([{"leaks": at, "early": min(at, 5), "once": 70 * (at > 14)} for at in range(1, 31)])
        result = self.result(path, "--from", 9.9, "--to", 20)
        self.assertEqual(result["check"], "difference")
        self.assertEqual([(*names([each], "leak"), each["size"]["count"], each["detail"])
                          for each in result["findings"]], [("once", 70, ""), ("leaks", 10, "rises steadily")])
        self.assertIn("these are 11 frames, from 10 to 20 seconds", result["notes"])

    def test_bad_input(self):
        path = self.recording([{"f": 1}] * 5)
        for time in ["9", "-1", "nan"]:
            self.refused("--to is outside the recording, which goes from 0 to 4 seconds", "diff", path, f"--to={time}")
        self.refused("--from must be earlier", "diff", path, "--from", 3, "--to", 1)
        self.refused("too few frames: a span needs 2", "diff", path, "--from", 4)
        for frames in range(4):
            self.refused("too few frames", "diff", self.recording([{"f": 1}] * frames, ended=True))

    def test_the_files_of_the_first_release_open(self):
        self.assertIn("nothing grows", self.tenure("diff", "--strict", *[SAVED / "report.json"] * 3))
        self.refused("too few frames: this needs 3, and has 0", "diff", SAVED / "recording.jsonl")


class RealProgram(Case):
    def test_signals_and_a_recording_name_what_grew(self):
        frames = self.folder / "heap.jsonl"
        command = [BIN / "tenure", "run", "--json", self.folder / "r.json", "--report-signal", "USR2",
                   "--record", frames, "--record-interval", "20", "--", BIN / "subject", "grow"]
        paths = [self.folder / f"r.{number}.json" for number in (1, 2, 3)]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
            until(lambda: frames.exists() and '"type":"frame"' in frames.read_text())
            for path in paths:
                for _ in range(3):
                    process.stdin.write(b"\n")
                    process.stdout.read(1)
                process.send_signal(signal.SIGUSR2)
                until(lambda: path.exists() and path.read_text().endswith("}\n"))
            until(lambda: '"count":45,"bytes":45000' in frames.read_text())
        self.assertEqual(process.returncode, 0)
        self.assertRegex(self.tenure("diff", *paths[:2]), r"(?s)15000 bytes in 15 blocks\s+remember \(subject.cpp"
                         r".*3000 bytes in 3 blocks\s+write_journal")
        self.assertRegex(self.tenure("diff", *paths), r"(?s)\+15000 bytes and \+15 blocks per cycle, from remember"
                         r".*\+3000 bytes and \+3 blocks per cycle, from write_journal")
        self.assertRegex(self.tenure("diff", "--from", 0, frames), r"45000 bytes in 45 blocks.*\s+remember")
