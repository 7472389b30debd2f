find_package(benchmark REQUIRED)
tenure_program(acquire_off SOURCES acquire.cpp RUNTIME off OPTIONS -O2 LIBS benchmark::benchmark)
tenure_program(acquire_tracked SOURCES acquire.cpp RUNTIME header_only OPTIONS -O2 LIBS benchmark::benchmark)
# These only show that the benchmarks run, and leak nothing.
add_test(NAME acquire_off COMMAND acquire_off --benchmark_min_time=0.001)
add_test(NAME acquire_tracked COMMAND acquire_tracked --benchmark_min_time=0.001)

tenure_program(recording SOURCES recording.cpp RUNTIME header_only OPTIONS -O2)
add_test(NAME recording COMMAND recording 10000 0.05 1)
