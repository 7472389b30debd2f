tenure_doctest(growth_verdicts SOURCES verdict_test.cpp untracked_test.cpp RUNTIME off PORTABLE)
# Optimised, since it simulates millions of cycles.
tenure_doctest(growth_planted SOURCES planted_test.cpp RUNTIME off OPTIONS -O2)
tenure_doctest(growth_wrapped SOURCES wrapped_test.cpp PORTABLE)
tenure_program(growth_cycles SOURCES cycles.cpp RUNTIME process)
tenure_python_test(growth_cycles test_cycles.py)
