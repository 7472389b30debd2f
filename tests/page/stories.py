"""The reports and recordings of stories.cpp. Each story is run once, for all the tests that use it."""

import atexit
import functools
import tempfile
from pathlib import Path
from typing import NamedTuple

from programs import BIN, run

FOLDER = tempfile.TemporaryDirectory()
atexit.register(FOLDER.cleanup)


class Story(NamedTuple):
    report: Path
    recording: Path


@functools.cache
def story(name, interval=20):
    files = Story(Path(FOLDER.name, f"{name}.json"), Path(FOLDER.name, f"{name}.jsonl"))
    run("tenure", "run", "--json", files.report, "--record", files.recording, "--record-interval", interval, "--",
        BIN / "page_stories", name, files.recording)
    return files


@functools.cache
def report_at_exit(name, *flags):
    path = Path(tempfile.mkdtemp(dir=FOLDER.name), "report.json")
    run("tenure", "run", *flags, "--json", path, "--", BIN / "page_stories", name)
    return path


@functools.cache
def printed_report(name):
    path = Path(FOLDER.name, f"{name}.printed")
    path.write_text(run("page_stories", name).stdout)
    return path
