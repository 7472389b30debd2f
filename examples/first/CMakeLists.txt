tenure_program(first_leak SOURCES leak.cpp)
tenure_program(first_fixed SOURCES fixed.cpp)
tenure_python_test(example_first test_first.py)
