tenure_doctest(check_test PORTABLE SOURCES fold_test.cpp leak_check_test.cpp budget_test.cpp from_c_test.cpp from_c.c)
tenure_doctest(check_untracked PORTABLE RUNTIME off SOURCES finish_test.cpp from_c_test.cpp from_c.c)
tenure_doctest(check_nothing_watched PORTABLE SOURCES nothing_watched.cpp)
set_source_files_properties(from_c.c PROPERTIES COMPILE_OPTIONS "-std=gnu89;-Wdeclaration-after-statement")
