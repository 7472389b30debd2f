"""Runs the programs that CMake built."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

BIN = Path(os.environ["TENURE_BIN"])
SOURCE = Path(os.environ["TENURE_SOURCE"])
EMULATOR = os.environ.get("TENURE_EMULATOR", "").split()
PATIENCE = int(os.environ.get("TENURE_PATIENCE", "1"))


def run(name, *args, options="", env=None, timeout=60, **more):
    """Runs BIN/name, or an absolute path, with TENURE_OPTIONS=options. `more` goes to subprocess.run."""
    environment = {key: value for key, value in os.environ.items() if key not in ("TENURE_OPTIONS", "LSAN_OPTIONS")}
    if options:
        environment["TENURE_OPTIONS"] = options
    environment.update(env or {})
    program = BIN / name
    if program.with_suffix(".exe").exists():
        program = program.with_suffix(".exe")
    if "input" not in more:
        more.setdefault("stdin", subprocess.DEVNULL)
    return subprocess.run([*EMULATOR, program, *map(str, args)], env=environment, timeout=timeout * PATIENCE,
                          capture_output=True, encoding="utf-8", errors="replace", **more)


def report(name, *args, options="", **more):
    """As run, and also returns the JSON report that the program wrote."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "report.json"
        result = run(name, *args, options=":".join(filter(None, [options, f"json={path}"])), **more)
        if not path.exists():
            raise AssertionError(f"{name} wrote no report; it exited with {result.returncode}:\n{result.stderr}")
        return result, json.loads(path.read_text(encoding="utf-8"))
