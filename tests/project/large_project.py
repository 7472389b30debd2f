"""What must hold for the project in large/, whichever build system made it."""

import shutil
from pathlib import Path

from programs import SOURCE, run


class LargeProject:
    """For a Workshop whose `build` has been built."""

    @classmethod
    def copy_project(cls):
        project = shutil.copytree(SOURCE / "tests/project/large", cls.folder / "large")
        # In another namespace, so that an adapter which took the system's copy would not link.
        system = Path("/usr/include/doctest/doctest.h").read_text()
        (project / "tests/doctest.h").write_text("#define doctest vendored_doctest\n" + system)
        return project

    def assert_checked(self, program, *arguments, status=23, leak="1 FILE"):
        fixed, faulty = run(program, *arguments), run(program, *arguments, "leak")
        self.assertEqual((fixed.returncode, fixed.stderr), (0, ""))
        self.assertEqual(faulty.returncode, status, faulty.stderr)
        self.assertRegex(faulty.stderr, rf"Direct leak of {leak}(.*\n)+.* work \w+\.c(pp)?:\d+")
        return faulty

    def test_programs_and_shared_libraries(self):
        for name in ("plain", "in_c", "with_shared"):
            with self.subTest(program=name):
                self.assertEqual(self.assert_checked(self.build / name).stdout, "1\n")

    def test_a_plugin_is_checked_and_can_be_unloaded(self):
        self.assert_checked(self.build / "host", self.build / "libplugin.so")

    def test_a_plugin_finds_the_lsan_functions(self):
        self.assert_checked(self.build / "host", self.build / "libannotated_plugin.so", leak="4 bytes")

    def test_linking_an_adapter_checks_each_test(self):
        for name, choose in (("doctest", "-tc="), ("catch2", ""), ("gtest", "--gtest_filter=*.")):
            with self.subTest(framework=name):
                fixed, faulty = (run(self.build / f"tests/with_{name}", choose + case) for case in ("tidy", "leaks"))
                self.assertEqual((fixed.returncode, fixed.stderr), (0, ""), fixed.stdout)
                advice = f"to see where it was lost, run: tenure run --explain -- {faulty.args[0]} leaks\n"
                self.assertEqual((faulty.returncode, faulty.stderr), (1, advice * (name == "catch2")), faulty.stdout)
                self.assertEqual(faulty.stdout.count("Direct leak of 4 bytes"), 1, faulty.stdout)

    def test_frames_are_named_with_no_symbolizer(self):
        result = run(self.build / "plain", "leak", env={"PATH": "/no/such"})
        self.assertIn("acquired in work (work.cpp:5)", result.stderr)
        self.assertNotRegex(result.stderr, "note: (?!nothing repeats)")

    def assert_nothing_is_tracked(self, build):
        self.assertEqual(list(build.rglob("*runtime.cpp.o")), [])
        for program in ("plain", "in_c", "host", "tests/with_gtest"):
            self.assertNotRegex(self.call("nm", "-C", build / program), "detail::registry|backtrace_|tenure_track")
        result = run(build / "tests/with_gtest")
        self.assertEqual(result.returncode, 0)
        self.assertIn("leaks were not checked", result.stderr)
