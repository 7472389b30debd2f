"""Includes point down the layers and never up."""

import re
import unittest

from programs import SOURCE

ROOT = SOURCE / "include/tenure"

# Lowest first. The other headers at the top are public.
LAYERS = [
    ["detail/os/"],
    ["detail/stack/"],
    ["detail/registry/"],
    ["detail/intercept/"],
    ["detail/analysis/"],
    ["detail/output/"],
    ["detail/wrap/", "detail/check/", "kinds/"],
    ["detail/frameworks/", "doctest.hpp", "gtest.hpp", "catch2.hpp"],
]
PUBLIC = 6


def layer(header):
    for height, prefixes in enumerate(LAYERS):
        if header.startswith(tuple(prefixes)):
            return height
    if "/" in header:
        raise AssertionError(f"{header} is in no layer")
    return PUBLIC


def upward(header, text):
    return [name for name in re.findall(r"#\s*include <tenure/(.*?)>", text) if layer(name) > layer(header)]


class Layers(unittest.TestCase):
    headers = {path.relative_to(ROOT).as_posix(): path.read_text() for path in ROOT.rglob("*.[hi]pp")}

    def test_an_upward_include_is_noticed(self):
        text = "#include <tenure/detail/base/config.hpp>\n#include <tenure/report.hpp>\n"
        self.assertEqual(upward("detail/symbols/frame.hpp", text), ["report.hpp"])
        self.assertEqual(upward("gtest.hpp", text), [])

    def test_no_include_points_up(self):
        self.assertIn("tenure.hpp", self.headers)
        found = {header: upward(header, text) for header, text in self.headers.items()}
        self.assertEqual({header: names for header, names in found.items() if names}, {})

    def test_no_include_is_relative(self):
        self.assertEqual([header for header, text in self.headers.items() if re.search(r'#\s*include "', text)], [])

    def test_platform_conditions_stay_in_their_folders(self):
        platform = re.compile(r"#\s*(?:el)?if.*\b(_WIN32|__linux__|__ELF__|__GLIBC__|__x86_64__|__aarch64__)\b")
        allowed = ("detail/os/", "detail/stack/", "detail/intercept/", "process.hpp")
        self.assertEqual([header for header, text in self.headers.items()
                          if platform.search(text) and not header.startswith(allowed)], [])
