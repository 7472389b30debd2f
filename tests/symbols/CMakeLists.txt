tenure_doctest(symbols_names RUNTIME off SOURCES names_test.cpp)
tenure_program(symbols_host SOURCES ../report/host.cpp RUNTIME process)
tenure_python_test(symbols_symbolizers test_symbolizers.py)
