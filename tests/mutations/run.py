"""Breaks a copy of the library in one way at a time, and fails unless a test notices. Arguments: BUILD [NUMBER...]"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
AREAS = "tests/check;tests/registry;tests/stack;tests/process"

# What is broken, the file under include/tenure/detail, its text, the replacement, and the test that must then fail.
MUTATIONS = [
    (
        "new blocks keep old pointers",
        "process/heap_shortcuts.hpp",
        "std::memset(block, 0, size);",
        "",
        "process_test",
    ),
    (
        "a failed realloc forgets the block",
        "process/heap_events.hpp",
        "if (old) store_release(*old.slot, old.word);",
        "",
        "process_test",
    ),
    ("tagged pointers keep nothing", "process/marker.hpp", "return word << 16 >> 16;", "return word;", "process_test"),
    (
        "glibc's list of streams is a root",
        "process/weak_pointers.hpp",
        "if (runtime.libc.contains(source)) return true;",
        "",
        "process_test",
    ),
    (
        "glibc's chunk headers are roots",
        "process/weak_pointers.hpp",
        "&& word % 16 == 0",
        "&& word == 0",
        "process_test",
    ),
    (
        "marks of old scans are never cleared",
        "process/marker.hpp",
        "if (home.used[page] != 0)",
        "if (home.used[page] == 2)",
        "process_test",
    ),
    (
        "a suspect is not confirmed",
        "process/scan.hpp",
        "unseen) && views.empty()",
        "unseen)",
        "process_test",
    ),
    (
        "the dead stack is a root",
        "check/thread_views.hpp",
        "return whole.contains(sp) ?",
        "return red_zone == 0 ?",
        "process_test",
    ),
    (
        "the caller's registers are no roots",
        "process/roots.hpp",
        "marks.add_word(word, stack.begin);",
        "static_cast<void>(word);",
        "process_test",
    ),
    ("a large block has no interior", "registry/heap_table.hpp", "distance != 0 ?", "distance == 1 ?", "process_test"),
    (
        "a hole in a mapping drops its tail",
        "process/mapping_hooks.hpp",
        "if (gone.end < whole.range.end) add(",
        "if (gone.end == 0) add(",
        "process_test",
    ),
    (
        "a child of vfork changes its parent's records",
        "process/activation.hpp",
        "own->home->process == process_id()",
        "true",
        "process_test",
    ),
    (
        "a freed owner's pointers are not saved",
        "process/heap_events.hpp",
        "each.remains->count < count",
        "count == 0",
        "process_test",
    ),
    (
        "a thread's cohort is reused while it has records",
        "registry/cohort_table.hpp",
        "group.live(record_tally) |",
        "",
        "check_test",
    ),
    (
        "a refused close makes the resource young",
        "registry/wrapped.hpp",
        "make(event.ticket.epoch,",
        "make(inside_.thread().epoch,",
        "model_test",
    ),
    (
        "one thread's check sees all threads",
        "registry/cohort_table.hpp",
        "(thread == 0 || thread == by)",
        "(thread == 0 || by != 0)",
        "check_test",
    ),
    (
        "a cycle's members are not found",
        "check/fold.hpp",
        "return folded[from].in_cycle = true;",
        "return false;",
        "check_test",
    ),
    (
        "a remembered stack ignores frame pointers",
        "stack/trail.hpp",
        "met->fp_at = met->needs_fp ||",
        "met->fp_at =",
        "unwinder_test_unoptimised",
    ),
    (
        "the step is read at the return address",
        "stack/call_sites.hpp",
        "module.unwind_index, pc - 1)",
        "module.unwind_index, pc)",
        "unwinder_test_unoptimised",
    ),
    (
        "a reloaded library keeps the old one's steps",
        "process/heap_events.hpp",
        "if (TENURE_DETAIL_UNLIKELY(runtime.loader_code.contains(from.pc)) &&",
        "if (own.store->round() == call_sites::forever &&",
        "process_lifecycle",
    ),
]
PROGRAMS = {"process_lifecycle": "process_scenarios", "process_test": "process_cases"}


def quietly(*command):
    return subprocess.run([*map(str, command)], capture_output=True, text=True)


def passes(build, test):
    built = quietly("ninja", "-C", build, PROGRAMS.get(test, test))
    if built.returncode != 0:
        sys.exit(built.stdout)
    return quietly("ctest", "--test-dir", build, "--timeout", "120", "-R", f"^{test}$").returncode == 0


def main():
    root = Path(sys.argv[1]).resolve()
    chosen = [MUTATIONS[int(number) - 1] for number in sys.argv[2:]] or MUTATIONS
    tree, build = root / "tree", root / "build"
    for name in quietly("git", "-C", SOURCE, "ls-files").stdout.splitlines():
        (tree / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(SOURCE / name, tree / name)
    subprocess.run(
        ["cmake", "-S", tree, "-B", build, "-G", "Ninja", f"-DTENURE_AREAS={AREAS}", "-DTENURE_WERROR=OFF"],
        check=True,
        stdout=subprocess.DEVNULL,
    )
    subprocess.run(["ninja", "-C", build, "--quiet"], check=True)
    for test in sorted({each[4] for each in chosen}):
        if not passes(build, test):
            sys.exit(f"{test} fails with nothing broken")

    survivors = 0
    for name, file, old, new, test in chosen:
        path = tree / "include/tenure/detail" / file
        original = path.read_text()
        broken, count = re.subn(r"\s*".join(map(re.escape, old.split())), lambda _: new, original)
        if count != 1:
            sys.exit(f"'{old}' is in {file} {count} times: bring this mutation up to date")
        path.write_text(broken)
        survived = passes(build, test)
        path.write_text(original)
        survivors += survived
        print(f"{'UNNOTICED' if survived else 'caught   '} {name} ({test})", flush=True)
    print(f"{len(chosen) - survivors} of {len(chosen)} caught")
    return 1 if survivors else 0


if __name__ == "__main__":
    sys.exit(main())
