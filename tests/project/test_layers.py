"""Includes point down the layers, and no feature stands on another."""

import re
import shutil
import unittest

from workshop import APP, INCLUDE, Workshop

ROOT = INCLUDE / "tenure"

# Lowest first. A public header that is not named here stands on them all.
LAYERS = [
    ["detail/base/"], ["detail/os/"], ["detail/stack/"], ["detail/symbols/"], ["detail/settings/"],
    ["detail/registry/"], ["detail/wrap/", "failure.hpp", "success.hpp"], ["detail/report/", "report.hpp"],
    ["detail/suppress/"], ["detail/check/"],
]
FEATURES = {
    "process": ["process.hpp"], "growth": ["growth.hpp"], "fail_each": ["fail_each.hpp"], "record": ["recorder.hpp"],
    "frameworks": ["doctest.hpp", "gtest.hpp", "catch2.hpp"],
}


def feature_of(header):
    return next((name for name, public in FEATURES.items() if header.startswith((f"detail/{name}/", *public))), None)


def layer(header):
    for height, prefixes in enumerate(LAYERS):
        if header.startswith(tuple(prefixes)):
            return height
    if header.startswith("detail/") and not feature_of(header):
        raise AssertionError(f"{header} is in no layer")
    return len(LAYERS) - (not feature_of(header))


def strays(header, text):
    """What it includes from above or from another feature, other than where that is present."""
    text = re.sub(r"#if [^\n]*__has_include\(<tenure/.*?#endif", "", text, flags=re.DOTALL)
    return [name for name in re.findall(r"#\s*include <tenure/(.*?)>", text)
            if layer(name) > layer(header) or feature_of(name) not in (None, feature_of(header))]


class Layers(unittest.TestCase):
    headers = {path.relative_to(ROOT).as_posix(): path.read_text() for path in ROOT.rglob("*.*")}

    def test_a_stray_include_is_noticed(self):
        text = "#include <tenure/detail/base/config.hpp>\n#include <tenure/report.hpp>\n#include <tenure/growth.hpp>\n"
        self.assertEqual(strays("detail/stack/portable_capture.hpp", text), ["report.hpp", "growth.hpp"])
        self.assertEqual(strays("gtest.hpp", text), ["growth.hpp"])
        self.assertEqual(strays("detail/growth/run.hpp", text), [])

    def test_no_include_strays(self):
        self.assertIn("tenure.hpp", self.headers)
        found = {header: strays(header, text) for header, text in self.headers.items()}
        self.assertEqual({header: names for header, names in found.items() if names}, {})

    def test_no_include_is_relative(self):
        self.assertEqual([header for header, text in self.headers.items() if re.search(r'#\s*include "', text)], [])

    def test_what_users_compile_has_no_bare_extension(self):
        extension = re.compile(r"__attribute__|__builtin|__atomic|__asm|__PRETTY|_Pragma|#\s*pragma (?!once|message)")
        self.assertEqual([header for header, text in self.headers.items() if extension.search(text)
                          and (not header.startswith("detail/") or header.startswith("detail/wrap/"))], [])

    def test_platform_conditions_stay_in_their_folders(self):
        platform = re.compile(r"#\s*(?:el)?if.*\b(_WIN32|__(linux|ELF|GLIBC|APPLE|FreeBSD|x86_64|aarch64)__)\b")
        portable = tuple(f"detail/{name}/" for name in "settings registry wrap report suppress check".split())
        self.assertEqual([header for header, text in self.headers.items() if platform.search(text)
                          and header != "process.hpp" and (header.startswith(portable) or "/" not in header)], [])


class Removal(Workshop):
    def test_the_rest_builds_and_works_without_each_feature(self):
        for feature, public in FEATURES.items():
            with self.subTest(feature=feature):
                root = shutil.copytree(ROOT, self.folder / feature / "tenure")
                shutil.rmtree(root / "detail" / feature)
                for header in public:
                    (root / header).unlink()
                rest = [path.name for path in sorted(root.glob("*.h*")) if path.name not in FEATURES["frameworks"]]
                flags = [flag for header in rest for flag in ("-include", f"tenure/{header}")]
                self.call("clang++", "-std=c++17", "-g1", "-DTENURE_SEPARATE_COMPILATION", f"-I{root.parent}", *flags,
                          APP)  # It takes half the time of g++.
                self.assert_catches_leak(self.folder / "a.out")
