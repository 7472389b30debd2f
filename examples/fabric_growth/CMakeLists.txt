tenure_program(fabric_growth SOURCES cycles.cpp RUNTIME process LIBS fabric)
tenure_python_test(example_fabric_growth test_fabric_growth.py)
