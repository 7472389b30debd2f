"""Times Debian's own programs, and some costly habits, with each checker preloaded and no frames named."""

import math
import os
import statistics
import subprocess
import sys

PROGRAMS = {
    "python": [
        "env", "PYTHONMALLOC=malloc", "/usr/bin/python3", "-c",
        "import ast, pathlib\n"
        "for path in sorted(pathlib.Path(ast.__file__).parent.glob('[a-h]*.py')):\n"
        "    ast.dump(ast.parse(path.read_bytes()))",
    ],
    "clang": ["clang++", "-std=c++17", "-fsyntax-only", "-xc++", "/usr/include/nlohmann/json.hpp"],
    "gdb": ["gdb", "-nx", "-batch", "-readnow", "-ex", "info types pthread", "{libasan}"],
    "clang-format": ["clang-format", "{headers}/bits/stl_algo.h", "{headers}/bits/random.tcc"],
    "jq": ["jq", "-n",
           '[range(150000) | {a: ., b: tostring}] | group_by(.a % 100) | map(map(.b) | join(",")) | length'],
    "cmake": ["cmake", "--help-full"],
}
HABITS = {"fibres": 20000, "buffers": 2000, "scratch": 20000, "paths": 65536}
Usage = tuple[float, int]


def ask_compiler(question: str) -> str:
    return subprocess.run(["g++", question], capture_output=True, text=True, check=True).stdout.strip()


def usage(command: list[str], library: str) -> Usage:
    """The processor time and the peak resident memory of one run."""
    settings = ["LSAN_OPTIONS=symbolize=0:exitcode=0", "TENURE_OPTIONS=symbolizer=none:exitcode=0"]
    own_settings = command[1:2] if command[0] == "env" else []
    whole = ["env", f"LD_PRELOAD={library}", *settings, *own_settings, *command[2 * len(own_settings):]]
    child = subprocess.Popen(whole, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, used = os.wait4(child.pid, 0)
    if status != 0:
        sys.exit(f"failed: {' '.join(whole)}")
    return used.ru_utime + used.ru_stime, used.ru_maxrss


def table(commands: dict[str, list[str]], preload: str, rounds: int) -> None:
    plain, lsan, tenure = libraries = ["", ask_compiler("-print-file-name=liblsan.so"), preload]
    runs = {name: [{each: usage(command, each) for each in libraries} for _ in range(rounds)]
            for name, command in commands.items()}
    print(f"| | {' | '.join(commands)} | Mean |\n|{'---|' * (len(commands) + 2)}")
    for title, base, field in [("time over LeakSanitizer", lsan, 0), ("time over the plain program", plain, 0),
                               ("memory over LeakSanitizer", lsan, 1), ("memory over the plain program", plain, 1)]:
        row = [statistics.median(run[tenure][field] / run[base][field] for run in each) for each in runs.values()]
        row.append(math.prod(row) ** (1 / len(row)))
        print(f"| {title} | {' | '.join(f'{value:.2f}' for value in row)} |")
    print(flush=True)


def print_tables(preload: str, habits: str, rounds: int) -> None:
    libasan, headers = ask_compiler("-print-file-name=libasan.so"), f"/usr/include/c++/{ask_compiler('-dumpversion')}"
    table({name: [word.replace("{libasan}", libasan).replace("{headers}", headers) for word in command]
           for name, command in PROGRAMS.items()}, preload, rounds)
    table({name: [habits, name, str(count)] for name, count in HABITS.items()}, preload, min(rounds, 5))
    few, many = (usage([habits, "paths", str(count)], preload) for count in (26000, 260000))
    print(f"Ten times the leaking stacks: {many[0] / few[0]:.1f} times the time, {many[1] / few[1]:.1f} the memory\n")
