tenure_program(error_paths_sqlite SOURCES sqlite.cpp RUNTIME process LIBS sqlite3)
tenure_program(error_paths_zlib SOURCES zlib.cpp RUNTIME process LIBS z)
tenure_python_test(example_error_paths test_error_paths.py)
