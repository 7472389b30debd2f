"""Meson's dependencies, in a project with shared libraries, plugins and test suites."""

from large_project import LargeProject
from programs import SOURCE
from workshop import Workshop


class Meson(LargeProject, Workshop):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.project = cls.copy_project()
        (cls.project / "subprojects").mkdir()
        (cls.project / "subprojects/tenure").symlink_to(SOURCE)
        cls.build = cls.folder / "debug"
        cls.call("meson", "setup", "--force-fallback-for=tenure", cls.build, cls.project)
        cls.call("ninja", "-C", cls.build, "-j2")

    def test_the_headers_alone_are_a_dependency_too(self):
        self.assert_checked(self.build / "header_only")
        self.assertNotIn("tenure_track", self.call("nm", self.build / "header_only"))

    def test_a_projects_pkg_config_file_promises_no_runtime(self):
        text = (self.build / "meson-private/static_work.pc").read_text()
        self.assertIn("Cflags", text)
        self.assertNotRegex(text, "RUNTIME_LINKED|BACKTRACE_HEADER|src/meson")

    def test_with_tracking_off_nothing_is_compiled_or_linked(self):
        build = self.folder / "off"
        self.call("meson", "setup", "--force-fallback-for=tenure", "-Dtenure:track=disabled", build, self.project)
        self.call("ninja", "-C", build, "-j2", "plain", "in_c", "host", "tests/with_gtest")
        self.assert_nothing_is_tracked(build)
