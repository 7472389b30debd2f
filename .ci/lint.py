"""Runs the formatter and the linters over the repository, or over the given files."""

import argparse
import json
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

Command = list[str]


def tracked_files() -> list[str]:
    listing = subprocess.check_output(["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"])
    return [name for name in listing.decode().split("\0") if Path(name).is_file()]


def flags_by_source(build: Path) -> dict[Path, Command]:
    """One set of flags for each source file, however many programs it is built into. Tracking on wins."""
    chosen: dict[Path, Command] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        flags = []
        for previous, word in zip(words, words[1:]):
            if re.match(r"-(D|U|I|isystem|std=|W|f(no-)?(exceptions|rtti))", word) or previous == "-isystem":
                flags.append(word)
        source = Path(entry["file"])
        if source not in chosen or "-DTENURE_TRACK=0" in chosen[source]:
            chosen[source] = flags
    return chosen


def tidy_commands(files: list[str], build: Path) -> list[Command]:
    """The runtime is linted once, in src/runtime.cpp and src/process.cpp; the others see only its declarations."""
    known = flags_by_source(build)
    sources = {name for name in files if name.endswith((".cpp", ".c"))}
    if any(name.startswith("include/") for name in files):
        sources.update(["src/runtime.cpp", "src/process.cpp"])
    for unit in (path for path in known if path.parent.name == "Unity"):
        parts = {Path(part).resolve() for part in re.findall(r'#include "(.*)"', unit.read_text())}
        if joined := {name for name in sources if Path(name).resolve() in parts}:
            sources = sources - joined | {str(unit)}
    commands = []
    for name in sorted(sources, key=lambda name: ("/Unity/" not in name, -Path(name).stat().st_size)):
        standard = "-std=c11" if name.endswith(".c") else "-std=c++17"
        flags = known.get(Path(name).resolve(), [standard, "-Iinclude", "-Wall", "-Wextra"])
        commands.append(["clang-tidy", "--quiet", "--config-file=.clang-tidy", name, "--", *flags,
                         "-Wno-unknown-warning-option", "-DTENURE_SEPARATE_COMPILATION"])
    return commands


def all_commands(files: list[str], build: Path) -> list[Command]:
    python = [name for name in files if name.endswith(".py")]
    shell = [name for name in files if re.match(rb"#!.*\b(ba)?sh\b|# shellcheck", Path(name).read_bytes()[:40])]
    batches = [
        (["clang-format", "--dry-run", "--Werror"], [name for name in files if re.search(r"\.([chi]pp|[ch])$", name)]),
        (["shellcheck", "--external-sources"], shell),
        (["flake8"], python),
        (["mypy", f"--cache-dir={build}/mypy", "--check-untyped-defs", "--no-error-summary"],
         [name for name in python if not name.startswith("tests/") and not Path(name).name.startswith("test_")]),
    ]
    return [tool + names for tool, names in batches if names] + tidy_commands(files, build)


def passes(command: Command) -> bool:
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if result.returncode != 0:
        print(f"{shlex.join(command[:3])} ... failed:\n{result.stdout}", flush=True)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="a folder with compile_commands.json")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("files", nargs="*", help="relative to the top of the repository")
    arguments = parser.parse_args()
    for name in arguments.files:
        if not Path(name).is_file():
            parser.error(f"{name} is not a file")
    with ThreadPoolExecutor(arguments.jobs) as pool:
        results = list(pool.map(passes, all_commands(arguments.files or tracked_files(), arguments.build)))
    print(f"lint: {sum(results)} of {len(results)} runs are clean")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
