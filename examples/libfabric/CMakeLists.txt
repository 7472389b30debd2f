find_library(TENURE_LIBFABRIC fabric REQUIRED)
tenure_program(libfabric_wrapped SOURCES wrapped.cpp LIBS ${TENURE_LIBFABRIC})
tenure_program(libfabric_unwrapped SOURCES unwrapped.cpp RUNTIME process LIBS ${TENURE_LIBFABRIC})
tenure_python_test(example_libfabric test_libfabric.py)
