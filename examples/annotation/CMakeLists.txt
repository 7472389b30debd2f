tenure_program(annotation SOURCES annotation.cpp)
# The same, with <tenure/process.hpp> in another of its source files.
tenure_program(annotation_process SOURCES annotation.cpp RUNTIME process)
tenure_python_test(example_annotation test_annotation.py)
