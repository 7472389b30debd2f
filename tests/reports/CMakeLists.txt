tenure_doctest(reports_values PORTABLE RUNTIME off
  SOURCES settings_test.cpp finish_test.cpp output_test.cpp
  DEFINES EXPECTED_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/expected")

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR CMAKE_CROSSCOMPILING)
  return()
endif()

tenure_doctest(reports_names RUNTIME off SOURCES names_test.cpp LIBS Threads::Threads ${CMAKE_DL_LIBS})

# One program with no mention of any checker: under tenure, under LeakSanitizer, and plain for Valgrind.
add_library(reports_leaks_library SHARED leaks_library.cpp)
target_compile_options(reports_leaks_library PRIVATE -O0 -gdwarf-4)
tenure_program(reports_leaks SOURCES leaks.cpp RUNTIME process LIBS reports_leaks_library OPTIONS -O0)
tenure_program(reports_leaks_plain SOURCES leaks.cpp RUNTIME off LIBS reports_leaks_library OPTIONS -O0 -gdwarf-4)
tenure_program(reports_leaks_lsan SOURCES leaks.cpp RUNTIME off LIBS reports_leaks_library -fsanitize=leak OPTIONS -O0)
tenure_program(reports_host SOURCES host.cpp RUNTIME process LIBS Threads::Threads OPTIONS -O0)

tenure_python_test(reports_suppressions test_suppressions.py)
tenure_python_test(reports_delivery test_delivery.py)
tenure_python_test(reports_symbolizers test_symbolizers.py)
