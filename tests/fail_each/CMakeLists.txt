tenure_doctest(fail_each_wrapped SOURCES wrapped_test.cpp PORTABLE)
tenure_program(fail_each_failures SOURCES failures.cpp RUNTIME process)
tenure_python_test(fail_each_failures test_failures.py)
