"""What the recorder writes, and that no reader can harm the program."""

import itertools
import json
import os
import resource
import socket
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

from programs import BIN, run


def parse(data):
    """The whole lines, after checking the order that the format promises."""
    assert all(len(line) < 64000 for line in data.split(b"\n"))
    lines = [json.loads(line) for line in data.split(b"\n")[:-1]]
    assert (lines[0]["format"], lines[0]["format_version"]) == ("tenure-recording", 1), lines[0]
    known = {0}
    for line in lines[1:]:
        if line["type"] == "site":
            assert line["id"] not in known
            known.add(line["id"])
        elif line["type"] == "frame":
            assert known >= {*line["map"]["site"], *(each["site"] for each in line["sites"])}
    return lines


def only(kind, lines):
    return [line for line in lines if line["type"] == kind]


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)


def drain(read):
    data = b""
    try:
        while piece := read(1 << 20):
            data += piece
    except BlockingIOError:
        pass
    return data


class Case(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.path = self.folder / "heap.jsonl"

    def start(self, *args, program="recorded", options="", **more):
        process = self.enterContext(subprocess.Popen(
            [BIN / program, *map(str, args)], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
            env={**os.environ, "TENURE_OPTIONS": options}, **more))
        self.addCleanup(process.kill)
        return process

    def capture(self, process):
        """Returns the frames taken and dropped."""
        print(file=process.stdin, flush=True)
        return tuple(map(int, process.stdout.readline().split()))

    def finish(self, process):
        output = process.communicate(timeout=60)[0]
        self.assertEqual(process.returncode, 0)
        return output

    def quietly(self, *args, **more):
        result = run(*args, **more)
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        return result.stdout

    def lines(self):
        return parse(self.path.read_bytes())

    def wait_for_frames(self, count):
        until(lambda: self.path.exists() and self.path.read_bytes().count(b"]}}\n") >= count)


class Frames(Case):
    def test_a_heap_of_known_layout(self):
        arena = int(self.quietly("recorded", "layout", self.path))
        lines = self.lines()
        table, survivor = only("site", lines)
        for site, name in [(table, "table"), (survivor, "survivor")]:
            self.assertEqual((site["resource"], site["name"]), ("wrapped", name))
            self.assertIn(f"place_{name}", site["stack"][site["lead"]]["function"])
            self.assertTrue(site["stack"][site["lead"]]["file"].endswith("recorded.cpp"))
            self.assertEqual(site["stack"][-1]["function"], "main")
        first, second, third, last = only("frame", lines)
        self.assertEqual(first["map"]["young"], [256] * 32)

        # Each survivor has bytes 200 to 299 of its page.
        survivors = ([56, 44] + [0] * 14) * 2 + [56, 44]
        self.assertEqual(second["map"], {
            "cell_bytes": 256, "ranges": [{"start": hex(arena), "cells": 98}],
            "young": [0] * 64 + survivors, "old": [256] * 32 + [0] * 66,
            "site": [table["id"]] * 32 + [0] * 32 + [survivor["id"] if size else 0 for size in survivors],
            "pinned": [0] * 64 + [1] * 34})
        self.assertEqual(second["live"], {"count": 4, "bytes": 8492, "young": 300})
        self.assertEqual(second["sites"], [{"site": table["id"], "count": 1, "bytes": 8192, "young": 0},
                                           {"site": survivor["id"], "count": 3, "bytes": 300, "young": 300}])
        self.assertEqual([(kind["name"], kind["bytes"]) for kind in second["kinds"]],
                         [("table", 8192), ("survivor", 300)])
        self.assertEqual(second["fragmentation"], {"pages": 5, "bytes": 8492, "pinned": 3,
                                                   "sites": [{"site": survivor["id"], "pages": 3, "bytes": 300}]})
        self.assertGreater(second["rss"], 1 << 20)
        self.assertEqual((third["map"]["old"], third["map"]["ranges"][0]["start"]), (survivors, hex(arena + 4 * 4096)))
        self.assertEqual((last["map"]["ranges"], last["live"]["count"]), ([], 0))
        self.assertEqual(lines[-1], {"type": "end", "frames": 4, "dropped": 0})

    def test_settings_start_it_and_blocks_age(self):
        for program in ["recorded", "recorded_process"]:
            with self.subTest(program):
                self.path = self.folder / program
                process = self.start("wait", program=program, options=f"record={self.path}:record_interval=20")
                process.stdout.readline()
                self.wait_for_frames(self.path.read_bytes().count(b"]}}\n") + 8)
                self.finish(process)
                lines = self.lines()
                self.assertEqual((lines[0]["process"], lines[0]["interval_ms"]), (process.pid, 20))
                self.assertEqual(lines[-1]["type"], "end")
                site, = [site["id"] for site in only("site", lines) if site["resource"] == "wrapped"]
                young = [each["young"] for frame in only("frame", lines) for each in frame["sites"]
                         if each["site"] == site]
                self.assertEqual((young[0], young[-1]), (4000, 0))
                self.assertEqual(any(site["resource"] == "heap" for site in only("site", lines)),
                                 program == "recorded_process")

    def test_the_last_frame_comes_before_the_static_destructors(self):
        for program, how in itertools.product(["recorded", "recorded_process"], ["return", "exit"]):
            with self.subTest(program=program, how=how):
                self.quietly(program, "global", how, options=f"record={self.path}:record_interval=60000")
                last, end = self.lines()[-2:]
                self.assertIn(4000, [each["bytes"] for each in last["sites"]])
                self.assertEqual(end["type"], "end")

    def test_an_exit_on_another_thread_ends_the_recording(self):
        self.quietly("recorded", "global", "other_thread", options=f"record={self.path}")
        self.assertEqual(self.lines()[-1]["type"], "end")

    def test_a_second_process_leaves_the_file_alone(self):
        first = self.start("wait", options=f"record={self.path}")
        first.stdout.readline()
        second = self.start("wait", options=f"record={self.path}")
        self.finish(second)
        self.finish(first)
        self.assertEqual(self.lines()[0]["process"], first.pid)
        self.assertEqual(parse(Path(f"{self.path}.{second.pid}").read_bytes())[0]["process"], second.pid)

    def test_a_bad_place_is_named_and_the_program_goes_on(self):
        result = run("recorded", "wait", options=f"record={self.folder}/missing/heap")
        self.assertEqual((result.returncode, result.stdout), (0, "ready\n"))
        self.assertRegex(result.stderr, "cannot record to .*/missing/heap: No such file")
        self.assertIn("at most 107 bytes", run("recorded", "obey", "x" * 200 + ".sock").stdout)
        self.assertIn("Bad file descriptor", run("recorded", "obey_descriptor", 99).stdout)


class Readers(Case):
    def listen(self, path):
        listener = self.enterContext(socket.socket(socket.AF_UNIX))
        listener.bind(str(path))
        listener.listen()
        listener.settimeout(60)
        return listener

    def accept(self, listener):
        return self.enterContext(listener.accept()[0])

    def test_an_absent_a_late_a_vanished_and_a_second_reader(self):
        path = self.folder / "heap.sock"
        process = self.start("obey", path)
        self.assertEqual([self.capture(process), self.capture(process)], [(1, 1), (2, 2)])
        self.assertFalse(path.exists())
        listener = self.listen(path)
        self.assertEqual(self.capture(process), (3, 2))
        self.accept(listener).close()
        self.assertEqual(self.capture(process), (4, 3))
        self.assertEqual(self.capture(process), (5, 3))
        connection = self.accept(listener)
        self.finish(process)
        lines = parse(drain(connection.recv))
        self.assertEqual([(frame["number"], frame["dropped"]) for frame in only("frame", lines)], [(4, 3)])
        self.assertEqual(lines[-1], {"type": "end", "frames": 5, "dropped": 3})

    def check_slow_reader(self, process, read):
        dropped = 0
        while dropped < 3:
            taken, dropped = self.capture(process)
        data, dropped_before = b"", None
        while dropped != dropped_before:
            data += drain(read)
            dropped_before, (taken, dropped) = dropped, self.capture(process)
        process.stdin.close()
        while process.poll() is None:
            data += drain(read)
        lines = parse(data + drain(read))
        self.assertEqual(process.returncode, 0)
        self.assertGreaterEqual(dropped, 3)
        self.assertEqual(lines[-1], {"type": "end", "frames": taken, "dropped": dropped})
        self.assertEqual(len(only("frame", lines)), taken - dropped)

    def test_a_slow_socket_loses_whole_frames(self):
        listener = self.listen(self.folder / "heap")
        process = self.start("obey", self.folder / "heap")
        connection = self.accept(listener)
        connection.setblocking(False)
        self.check_slow_reader(process, connection.recv)

    def pipe(self):
        ends = os.pipe()
        os.set_blocking(ends[0], False)
        return self.enterContext(open(ends[0], "rb", 0)), self.enterContext(open(ends[1], "wb", 0))

    def test_a_slow_pipe_loses_whole_frames_and_keeps_its_flags(self):
        reader, writer = self.pipe()
        process = self.start("obey_descriptor", writer.fileno(), pass_fds=[writer.fileno()])
        self.check_slow_reader(process, lambda size: os.read(reader.fileno(), size))
        self.assertTrue(os.get_blocking(writer.fileno()))

    def test_a_reader_that_never_reads_does_not_hold_up_the_exit(self):
        _, writer = self.pipe()
        process = self.start("obey_descriptor", writer.fileno(), pass_fds=[writer.fileno()])
        while self.capture(process)[1] == 0:
            pass
        self.finish(process)

    def test_a_broken_pipe_raises_no_signal(self):
        reader, writer = self.pipe()
        process = self.start("obey_descriptor", writer.fileno(), pass_fds=[writer.fileno()])
        self.assertEqual(self.capture(process), (1, 0))
        reader.close()
        self.assertEqual(self.capture(process)[0], 2)
        self.assertGreater(self.capture(process)[1], 0)
        self.finish(process)

    def test_a_named_pipe_needs_no_reader(self):
        os.mkfifo(self.path)
        process = self.start("obey", self.path)
        self.assertEqual(self.capture(process), (1, 1))
        self.finish(process)

    def test_a_file_that_cannot_grow_raises_no_signal(self):
        process = self.start("obey", self.path, options="symbolizer=none",
                             preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000)))
        self.assertEqual([self.capture(process), self.capture(process)], [(1, 0), (2, 1)])
        self.finish(process)


