"""The entries that Valgrind generates must hide, as they are, the leaks that they were made for and no others."""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

from programs import BIN, SOURCE, report, run

PLUGIN = BIN / "libsuppress_in_dlopen.so"
CODE = (SOURCE / "tests/suppress/leaks_places.cpp").read_text()
PLACES = {"library", "dlopen", *re.findall(r"^PLACE\(\s*(\w+),", CODE, re.M)}
# An older Valgrind, such as 3.19, has no entries for these. The variable VALGRIND selects another.
DESCRIPTORS = {"open", "openat", "socket", "eventfd", "dup", "fcntl", "pipe", "mkstemp"}


def place_in(text):
    found = re.search(r"\bin_(\w+)", text)
    return found and found[1]


def generated(program, *flags):
    """For each place, its entries."""
    text = subprocess.run([os.environ.get("VALGRIND", "valgrind"), "-q", "--leak-check=full", "--show-leak-kinds=all",
                           "--track-fds=yes", "--gen-suppressions=all", *flags, BIN / f"{program}_plain", PLUGIN],
                          stdin=subprocess.DEVNULL, capture_output=True, text=True, check=True).stderr
    entries = {}
    for entry in re.findall(r"^\{$.*?^\}$", text, re.M | re.S):
        if place := place_in(entry):
            entries[place] = entries.get(place, "") + entry.replace("<insert_a_suppression_name_here>", place) + "\n"
    return entries


class Generated(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def without_debug_symbols(self, program):
        """The command that runs a program on copies of the loader and libc which lead to no debug file."""
        paths = re.findall(r"/\S*/(?:libc\.so|ld-linux)\S*", run("/usr/bin/ldd", BIN / program).stdout)
        for path in map(Path, paths):
            content = path.read_bytes()
            for section in (b".note.gnu.build-id\0", b".gnu_debuglink\0"):
                content = content.replace(section, section.upper())
            (self.folder / path.name).write_bytes(content)
        loader = next(self.folder.glob("ld-linux*"))
        loader.chmod(0o755)
        return [loader, "--library-path", self.folder, BIN / program]

    def places_left(self, command, rules):
        path = self.folder / "rules"
        # The copies stand for the system's own.
        if len(command) > 1:
            rules = re.sub(r"obj:/\S*/(libc\.so|ld-linux)", rf"obj:{self.folder}/\1", rules)
        path.write_text(rules)
        _, found = report(*command, PLUGIN, options=f"suppressions={path}")
        self.assertEqual(found["errors"], [])
        return {place_in(" ".join(call["symbol"] for call in each["stack"]))
                for each in found["findings"] if each["fails"]}

    def check(self, program, *flags):
        entries = generated(program, *flags)
        self.assertLessEqual(PLACES - DESCRIPTORS, set(entries))
        names = sorted(entries)
        # Every place is hidden in some run and left in another, apart from each other place.
        halves = [{name for at, name in enumerate(names) if (at >> bit & 1) == side}
                  for bit in range(len(names).bit_length()) for side in (0, 1)]
        for command in ([program], self.without_debug_symbols(program)):
            for half in halves:
                rules = "".join(entries[name] for name in half)
                self.assertEqual(self.places_left(command, rules), PLACES - half, command)

    def test_unoptimised(self):
        self.check("suppress_places_O0", "--num-callers=24")

    def test_optimised_and_cut_short(self):
        self.check("suppress_places_O2", "--num-callers=8")

    def test_the_corrected_program_is_silent(self):
        for program in ("suppress_places_O0", "suppress_places_O2"):
            result = run(program, PLUGIN, env={"FIXED": "1"})
            self.assertEqual((result.returncode, result.stderr), (0, ""))

    def test_an_entry_for_all_threads_or_initialisers_hides_only_those(self):
        program = "suppress_places_O2"
        threads = {"thread", "std_thread", "key_destructor", "thread_local"}
        for command in ([program], self.without_debug_symbols(program)):
            for lines, hidden in [("...|fun:start_thread|fun:clone", threads), ("...|fun:clone3", threads),
                                  ("...|fun:_dl_init", {"library", "dlopen"}),
                                  ("...|fun:call_init.part.0", {"library", "dlopen", "initialiser", "constructor"}),
                                  ("fun:malloc|fun:__absent", set()), ("fun:malloc|fun:absent|obj:*", set()),
                                  ("...|fun:__absent", set()), ("...|fun:*|fun:__absent", set()),
                                  ("...|fun:main|fun:__absent", set())]:
                with self.subTest(lines=lines, command=command):
                    rules = "{\nname\nMemcheck:Leak\n" + lines.replace("|", "\n") + "\n}\n"
                    self.assertEqual(PLACES - self.places_left(command, rules), hidden)
