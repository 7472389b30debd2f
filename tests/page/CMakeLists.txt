tenure_program(page_leaks SOURCES leaks.cpp RUNTIME process)
tenure_program(page_stories SOURCES stories.cpp RUNTIME process)
tenure_python_test(page page_test.py)
