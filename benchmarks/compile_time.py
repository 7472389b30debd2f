#!/usr/bin/env python3
"""Prints what it costs to compile a use of each wrapper, as a ratio to a file that includes only <memory>."""

import argparse
import os
import resource
import subprocess
from pathlib import Path

INCLUDE = Path(__file__).resolve().parent.parent / "include"
LIBRARY = "struct box { int size; }; void box_init(box*); void box_exit(box*); box* box_new();\n"
USES = {
    "owner.hpp": "void use() { tenure::owner<box, box_init, box_exit> held; }",
    "handle.hpp": "void use() { tenure::handle<box*, box_exit> held{box_new()}; }",
    "guard.hpp": "void use(box* held) { TENURE_DEFER { box_exit(held); }; }",
    "tenure.hpp": "void use() { tenure::owner<box, box_init, box_exit> held; }",
}
MODES = {
    "off": ["-DTENURE_TRACK=0"],
    "separate": ["-DTENURE_TRACK=1", "-DTENURE_SEPARATE_COMPILATION"],
    "header-only": ["-DTENURE_TRACK=1"],
}


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def seconds(compiler: str, code: str, flags: list[str], runs: int) -> float:
    """The least processor time of several debug compilations, which other load disturbs least."""
    command = [compiler, "-std=c++17", "-g", f"-I{INCLUDE}", *flags, "-c", "-o", os.devnull, "-xc++", "-"]
    times = []
    for _ in range(runs):
        before = children_seconds()
        subprocess.run(command, input=code, text=True, check=True)
        times.append(children_seconds() - before)
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--compiler", default=os.environ.get("CXX", "g++"))
    parser.add_argument("--runs", type=int, default=5, help="compilations for each figure (default 5)")
    arguments = parser.parse_args()
    if arguments.runs < 1:
        parser.error("--runs must be at least 1")

    baseline = seconds(arguments.compiler, "#include <memory>\n", [], arguments.runs)
    print(f"{arguments.compiler}: <memory> takes {baseline * 1000:.0f} ms\n")
    print(f"| Header | {' | '.join(MODES)} |\n|{'---|' * (len(MODES) + 1)}")
    for header, use in USES.items():
        code = f"#include <tenure/{header}>\n{LIBRARY}{use}\n"
        ratios = [seconds(arguments.compiler, code, flags, arguments.runs) / baseline for flags in MODES.values()]
        print(f"| `{header}` | {' | '.join(f'{ratio:.2f}' for ratio in ratios)} |", flush=True)


if __name__ == "__main__":
    main()
