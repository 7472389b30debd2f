find_package(ZLIB REQUIRED)
tenure_program(zlib_round_trip SOURCES round_trip.cpp LIBS ZLIB::ZLIB)
tenure_python_test(example_zlib test_zlib.py)
