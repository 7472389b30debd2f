if(NOT TARGET tenure_command OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  return()
endif()

find_package(PkgConfig REQUIRED QUIET)
pkg_check_modules(counted REQUIRED QUIET IMPORTED_TARGET gobject-2.0 libcrypto)
tenure_program(mistakes SOURCES mistakes.cpp RUNTIME off LIBS PkgConfig::counted)
tenure_program(explained_tests SOURCES explained_tests.cpp RUNTIME process LIBS gtest_main gtest)
tenure_program(confined SOURCES confined.cpp RUNTIME off)
# Members are named from the debug information about types, which the other tests do without.
target_compile_options(mistakes PRIVATE -g2)
target_compile_options(explained_tests PRIVATE -g2)

tenure_python_test(explain_mistakes test_mistakes.py)
tenure_python_test(explain_obstacles test_obstacles.py)
tenure_python_test(explain_planted test_planted.py)
