"""What the public headers need from the compiler and from Boost."""

import itertools
import re
from pathlib import Path

from workshop import APP, CXX, INCLUDE, Workshop

ROOT = INCLUDE / "tenure"
FRAMEWORKS = {"doctest.hpp", "gtest.hpp", "catch2.hpp"}
PUBLIC = sorted(path.relative_to(ROOT).as_posix() for path in [*ROOT.glob("*.h*"), *ROOT.glob("kinds/*.hpp")]
                if path.name not in FRAMEWORKS)
WARNINGS = ["-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-Wold-style-cast", "-Wsign-conversion", "-Werror"]
WRAPPERS = ["guard.hpp", "handle.hpp", "owner.hpp", "reference.hpp", "counted.hpp", "keep.hpp", "kinds/file.hpp"]
LINKED = "-DTENURE_DETAIL_RUNTIME_LINKED"


class Headers(Workshop):
    def compile(self, headers, *flags, compiler=CXX):
        return self.call(compiler, "-std=c++17", f"-I{INCLUDE}", *flags, "-xc++", "-",
                         input="".join(f"#include <tenure/{header}>\n" for header in headers))

    def test_each_compiles_alone(self):
        # The test frameworks' headers come first in the programs of tests/frameworks.
        for header in PUBLIC:
            with self.subTest(header=header):
                self.compile([header], "-fsyntax-only", *WARNINGS, "-DTENURE_TRACK=1", "-DTENURE_SEPARATE_COMPILATION")

    def test_all_compile_without_exceptions_and_rtti(self):
        for compiler, track in itertools.product(("g++", "clang++"), (0, 1)):
            with self.subTest(compiler=compiler, track=track):
                self.compile(PUBLIC, "-fsyntax-only", *WARNINGS, "-fno-exceptions", "-fno-rtti",
                             f"-DTENURE_TRACK={track}", compiler=compiler)

    def test_tracking_brings_in_no_header_of_the_system(self):
        def system_headers(headers, *flags):
            return {name for name in self.compile(headers, "-M", *flags).split() if name.startswith("/usr/")}

        for headers in (WRAPPERS, ["tenure.hpp"]):
            tracked = system_headers(headers, LINKED)
            self.assertIn("cstdio", {Path(name).name for name in tracked})
            untracked = system_headers(headers, "-DNDEBUG")
            self.assertEqual(tracked - untracked, set())
            self.assertEqual({Path(name).name for name in untracked} & {"unistd.h", "elf.h", "fcntl.h"}, set())

    def test_where_nothing_can_be_tracked_it_is_off_with_a_message(self):
        other_compiler = "-DTENURE_DETAIL_NO_EXTENSIONS"
        for flag in (other_compiler, "-U__linux__"):
            with self.subTest(flag=flag):
                said = self.call(CXX, "-std=c++17", "-g", f"-I{INCLUDE}", *WARNINGS, flag, APP, "-o", "app",
                                 "-include", "tenure/tenure.hpp", "-include", "tenure/process.hpp")
                self.assertIn("so tracking is off", said)
                self.assert_untracked(self.folder / "app")
        self.assertEqual(self.compile(WRAPPERS, "-fsyntax-only", other_compiler, "-DTENURE_TRACK=0"), "")

    def test_every_symbol_has_the_version_in_its_name(self):
        self.compile(PUBLIC, "-c", "-o", "all.o", "-DTENURE_SEPARATE_COMPILATION")
        symbols = self.call("nm", "all.o")
        self.assertIn("6tenure9tenure_v2", symbols)
        self.assertEqual(re.findall(r"\S*N[KV]?6tenure(?!9tenure_v2)\S*", symbols), [])

    def test_tracking_off_includes_no_boost_header(self):
        headers = [header for header in PUBLIC if header != "boost.hpp"]
        self.assertNotIn("/boost/", self.compile(headers, "-M", "-DTENURE_TRACK=0"))
        self.assertIn("/boost/", self.compile(headers, "-M", "-DTENURE_TRACK=1"))

    def test_tracking_follows_ndebug_and_optimisation(self):
        for flags, expected in [([], 1), (["-DNDEBUG"], 0), (["-O2"], 0), (["-O2", "-DTENURE_TRACK=1"], 1)]:
            with self.subTest(flags=flags):
                self.assertIn(f"#define TENURE_TRACK {expected}\n",
                              self.compile(["detail/base/config.hpp"], "-E", "-dM", *flags))

    def test_a_leak_is_caught_without_boost(self):
        listing = self.call(CXX, "-xc++", "-E", "-v", "-", input="")
        flags = ["-nostdinc"]
        for number, name in enumerate(re.search(r"<\.\.\.>.*?\n(.*?)\nEnd of search", listing, re.DOTALL)[1].split()):
            mirror = self.folder / f"system{number}"
            mirror.mkdir()
            for entry in Path(name).iterdir():
                if entry.name != "boost":
                    (mirror / entry.name).symlink_to(entry)
            flags += ["-isystem", mirror]
        self.call(CXX, "-std=c++17", "-g", f"-I{INCLUDE}", *flags, *WARNINGS, "-MD", "-MF", "app.d", APP, "-o", "app")
        self.assertNotIn("/boost/", (self.folder / "app.d").read_text())
        self.assert_catches_leak(self.folder / "app")
