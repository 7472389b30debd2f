"""The CMake targets, in a project with shared libraries, plugins, exports and flags of its own."""

import json

from large_project import LargeProject
from programs import SOURCE
from workshop import Workshop


class CMake(LargeProject, Workshop):
    @classmethod
    def configure(cls, source, build, configuration, *options):
        cls.call("cmake", "-S", source, "-B", build, "-GNinja", f"-DCMAKE_BUILD_TYPE={configuration}",
                 f"-DTENURE_FOLDER={cls.library}", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", *options)
        return cls.folder / build

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.project = cls.copy_project()
        cls.library = cls.folder / "with a space"
        cls.library.symlink_to(SOURCE)
        cls.build = cls.configure(cls.project, "debug", "Debug")
        cls.call("ninja", "-C", cls.build, "-j2")

    def test_the_runtime_is_compiled_once_for_each_set_of_flags(self):
        sanitized = ["__ubsan_" in self.call("nm", each) for each in self.build.rglob("runtime.cpp.o")]
        self.assertEqual(sorted(sanitized), [False, False, True])  # The third is for checked containers.
        for name in ("sanitized", "sanitized_too", "checked_containers/checked_containers"):
            self.assertEqual(self.assert_checked(self.build / name).stdout, "1\n")

    def test_the_headers_are_system_headers(self):
        commands = json.loads((self.build / "compile_commands.json").read_text())
        self.assertIn(f'-isystem "{self.library}/include"',
                      next(each["command"] for each in commands if "plain.dir" in each["command"]))

    def test_a_project_may_have_its_own_implementation_file(self):
        self.assert_checked(self.build / "own_runtime")

    def test_objects_take_the_runtime_to_their_program(self):
        self.assert_checked(self.build / "with_objects")

    def test_an_installed_library_links_in_another_configuration_without_tenure(self):
        self.call("cmake", "--install", self.build, "--prefix", "installed")
        build = self.configure(self.project / "downstream", "downstream", "Release",
                               f"-DCMAKE_PREFIX_PATH={self.folder}/installed")
        self.call("ninja", "-C", build)
        self.assert_checked(build / "downstream")

    def test_a_project_without_cxx_is_told_what_to_add(self):
        for languages, works in (("C", False), ("C CXX", True)):
            (self.folder / "CMakeLists.txt").write_text(f"""cmake_minimum_required(VERSION 3.21)
                project(in_c {languages})
                add_subdirectory("{self.library}" tenure)
                add_executable(in_c "{SOURCE}/examples/guide/from_c.c")
                target_link_libraries(in_c tenure::tenure)""")
            output = self.call("cmake", "-S.", f"-B{works}", "-GNinja", succeeds=works)
            self.assertEqual("add CXX to the languages" in " ".join(output.split()), not works, output)

    def test_with_tracking_off_nothing_is_compiled_or_linked(self):
        build = self.configure(self.project, "release", "Release", "-DCMAKE_CXX_FLAGS_RELEASE=")
        self.call("ninja", "-C", build, "-j2", "plain", "in_c", "host", "with_gtest")
        self.assert_nothing_is_tracked(build)
