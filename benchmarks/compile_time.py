#!/usr/bin/env python3
"""Prints what tenure costs to compile in a debug build: through CMake, through Meson, and header-only."""

import argparse
import json
import os
import resource
import subprocess
import tempfile
from pathlib import Path
from statistics import median

SOURCE = Path(__file__).resolve().parent.parent
LIBRARY = "struct box { int size; }; void box_init(box*); void box_exit(box*); box* box_new(); void undo(box*);\n"
PROJECT = {
    "wrapped.cpp": "#include <tenure/guard.hpp>\n#include <tenure/handle.hpp>\n" + LIBRARY + """
        void use() {
          const tenure::handle<box*, box_exit> held{box_new()};
          TENURE_DEFER { undo(held.get()); };
        }""",
    "standard.cpp": "#include <memory>\n" + LIBRARY + """
        void use() {
          const std::unique_ptr<box, void (*)(box*)> held{box_new(), box_exit};
          const std::unique_ptr<box, void (*)(box*)> guard{held.get(), undo};
        }""",
    "CMakeLists.txt": """cmake_minimum_required(VERSION 3.21)
        project(timed CXX)
        add_subdirectory(subprojects/tenure)
        add_executable(timed wrapped.cpp standard.cpp)
        target_link_libraries(timed PRIVATE tenure::tenure tenure::process)""",
    "meson.build": """project('timed', 'cpp', default_options: ['cpp_std=c++17'])
        executable('timed', 'wrapped.cpp', 'standard.cpp',
                   dependencies: [dependency('tenure', fallback: 'tenure'), dependency('tenure-process')])""",
}
SYSTEMS = {
    "CMake": ["cmake", "-GNinja", "-DCMAKE_BUILD_TYPE=Debug", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", "-B"],
    "Meson": ["meson", "setup", "--force-fallback-for=tenure"],
}
USES = {
    "owner.hpp": "void use() { tenure::owner<box, box_init, box_exit> held; }",
    "tenure.hpp": "void use() { tenure::owner<box, box_init, box_exit> held; }",
    "process.hpp": "",
}


def seconds(commands: list[str], folder: Path, runs: int) -> list[list[float]]:
    """The processor times of each. They take turns, since a shared machine's speed drifts."""
    times: list[list[float]] = [[] for _ in commands]
    for _ in range(runs):
        for command, taken in zip(commands, times):
            before = resource.getrusage(resource.RUSAGE_CHILDREN)
            subprocess.run(command, shell=True, cwd=folder, check=True)
            after = resource.getrusage(resource.RUSAGE_CHILDREN)
            taken.append(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
    return times


def ratio(times: list[float], others: list[float]) -> float:
    return median(time / other for time, other in zip(times, others))


def through_targets(folder: Path, compiler: str, runs: int) -> None:
    (folder / "subprojects").mkdir()
    (folder / "subprojects/tenure").symlink_to(SOURCE)
    for name, text in PROJECT.items():
        (folder / name).write_text(text + "\n")
    print("| Through | A handle and a guard | `unique_ptr` | Ratio | The runtime, once | `process`, once |")
    print("|---" * 6 + "|")
    for system, setup in SYSTEMS.items():
        subprocess.run([*setup, system], cwd=folder, env={**os.environ, "CXX": compiler}, check=True,
                       stdout=subprocess.DEVNULL)
        commands = {}
        for entry in json.loads((folder / system / "compile_commands.json").read_text()):
            words = entry["command"].split()
            (folder / system / words[words.index("-o") + 1]).parent.mkdir(parents=True, exist_ok=True)
            commands[Path(entry["file"]).stem] = entry["command"]
        wrapped, standard, runtime, process = seconds(
            [commands[name] for name in ("wrapped", "standard", "runtime", "process")], folder / system, runs)
        print(f"| {system} | {median(wrapped):.2f} s | {median(standard):.2f} s | {ratio(wrapped, standard):.2f} "
              f"| {median(runtime):.1f} s | {median(process):.1f} s |", flush=True)


def header_only(folder: Path, compiler: str, runs: int, release: str) -> None:
    archive = subprocess.check_output(["git", "-C", SOURCE, "archive", release, "include"])
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    print(f"\n| Header-only | Tracking off | Tracked | Over {release} |\n" + "|---" * 4 + "|")
    for header, use in USES.items():
        (folder / "use.cpp").write_text(f"#include <tenure/{header}>\n{LIBRARY}{use}\n")
        off, tracked, before = seconds(
            [f"{compiler} -std=c++17 -g -c use.cpp -I{include} -DTENURE_TRACK={track}" for include, track in
             (("subprojects/tenure/include", 0), ("subprojects/tenure/include", 1), ("include", 1))], folder, runs)
        print(f"| `{header}` | {median(off):.2f} s | {median(tracked):.1f} s | {ratio(tracked, before):.2f} |",
              flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--compiler", default=os.environ.get("CXX", "g++"))
    parser.add_argument("--runs", type=int, default=9, help="compilations for each figure (default 9)")
    parser.add_argument("--against", default="81582d4", help="the commit to compare the headers with (release 0.1)")
    arguments = parser.parse_args()
    if arguments.runs < 1:
        parser.error("--runs must be at least 1")
    with tempfile.TemporaryDirectory() as name:
        through_targets(Path(name), arguments.compiler, arguments.runs)
        header_only(Path(name), arguments.compiler, arguments.runs, arguments.against)


if __name__ == "__main__":
    main()
