"""When the system refuses something, the program goes on and the report says what it could not do."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from programs import BIN, report, run
from verdicts import PROGRAM, VerdictTest, failures

# The system calls that tenure makes and that can fail.
CALLS = """
    mmap munmap madvise mprotect mincore openat read pread64 getdents64 readlinkat readlink getcwd fcntl close
    process_vm_readv membarrier rt_sigaction rt_sigprocmask rt_tgsigqueueinfo tgkill nanosleep memfd_create ftruncate
    pipe2 clone clone3 vfork wait4 poll ppoll sigaltstack write rename newfstatat prlimit64 getsockopt
""".split()


def in_namespace(setup, *arguments, **more):
    """Runs a scenario in a mount namespace of its own, after the shell command `setup`."""
    as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
    return run(
        "/usr/bin/unshare",
        *as_root,
        "--mount",
        "sh",
        "-c",
        f'{setup} && exec "$@"',
        "sh",
        BIN / PROGRAM,
        *arguments,
        **more,
    )


def limited(limit, *arguments):
    return run("/bin/sh", "-c", f'ulimit {limit} && exec "$@"', "sh", BIN / PROGRAM, *arguments)


class Faults(VerdictTest):
    def assert_never_passes_silently(self, result):
        if result.returncode != 23:
            self.assertEqual(result.returncode, 0, result.stderr)
            self.assertIn("incomplete", result.stderr.lower())

    def test_each_system_call_failing(self):
        for call in CALLS:
            with self.subTest(call):
                more = {"options": "stop_timeout=300:symbolizer_timeout=2000", "env": {"REFUSE": call}}
                faulty = run(PROGRAM, "refused_call", **more)
                if call != "write":
                    self.assert_never_passes_silently(faulty)
                self.assertIn(faulty.returncode, (0, 23))
                fixed = run(PROGRAM, "refused_call", "fixed", **more)
                self.assertEqual(fixed.returncode, 0, fixed.stderr)

    def test_the_registry_cannot_be_mapped(self):
        for first in range(1, 8):
            with self.subTest(first), tempfile.NamedTemporaryFile("r") as trace:
                run("/usr/bin/strace", "-o", trace.name, "-e", "trace=mmap", BIN / PROGRAM, "leak", "fixed")
                calls = trace.readlines()
                own = [number for number, line in enumerate(calls, 1) if "MAP_NORESERVE" in line]
                inject = [
                    "/usr/bin/strace",
                    "-o",
                    os.devnull,
                    "-e",
                    "trace=mmap",
                    "-e",
                    f"inject=mmap:error=ENOMEM:when={own[first - 1]}+",
                ]
                self.assert_never_passes_silently(run(*inject, BIN / PROGRAM, "leak"))
                self.assertEqual(run(*inject, BIN / PROGRAM, "leak", "fixed").returncode, 0)

    def test_little_address_space(self):
        self.assertEqual(limited("-v 60000", "leak").returncode, 23)
        fixed = limited("-v 60000", "leak", "fixed")
        self.assertEqual((fixed.returncode, fixed.stderr), (0, ""))

    def test_no_memory_left_at_exit(self):
        self.assert_never_passes_silently(limited("-v 200000", "exhausts_memory"))
        self.assertEqual(limited("-v 200000", "exhausts_memory", "fixed").returncode, 0)

    def test_no_descriptor_left_at_exit(self):
        result = limited("-n 40", "exhausts_descriptors")
        self.assertEqual(result.returncode, 23)
        self.assertIn("Direct leak of 36 descriptors (/dev/null)", result.stderr)  # One is the copy of stderr.
        fixed = limited("-n 40", "exhausts_descriptors", "fixed")
        self.assertEqual((fixed.returncode, fixed.stderr), (0, ""))

    def test_without_proc(self):
        for scenario in ("threads_running_at_exit", "signal_handler"):
            result = in_namespace("mount -t tmpfs none /proc", scenario)
            self.assertEqual(result.returncode, 23, result.stderr)
            self.assertIn(scenario, result.stderr)
            fixed = in_namespace("mount -t tmpfs none /proc", scenario, "fixed")
            self.assertEqual((fixed.returncode, fixed.stderr), (0, ""))

    def test_a_full_disk_leaves_no_old_report_and_falls_back_to_stderr(self):
        with tempfile.TemporaryDirectory() as folder:
            fill = f"mount -t tmpfs -o size=8k none {folder} && echo old >{folder}/r.json"
            fill += f" && ln {folder}/r.json {folder}/old && head -c 4096 /dev/zero >{folder}/fill"
            result = in_namespace(
                f'{fill} && {{ "$@"; echo "status $?"; ls {folder}; exit; }}',
                "leak",
                options=f"json={folder}/r.json:log_path={folder}/log",
            )
        self.assertRegex(result.stdout, r"^status 23\nfill\n(log\.\d+\n)?old\n$")
        self.assertIn("No space left", result.stderr)
        self.assertIn("Direct leak of 42 bytes", result.stderr)

    def test_without_a_symbolizer(self):
        result = run(PROGRAM, "leak", options="symbolizer=/nonexistent/addr2line")
        self.assertEqual(result.returncode, 23)
        self.assertRegex(result.stderr, r"lose_block \(scenario\.hpp:\d+\) called malloc")
        self.assertIn("addr2line", result.stderr)

    def test_a_stripped_program(self):
        with tempfile.TemporaryDirectory() as folder:
            stripped = shutil.copy(BIN / PROGRAM, Path(folder) / "stripped")
            subprocess.run(["strip", stripped], check=True)
            result, found = report(stripped, "leak")
        self.assertEqual(len(failures(found)), 1)
        offset = re.search(r"stripped\+(0x[0-9a-f]+)", result.stderr)[1]
        named = subprocess.run(["addr2line", "-f", "-e", BIN / PROGRAM, offset], capture_output=True, text=True)
        self.assertIn("lose_block", named.stdout)
