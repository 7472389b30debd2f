"""Prints the tables of docs/performance.md. Each ratio is taken within a round, and its median is shown."""

import argparse
import math
import os
import platform
import re
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import Callable, Optional

import programs

SOURCE = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("TENURE_BUILD", SOURCE / "build")) / "bench"
WORKLOADS = ["churn", "churn2", "json", "sqlite", "xml", "live"]
Measure = Callable[[], float]


def build() -> None:
    subprocess.run(
        ["cmake", "-S", SOURCE, "-B", BUILD, "-G", "Ninja", "-DTENURE_AREAS=benchmarks;tools"],
        check=True,
        stdout=subprocess.DEVNULL,
    )
    subprocess.run(["ninja", "-C", BUILD, "--quiet", "tenure_benchmarks", "tenure_command"], check=True)


def program(name: str) -> str:
    return str(BUILD / "bin" / name)


def timed(*command: str, env: Optional[dict[str, str]] = None, status: int = 0) -> tuple[float, float]:
    """The seconds and the peak resident memory of one run; not numbers if it failed, or took over 30 seconds."""
    start = time.perf_counter()
    quiet = subprocess.DEVNULL
    child = subprocess.Popen(
        command, stdout=quiet, stderr=quiet, env={**os.environ, **(env or {})}, start_new_session=True
    )
    watchdog = threading.Timer(30, os.killpg, (child.pid, signal.SIGKILL))
    watchdog.start()
    _, ended, usage = os.wait4(child.pid, 0)
    seconds = time.perf_counter() - start
    watchdog.cancel()
    if os.waitstatus_to_exitcode(ended) != status:
        print(f"{' '.join(command)} ended with {os.waitstatus_to_exitcode(ended)}", file=sys.stderr)
        return math.nan, math.nan
    return seconds, usage.ru_maxrss


def printed(name: str, *arguments: str) -> Measure:
    return lambda: float(subprocess.run([program(name), *arguments], capture_output=True, check=True).stdout)


def overhead(rounds: int, slow_rounds: int, scratch: str) -> None:
    plain, lsan = program("workloads_plain"), program("workloads_leak")
    tools: dict[str, tuple[list[str], dict[str, str], int]] = {
        "plain": ([plain], {}, rounds),
        "tenure": ([program("workloads_tenure")], {}, rounds),
        "tenure, built at -O0": ([program("workloads_tenure_unoptimised")], {}, rounds),
        "LeakSanitizer, default": ([lsan], {}, rounds),
        "LeakSanitizer, complete stacks": ([lsan], {"LSAN_OPTIONS": "fast_unwind_on_malloc=0"}, slow_rounds),
        "AddressSanitizer": ([program("workloads_address")], {}, slow_rounds),
        "heaptrack": (["heaptrack", "-o", f"{scratch}/heaptrack", plain], {}, slow_rounds),
        "Valgrind": (["valgrind", "--leak-check=full", plain], {}, slow_rounds),
    }
    runs: dict[tuple[str, str], list[tuple[float, float]]] = {}
    for workload in WORKLOADS:
        for number in range(rounds):
            for name, (command, env, most) in tools.items():
                if number < most:
                    runs.setdefault((name, workload), []).append(timed(*command, workload, env=env))

    def ratio(name: str, base: str, workload: str, field: int = 0) -> float:
        return statistics.median(a[field] / b[field] for a, b in zip(runs[name, workload], runs[base, workload]))

    print(f"| Time over the plain program | {' | '.join(WORKLOADS)} | Mean | Memory, live |\n|{'---|' * 9}")
    for name, base in [(name, "plain") for name in tools if tools[name][2]] + [("tenure", "LeakSanitizer, default")]:
        row = [ratio(name, base, workload) for workload in WORKLOADS]
        cells = [
            "-" if math.isnan(value) else f"{value:.2f}" if value < 10 else f"{value:.0f}"
            for value in [*row, math.prod(row) ** (1 / len(row)), ratio(name, base, "live", 1)]
        ]
        print(f"| {name if base == 'plain' else f'{name} over {base}'} | {' | '.join(cells)} |")


