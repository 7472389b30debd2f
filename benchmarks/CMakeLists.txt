find_package(benchmark REQUIRED)
# Among the tests these only show that the benchmarks run, and leak nothing, so there they share the usual runtime.
if(TENURE_AREAS STREQUAL "benchmarks")
  set(as_timed RUNTIME header_only OPTIONS -O2)
endif()
tenure_program(acquire_off SOURCES acquire.cpp RUNTIME off OPTIONS -O2 LIBS benchmark::benchmark)
tenure_program(acquire_tracked SOURCES acquire.cpp ${as_timed} LIBS benchmark::benchmark)
add_test(NAME acquire_off COMMAND acquire_off --benchmark_min_time=0.001)
add_test(NAME acquire_tracked COMMAND acquire_tracked --benchmark_min_time=0.001)

tenure_program(recording SOURCES recording.cpp ${as_timed})
add_test(NAME recording COMMAND recording 10000 0.05 1)

# What run.py times. The same object files are linked with each checker; LeakSanitizer needs their frame pointers.
add_custom_target(tenure_benchmarks)
set(optimised -O2 -fno-omit-frame-pointer)

function(benchmark_objects name source)
  add_library(${name} OBJECT EXCLUDE_FROM_ALL ${source})
  target_link_libraries(${name} PRIVATE tenure::header_only)
  target_compile_options(${name} PRIVATE ${ARGN})
endfunction()

function(benchmark_program name)
  add_executable(${name} EXCLUDE_FROM_ALL)
  target_link_libraries(${name} PRIVATE ${ARGN} sqlite3 xml2)
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX)
  add_dependencies(tenure_benchmarks ${name})
endfunction()

benchmark_objects(workload_objects workloads.cpp ${optimised} -isystem/usr/include/libxml2)
benchmark_objects(instrumented_workload_objects workloads.cpp ${optimised} -isystem/usr/include/libxml2 -fsanitize=address)
benchmark_objects(tracked_check_objects checks.cpp ${optimised} -DTENURE_TRACK=1 -DTENURE_SEPARATE_COMPILATION)
benchmark_objects(untracked_check_objects checks.cpp ${optimised} -DTENURE_TRACK=0)
benchmark_objects(capture_objects capture.cpp -O2 -DTENURE_TRACK=1)

# The runtime is compiled with the optimisation of the target that links it.
add_library(unoptimised_runtime INTERFACE)
target_link_libraries(unoptimised_runtime INTERFACE tenure::process)
target_compile_definitions(unoptimised_runtime INTERFACE TENURE_TRACK=1)
add_library(optimised_runtime INTERFACE)
target_link_libraries(optimised_runtime INTERFACE unoptimised_runtime)
target_compile_options(optimised_runtime INTERFACE ${optimised})

benchmark_program(workloads_plain workload_objects)
benchmark_program(workloads_tenure workload_objects optimised_runtime)
benchmark_program(workloads_tenure_unoptimised workload_objects unoptimised_runtime)
benchmark_program(workloads_leak workload_objects -fsanitize=leak)
benchmark_program(workloads_address instrumented_workload_objects -fsanitize=address)
benchmark_program(checks_tenure tracked_check_objects optimised_runtime)
benchmark_program(checks_leak untracked_check_objects -fsanitize=leak)
benchmark_program(capture capture_objects)
add_dependencies(tenure_benchmarks acquire_off acquire_tracked recording)
