# One program with no mention of any checker: under tenure, under LeakSanitizer, and plain for Valgrind.
add_library(suppress_leaks_library SHARED leaks_library.cpp)
target_compile_options(suppress_leaks_library PRIVATE -O0 -gdwarf-4)
tenure_program(suppress_leaks SOURCES leaks.cpp RUNTIME process LIBS suppress_leaks_library)
tenure_program(suppress_leaks_plain SOURCES leaks.cpp RUNTIME off LIBS suppress_leaks_library OPTIONS -gdwarf-4)
tenure_program(suppress_leaks_lsan SOURCES leaks.cpp RUNTIME off LIBS suppress_leaks_library -fsanitize=leak)
tenure_program(suppress_mistakes SOURCES mistakes.cpp RUNTIME process)
tenure_python_test(suppress_rules test_suppressions.py)
tenure_doctest(suppress_offers SOURCES rules_test.cpp RUNTIME off)
