"""Prints the line coverage of include/ from the gcov data in a build folder."""

import json
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent / "include"


def lines_run(build: Path) -> dict[str, dict[int, bool]]:
    """For each header, whether each line that has code was run, by any program and any instantiation."""
    headers: dict[str, dict[int, bool]] = defaultdict(dict)
    for notes in build.rglob("*.gcno"):
        # gcov remarks on stderr on an object that never ran, and counts its lines as not run.
        output = subprocess.run(["gcov", "--json-format", "--stdout", notes], check=True, capture_output=True).stdout
        for source in json.loads(output)["files"]:
            path = Path(source["file"]).resolve()
            if path.is_relative_to(ROOT):
                lines = headers[str(path.relative_to(ROOT))]
                for line in source["lines"]:
                    lines[line["line_number"]] = lines.get(line["line_number"], False) or line["count"] > 0
    return {name: lines for name, lines in headers.items() if lines}


def main() -> None:
    headers = lines_run(Path(sys.argv[1]))
    if not headers:
        sys.exit(f"{sys.argv[1]} has no coverage data")
    for name, lines in sorted(headers.items()):
        missed = " ".join(str(number) for number in sorted(lines) if not lines[number])
        print(f"{sum(lines.values()) / len(lines):4.0%} {name}" + (f"  not run: {missed}" if missed else ""))
    every = [was_run for lines in headers.values() for was_run in lines.values()]
    print(f"{sum(every) / len(every):.1%} of {len(every)} lines in include/ were run")


if __name__ == "__main__":
    main()
