tenure_doctest(check_test PORTABLE SOURCES fold_test.cpp leak_check_test.cpp)
tenure_doctest(check_finish PORTABLE RUNTIME off SOURCES finish_test.cpp)