class Host(Case):
    def test_no_check_sees_the_recorder(self):
        for program in ["recorded", "recorded_process"]:
            with self.subTest(program):
                report = json.loads(self.quietly(program, "check", self.path, options="show=reachable:check_at_exit=0"))
                self.assertEqual((report["verdict"], report["findings"]), ("clean", []))
                self.quietly(program, "exit", self.path)

    def test_the_recorder_hides_no_leak(self):
        report = json.loads(self.quietly("recorded_process", "check_leak", self.path))
        self.assertEqual(([found["size"]["bytes"] for found in report["findings"]], report["gaps"]), ([77], []))

    def test_forked_children_neither_hang_nor_write(self):
        for program in ["recorded", "recorded_process"]:
            with self.subTest(program):
                self.quietly(program, "fork", self.path)
                lines = self.lines()
                self.assertEqual([frame["number"] for frame in only("frame", lines)], list(range(lines[-1]["frames"])))
                self.assertEqual(len(only("end", lines)), 1)

    def test_it_never_uses_a_descriptor_that_the_program_has_taken(self):
        self.assertEqual(self.quietly("recorded", "daemon", self.path), "997")
        self.assertEqual(self.lines()[-1], {"type": "end", "frames": 2, "dropped": 0})

    def test_it_takes_no_signal_no_low_descriptor_and_leaves_no_child(self):
        self.quietly("recorded", "unnoticed", self.path)

    def test_naming_opens_nothing_in_the_programs_table(self):
        symbolizer, gate = self.folder / "addr2line", self.folder / "gate"
        symbolizer.write_text(f"#!/bin/sh\nread line < {gate}\n")
        symbolizer.chmod(0o755)
        os.mkfifo(gate)
        process = self.start("obey", self.path, options=f"symbolizer={symbolizer}")
        print(file=process.stdin, flush=True)
        with gate.open("w"):
            numbers = sorted(map(int, os.listdir(f"/proc/{process.pid}/fd")))
            gate.unlink()
        self.assertEqual([number for number in numbers if number < 100], [0, 1, 2])
        self.finish(process)

    def test_a_process_ends_with_its_last_thread(self):
        self.quietly("recorded", "pthread_exit", options=f"record={self.path}")
        self.assertEqual(self.lines()[-1]["type"], "end")

    def test_no_number_of_recorders_keeps_a_process_alive_or_ends_before_it(self):
        for program, options in (("recorded", ""), ("recorded_process", "report_signal=USR1:check_at_exit=0")):
            for how in ("at_once", "relay", "no_descriptors", "io_uring"):
                with self.subTest(program=program, how=how):
                    result = run(program, "main_ends", self.path, how, options=options, timeout=30)
                    if result.returncode == 77:
                        self.skipTest("io_uring is not available")
                    self.assertEqual((result.returncode, result.stderr), (0, ""))
                    recordings = [parse(Path(f"{self.path}{number}").read_bytes()) for number in (1, 2, 3)]
                    self.assertEqual([lines[-1]["type"] for lines in recordings], ["end"] * 3)
                    self.assertEqual(len(only("frame", recordings[2])), int(how == "relay"))

    def test_unloading_a_plugin_ends_its_recording(self):
        process = self.start(BIN / "librecorded_plugin.so", program="recorded_host",
                             options=f"record={self.path}:record_interval=5:check_at_exit=0")
        until(lambda: self.path.exists() and b'"bytes":4000' in self.path.read_bytes())
        self.assertEqual(self.finish(process), "tracking is off\nunloaded\n")
        self.assertEqual(self.lines()[-1]["type"], "end")
