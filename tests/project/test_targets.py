"""The CMake targets, in a project with shared libraries, plugins, exports and flags of its own."""

import json
from pathlib import Path

from large_project import LargeProject
from programs import SOURCE, run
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
        # The others are for the folders checked_containers, imported and other_flags.
        self.assertEqual(sorted(sanitized), [False] * 4 + [True])
        for name in ("sanitized", "sanitized_too", "checked_containers/checked_containers", "other_flags/other_flags",
                     "imported/without_imported"):
            self.assertEqual(self.assert_checked(self.build / name).stdout, "1\n")

    def command_of(self, target, build=None):
        commands = json.loads(((build or self.build) / "compile_commands.json").read_text())
        return next(each["command"] for each in commands if f"/{target}.dir" in each["command"])

    def test_the_headers_are_system_headers(self):
        self.assertIn(f'-isystem "{self.library}/include"', self.command_of("plain"))

    def test_clang_optimises_the_hooks_of_a_debug_build(self):
        for name, flags, expected in (("clang", "", True), ("clang_asan", "-fsanitize=address", False)):
            build = self.configure(self.project, name, "Debug", "-DCMAKE_CXX_COMPILER=clang++",
                                   "-DCMAKE_C_COMPILER=clang", f"-DCMAKE_CXX_FLAGS={flags}")
            commands = json.loads((build / "compile_commands.json").read_text())
            optimised = {Path(each["file"]).name for each in commands if "-U__OPTIMIZE__" in each["command"]}
            self.assertEqual(optimised, {"process.cpp"} if expected else set())

    def test_each_program_is_tracked_as_its_own_flags_say(self):
        self.assert_checked(self.build / "beside_flag", leak="4 bytes")
        for name in ("with_flag", "untracked/untracked"):
            result = run(self.build / name, "leak")
            self.assertEqual((result.returncode, result.stderr), (0, ""), name)

    def test_a_target_may_copy_the_definitions_of_another(self):
        self.assert_checked(self.build / "white_box")

    def test_a_static_program_is_checked(self):
        self.assert_checked(self.build / "all_static")

    def test_what_may_never_get_the_runtime_is_header_only(self):
        optimised = self.configure(self.project, "none", "None", "-DCMAKE_CXX_FLAGS=-O2")
        self.assertIn("RUNTIME_LINKED", self.command_of("plain"))
        self.assertNotIn("RUNTIME_LINKED", self.command_of("plain", optimised))
        self.assertNotIn("RUNTIME_LINKED", self.command_of("unclaimed_objects"))

    def test_a_project_may_have_its_own_implementation_file(self):
        self.assert_checked(self.build / "own_runtime")

    def test_objects_take_the_runtime_to_their_program(self):
        self.assert_checked(self.build / "with_objects")
        self.assert_checked(self.build / "with_object_hooks", leak="4 bytes")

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
