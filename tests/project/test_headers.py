"""What the public headers need from the compiler and from Boost."""

import re
from pathlib import Path

from workshop import APP, CXX, INCLUDE, Workshop

ROOT = INCLUDE / "tenure"
FRAMEWORKS = {"doctest.hpp", "gtest.hpp", "catch2.hpp"}
PUBLIC = sorted(path.relative_to(ROOT).as_posix() for path in [*ROOT.glob("*.hpp"), *ROOT.glob("kinds/*.hpp")]
                if path.name not in FRAMEWORKS)
WARNINGS = ["-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-Werror"]


class Headers(Workshop):
    def compile(self, headers, *flags):
        return self.call(CXX, "-std=c++17", f"-I{INCLUDE}", *flags, "-xc++", "-",
                         input="".join(f"#include <tenure/{header}>\n" for header in headers))

    def test_each_compiles_alone(self):
        # The test frameworks' headers come first in the programs of tests/frameworks.
        for header in PUBLIC:
            with self.subTest(header=header):
                self.compile([header], "-fsyntax-only", *WARNINGS, "-DTENURE_TRACK=1", "-DTENURE_SEPARATE_COMPILATION")

    def test_all_compile_without_exceptions_and_rtti(self):
        for track in (0, 1):
            with self.subTest(track=track):
                self.compile(PUBLIC, "-fsyntax-only", *WARNINGS, "-fno-exceptions", "-fno-rtti",
                             f"-DTENURE_TRACK={track}")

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
