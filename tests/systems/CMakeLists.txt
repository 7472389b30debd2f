# What differs between versions of glibc and between processors. `./dev matrix` runs these where it matters.

tenure_program(systems_shared OBJECT SOURCES ../process/scenario_main.cpp forks.cpp)
tenure_program(systems_wrapped LIBS systems_shared)
tenure_program(systems_scenarios RUNTIME process SOURCES library_calls.cpp split_libraries.cpp stacks.cpp thread_storage.cpp
               LIBS systems_shared -Wl,--as-needed rt util)
tenure_program(systems_plugin MODULE RUNTIME off SOURCES split_libraries.cpp LIBS rt util)

tenure_python_test(systems_forks test_forks.py)
tenure_python_test(systems_loader test_loader.py)
tenure_python_test(systems_library_calls test_library_calls.py)
tenure_python_test(systems_threads test_threads.py)

if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  set_source_files_properties(stacks.cpp PROPERTIES COMPILE_OPTIONS -mbranch-protection=pac-ret+leaf)
  tenure_python_test(systems_signed_returns test_signed_returns.py)
endif()

include(CheckCXXSymbolExists)
set(CMAKE_REQUIRED_QUIET ON)
foreach(call IN ITEMS pidfd_spawn openat2)
  check_cxx_symbol_exists(${call} "fcntl.h;spawn.h" has_${call})
  if(has_${call})
    string(TOUPPER HAS_${call} definition)
    set_property(SOURCE library_calls.cpp APPEND PROPERTY COMPILE_DEFINITIONS ${definition})
    tenure_python_test(systems_${call} test_newer_call.py)
    set_property(TEST systems_${call} APPEND PROPERTY ENVIRONMENT CALL=${call})
  endif()
endforeach()

if(TENURE_INSTALL AND NOT CMAKE_CROSSCOMPILING)
  tenure_python_test(systems_pkg_config test_pkg_config.py)
  find_program(TENURE_MESON meson)
  if(TENURE_MESON)
    tenure_python_test(systems_pkg_config_meson test_pkg_config.py)
    set_property(TEST systems_pkg_config_meson APPEND PROPERTY ENVIRONMENT MESON=${TENURE_MESON})
  endif()
endif()
