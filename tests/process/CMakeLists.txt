tenure_doctest(process_test RUNTIME process
               SOURCES heap_test.cpp roots_test.cpp other_threads_test.cpp resources_test.cpp explanations_test.cpp
                       setup.cpp)

tenure_program(process_scenarios RUNTIME process SOURCES scenario_main.cpp lifecycle.cpp storms.cpp refusals.cpp)
tenure_program(first_plugin MODULE RUNTIME off SOURCES plugin.cpp OPTIONS -O2 DEFINES ALLOCATE=first_allocate FRAME=200)
tenure_program(other_plugin MODULE RUNTIME off SOURCES plugin.cpp OPTIONS -O2 DEFINES ALLOCATE=other_allocate FRAME=520)

# The same objects with a sanitizer's runtime linked in, with every symbol hidden, and without shared libraries.
foreach(variant IN ITEMS address thread leak)
  tenure_program(process_${variant} RUNTIME process SOURCES beside_checkers.cpp LIBS -fsanitize=${variant})
endforeach()
tenure_program(process_static RUNTIME process SOURCES beside_checkers.cpp LIBS -static)
tenure_program(process_own_new RUNTIME process SOURCES own_new.cpp OPTIONS $<$<CXX_COMPILER_ID:GNU>:-Wno-sized-deallocation>)
tenure_program(process_instrumented RUNTIME header_only SOURCES beside_checkers.cpp DEFINES WITH_PROCESS_HEADER
               OPTIONS -fsanitize=address -fvisibility=hidden LIBS -fsanitize=address)
tenure_program(process_optimised RUNTIME header_only SOURCES beside_checkers.cpp DEFINES WITH_PROCESS_HEADER _FORTIFY_SOURCE=2 _FILE_OFFSET_BITS=64
               OPTIONS -O2 -fvisibility=hidden -fno-exceptions -fno-rtti -fno-pie LIBS -no-pie -Wl,--gc-sections)

tenure_python_test(process_lifecycle test_lifecycle.py)
tenure_python_test(process_storms test_storms.py)
tenure_python_test(process_faults test_faults.py)

tenure_program(process_signalled SOURCES signalled.cpp RUNTIME process)
tenure_python_test(process_signal test_signal.py)
