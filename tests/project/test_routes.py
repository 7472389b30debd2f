"""Each way of bringing tenure into another project builds a program that catches a leak."""

import json
import re
import shutil
import tarfile

from programs import SOURCE
from workshop import APP, CONSUMER, CXX, Workshop


class Routes(Workshop):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        # Its tests, examples and tools are traps, so a route that reaches for them fails.
        cls.library = cls.folder / "library"
        for name in ("include", "cmake", "src"):
            shutil.copytree(SOURCE / name, cls.library / name)
        for name in ("CMakeLists.txt", "meson.build", "meson_options.txt", "LICENSE"):
            shutil.copy(SOURCE / name, cls.library)
        for name in ("tests/check", "examples/first", "tools", "benchmarks"):
            (cls.library / name).mkdir(parents=True)
            (cls.library / name / "CMakeLists.txt").write_text(f'message(FATAL_ERROR "a consumer configured {name}")')
        git = ["git", "-C", cls.library, "-c", "user.name=test", "-c", "user.email=test@example.org"]
        cls.call(*git, "init", "--initial-branch=main")
        cls.call(*git, "add", ".")
        cls.call(*git, "commit", "--no-gpg-sign", "--message=Library")

        cls.call("cmake", "-S", cls.library, "-B", "package", "-GNinja", "-DTENURE_BUILD_TESTS=OFF",
                 "-DTENURE_BUILD_TOOLS=OFF")
        cls.call("cmake", "--install", "package", "--prefix", cls.folder / "installed")
        cls.prefix = (cls.folder / "installed").rename(cls.folder / "moved")

    def consumer(self):
        return shutil.copytree(CONSUMER, self.folder / self.id())

    def configure(self, project, *options, **more):
        return self.call("cmake", "-S", project, "-B", project / "build", "-GNinja", "-DCMAKE_BUILD_TYPE=Debug",
                         "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", *options, **more)

    def assert_compiled_once(self, build):
        own, = build.glob("**/app.[dp]*/app.cpp.o")
        self.assertRegex(self.call("nm", "-C", own), r" U tenure::tenure_v\d+::detail::on_acquire")
        self.assertEqual(len(list(build.rglob("*runtime.cpp.o"))), 1)
        self.assertNotRegex(self.call("nm", "-C", build / "never_tracked"), "registry|backtrace")

    def check_cmake_route(self, project, *options):
        build = project / "build"
        self.configure(project, *options)
        self.call("ninja", "-C", build, "-j1", "app", "never_tracked")
        self.assert_catches_leak(build / "app")
        self.assert_untracked(build / "never_tracked")
        self.assert_compiled_once(build)
        self.assertIn("Total Tests: 0", self.call("ctest", "--test-dir", build, "-N"))

    def check_cmake_tracking(self, project):
        for configuration, choice, expected in [("Debug", "", 1), ("Release", "", 0), ("RelWithDebInfo", "", 0),
                                                ("", "", 1), ("Release", "ON", 1), ("Debug", "OFF", 0)]:
            with self.subTest(configuration=configuration, choice=choice):
                self.configure(project, f"-DCMAKE_BUILD_TYPE={configuration}", f"-DTENURE_TRACK={choice}",
                               "-DCMAKE_CXX_FLAGS_DEBUG=-g -Og")
                self.assertEqual(self.tracking_by_target(project / "build"),
                                 {"app": expected, "always_tracked": 1, "never_tracked": 0})
        self.assertIn("write ON or OFF", self.configure(project, "-DTENURE_TRACK=maybe", succeeds=False))

    def test_find_package_in_a_moved_installation(self):
        project = self.consumer()
        self.check_cmake_route(project, "-DROUTE=find_package", f"-DCMAKE_PREFIX_PATH={self.prefix}")
        self.check_cmake_tracking(project)

    def test_add_subdirectory(self):
        project = self.consumer()
        (project / "tenure").symlink_to(self.library)
        self.check_cmake_route(project, "-DROUTE=add_subdirectory")
        self.check_cmake_tracking(project)

    def test_fetch_content_from_a_git_url(self):
        self.check_cmake_route(self.consumer(), "-DROUTE=FetchContent", f"-DTENURE_URL={self.library.as_uri()}")

    def test_meson_subproject_from_a_git_url(self):
        project = self.consumer()
        build = project / "build"
        (project / "subprojects").mkdir()
        (project / "subprojects/tenure.wrap").write_text(
            f"[wrap-git]\nurl = {self.library.as_uri()}\nrevision = main\n\n[provide]\ndependency_names = tenure\n")
        self.call("meson", "setup", "--force-fallback-for=tenure", build, project)
        self.call("ninja", "-C", build, "-j1")
        self.assert_catches_leak(build / "app")
        self.assert_untracked(build / "never_tracked")
        self.assert_compiled_once(build)
        self.assertEqual(json.loads(self.call("meson", "introspect", "--tests", build)), [])
        for options, expected in [(["-Dbuildtype=release"], 0), (["-Dtenure:track=enabled"], 1)]:
            self.call("meson", "setup", "--reconfigure", *options, build, project)
            self.assertEqual(self.tracking_by_target(build), {"app": expected, "never_tracked": 0})

    def test_plain_include_path(self):
        self.call(CXX, "-std=c++17", "-g", "-I", self.library / "include", APP)
        self.assert_catches_leak(self.folder / "a.out")

    def test_pkg_config_with_clang(self):
        flags = self.call("pkg-config", "--cflags", "--libs", "tenure",
                          env={"PKG_CONFIG_PATH": str(self.prefix / "share/pkgconfig")}).split()
        self.assertEqual(flags[1:], ["-pthread", "-ldl"])
        self.call("clang++", "-std=c++17", "-g", flags[0], APP, "-o", "by_clang")
        self.assert_catches_leak(self.folder / "by_clang")

    def test_another_version_is_refused(self):
        project = self.consumer()
        lists = project / "CMakeLists.txt"
        lists.write_text(re.sub(r"find_package\(tenure \S+", "find_package(tenure 99", lists.read_text()))
        output = self.configure(project, "-DROUTE=find_package", f"-DCMAKE_PREFIX_PATH={self.prefix}", succeeds=False)
        self.assertRegex(output, r'requested\s+version\s+"99"')

    def test_cmake_and_meson_state_one_version(self):
        stated = re.search(r"\bversion: '(.*?)'", (self.library / "meson.build").read_text())[1]
        self.assertIn(f"Version: {stated}\n", (self.prefix / "share/pkgconfig/tenure.pc").read_text())

    def test_cpack_holds_what_is_installed(self):
        self.call("cpack", "--config", "package/CPackConfig.cmake", "-B", "packed")
        [tarball] = (self.folder / "packed").glob("tenure-*.tar.gz")
        with tarfile.open(tarball) as archive:
            packed = {member.name.split("/", 1)[1] for member in archive if member.isfile()}
        self.assertEqual(packed, {str(path.relative_to(self.prefix)) for path in self.prefix.rglob("*")
                                  if path.is_file()})
        self.assertIn("include/tenure/tenure.hpp", packed)