def costs(rounds: int) -> None:
    million = "1000000"

    def leak(name: str, mode: str = "leak", count: str = million) -> Measure:
        return lambda: timed(program(name), mode, count, status=23)[0]

    def paused(name: str) -> Measure:
        def measure() -> float:
            options = {"TENURE_OPTIONS": "report_signal=USR1:json=pause.json:symbolizer=none",
                       "LSAN_OPTIONS": "symbolize=0"}
            with tempfile.TemporaryDirectory() as folder:
                return float(subprocess.run([program(name), "pause", million], env=options, cwd=folder,
                                            capture_output=True, check=True).stdout)

        return measure

    def unit_test(*before: str) -> Measure:
        return lambda: timed(*before, program("unit_test"), "--gtest_filter=*.Adapter", status=1)[0]

    same, boost = printed("capture", "same"), printed("capture", "boost")
    empty, scan = printed("checks_tenure", "empty", million), printed("checks_tenure", "scan", million)
    lsan_scan = printed("checks_leak", "scan", million)
    rows: list[tuple[str, Measure, str, Measure, str, float]] = [
        ("acquire and release at 20 frames", same, "one Boost.Stacktrace capture", boost, "ns", 1),
        (
            "the same, going round 64 stacks",
            printed("capture", "varied"),
            "one Boost.Stacktrace capture",
            boost,
            "ns",
            1,
        ),
        ("the same, on each of two threads", printed("capture", "two_threads"), "one thread", same, "ns", 1),
        ("an empty `leak_check`, a million older blocks", empty, "LeakSanitizer's check", lsan_scan, "ms", 1e3),
        ("the same", empty, "a thousand older blocks", printed("checks_tenure", "empty", "1000"), "µs", 1e6),
        ("a full scan of a million blocks", scan, "LeakSanitizer's", lsan_scan, "ms", 1e3),
        ("the pause for a report on a signal, with leaks", paused("checks_tenure"), "LeakSanitizer's check",
         paused("checks_leak"), "ms", 1e3),
        ("a full scan of ten million", printed("checks_tenure", "scan", "10000000"), "a million", scan, "ms", 1e3),
        (
            "a million leaks from a thousand sites, whole run",
            leak("checks_tenure"),
            "LeakSanitizer's",
            leak("checks_leak"),
            "ms",
            1e3,
        ),
        (
            "a leak among 5,000 idle threads, whole run",
            leak("checks_tenure", "idle", "5000"),
            "LeakSanitizer's",
            leak("checks_leak", "idle", "5000"),
            "ms",
            1e3,
        ),
        (
            "a failing unit test, under `--explain`",
            unit_test(program("tenure"), "run", "--explain"),
            "its tracked run",
            unit_test(),
            "ms",
            1e3,
        ),
    ]
    print("| Measure | Cost | Compared with | Its cost | Ratio |\n|---|---|---|---|---|")
    for name, measure, base_name, base, unit, scale in rows:
        pairs = [(measure(), base()) for _ in range(rounds)]
        ours, theirs = (statistics.median(pair[index] for pair in pairs) * scale for index in (0, 1))
        ratio = statistics.median(a / b for a, b in pairs)
        shown = f"1/{1 / ratio:.0f}" if ratio < 0.1 else f"{ratio:.2f}"
        print(f"| {name} | {ours:.4g} {unit} | {base_name} | {theirs:.4g} {unit} | {shown} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--slow-rounds", type=int, default=1, help="for the tools that take seconds; 0 leaves them out")
    arguments = parser.parse_args()
    build()
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(f"{processor[1] if processor else platform.machine()}, {os.cpu_count()} cores\n")
    programs.print_tables(program("libtenure-preload.so"), program("habits"), arguments.rounds)
    with tempfile.TemporaryDirectory() as scratch:
        overhead(arguments.rounds, arguments.slow_rounds, scratch)
    print(flush=True)
    costs(min(arguments.rounds, 5))


if __name__ == "__main__":
    main()
