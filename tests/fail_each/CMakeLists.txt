tenure_program(fail_each_failures SOURCES failures.cpp RUNTIME process)
tenure_python_test(fail_each_failures test_failures.py)
