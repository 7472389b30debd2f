tenure_doctest(settings_test PORTABLE RUNTIME off SOURCES settings_test.cpp)
