"""Small reports and recordings, and a test case with a folder to put them in."""

import json
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

from programs import run

HOSTILE = "</script><b>\x1b]0;owned\x07\x1b[2J\x9b\"'\u202e;x 12"


def call(function, file="/src/app.cpp", line=10, **more):
    return {"function": function, "file": file, "line": line, "module": "/bin/app", "offset": line, **more}


def finding(function, count, size, line=10, **more):
    stack = [{"function": "malloc", "symbol": "malloc"}, call(function, line=line), call("main", line=99),
             call("_start", "", 0, start_up=True)]
    return {"id": "0123456789abcdef", "problem": "leak", "resource": "heap", "state": "lost", "fails": True,
            "name": "block", "size": {"count": count, "bytes": size}, "stack": stack, "lead": 1, **more}


def report(*findings, **more):
    return {"format": "tenure-report", "format_version": 1, "check": "exit", "process": 7, "program": "/bin/app",
            "findings": list(findings), **more}


def frame(number):
    """Cell by cell: full and old, full and young, pinned, free."""
    return {"type": "frame", "number": number, "time_ms": 100 * number, "dropped": 0, "rss": 8 << 20,
            "live": {"count": 1000 + number, "bytes": 256 * 8292, "young": 256 * 4096}, "kinds": [],
            "sites": [{"site": 1, "count": 512, "bytes": 512 * 4096, "young": 256 * 4096},
                      {"site": 2, "count": 256, "bytes": 25600, "young": 0}],
            "fragmentation": {"pages": 768, "bytes": 256 * 8292, "pinned": 256,
                              "sites": [{"site": 2, "pages": 256, "bytes": 25600}]},
            "map": {"cell_bytes": 4096, "ranges": [{"start": "0x7f0000000000", "cells": 1024}],
                    "young": [0] * 256 + [4096] * 256 + [0] * 512,
                    "old": [4096] * 256 + [0] * 256 + [100] * 256 + [0] * 256,
                    "site": [1] * 512 + [2] * 256 + [0] * 256, "pinned": [0] * 512 + [1] * 256 + [0] * 256}}


def recording(frames=3, ended=True, function="keep_survivor"):
    header = {"format": "tenure-recording", "format_version": 1, "type": "header", "process": 7,
              "program": "/bin/app", "page_size": 4096, "interval_ms": 100, "young_ms": 400}
    sites = [{"type": "site", "id": number, "resource": "heap", "name": "block", "lead": 1,
              "stack": [{"symbol": "malloc"}, call(name, line=20 * number), call("main", line=99)]}
             for number, name in [(1, "fill_table"), (2, function)]]
    return [header, *sites, *map(frame, range(frames)), *[{"type": "end", "frames": frames, "dropped": 0}] * ended]


def encode(content):
    lines = content if isinstance(content, list) else [content]
    return "".join(json.dumps(line, separators=(",", ":"), ensure_ascii=False) + "\n" for line in lines).encode()


def until(condition, describe=lambda: "gave up waiting"):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline, describe()
        time.sleep(0.02)
    return result


class Case(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def file(self, name, content, mode=0o644):
        path = self.folder / name
        path.write_bytes(content if isinstance(content, bytes) else encode(content))
        path.chmod(mode)
        return path

    def empty_program(self, compiler, *flags):
        path = self.folder / "empty"
        subprocess.run([compiler, *flags, "-xc", "-", "-o", path], input=b"int main(void) { return 0; }", check=True)
        return path

    def tenure(self, *args, **more):
        """The output of a command that must succeed silently."""
        result = run("tenure", *args, **more)
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        return result.stdout

    def refused(self, pattern, *args, status=2, **more):
        result = run("tenure", *args, **more)
        self.assertEqual((result.returncode, result.stdout), (status, ""), result.stderr)
        self.assertRegex(result.stderr, pattern)
        self.assertNotIn("\x1b", result.stderr)
