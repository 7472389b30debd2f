find_package(SQLite3 REQUIRED)
tenure_program(sqlite_queries SOURCES queries.cpp LIBS SQLite::SQLite3)
tenure_python_test(example_sqlite test_sqlite.py)
