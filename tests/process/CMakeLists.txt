tenure_program(process_cases RUNTIME process LIBS tenure_doctest_main rt util
               SOURCES heap_test.cpp roots_test.cpp other_threads_test.cpp resources_test.cpp explanations_test.cpp
                       clearing_test.cpp closing_test.cpp second_look_test.cpp objects_test.cpp setup.cpp)
tenure_program(deep_plugin MODULE RUNTIME off SOURCES deep_plugin.cpp)
tenure_program(opener MODULE RUNTIME off SOURCES opener.cpp)
set_target_properties(opener PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/opener
                                        BUILD_RPATH ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})

tenure_program(process_scenarios RUNTIME process SOURCES scenario_main.cpp lifecycle.cpp storms.cpp refusals.cpp
               endings.cpp surroundings.cpp leftovers.cpp LIBS rt -Wl,-z,now)
tenure_program(first_plugin MODULE RUNTIME off SOURCES plugin.cpp OPTIONS -O2 DEFINES ALLOCATE=first_allocate FRAME=840)
tenure_program(other_plugin MODULE RUNTIME off SOURCES plugin.cpp OPTIONS -O2 DEFINES ALLOCATE=other_allocate FRAME=520)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  # With segments that are aligned to 64 KB, the second is not loaded where the first was.
  target_link_options(first_plugin PRIVATE LINKER:-z,max-page-size=4096)
  target_link_options(other_plugin PRIVATE LINKER:-z,max-page-size=4096)
endif()

set(TENURE_LINKERS "bfd;gold;lld;mold" CACHE STRING "The linkers to test with")
set(TENURE_MIMALLOC libmimalloc.so.2 CACHE STRING "The mimalloc library to test with, or nothing on a system that has none")

# The same objects, linked in other ways.
function(linked_with name)
  tenure_program(process_${name} RUNTIME process SOURCES beside_checkers.cpp LIBS ${ARGN})
endfunction()
foreach(variant IN ITEMS address thread leak)
  linked_with(${variant} -fsanitize=${variant})
endforeach()
foreach(linker IN LISTS TENURE_LINKERS)
  linked_with(${linker} -fuse-ld=${linker})
endforeach()
linked_with(static -static)
linked_with(hidden -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/hidden.exports)
linked_with(own_malloc -Wl,-u,mallctl -l:libjemalloc_pic.a)

function(with_allocator name library allocate resize release)
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "#define ALLOCATE ${allocate}\n#define RESIZE ${resize}
#define RELEASE ${release}\n#define WITH_${name}\n#include \"${CMAKE_CURRENT_SOURCE_DIR}/allocator_calls.hpp\"\n")
  tenure_program(process_${name} RUNTIME process SOURCES scenario_main.cpp ${name}.cpp LIBS -l:${library})
endfunction()
with_allocator(jemalloc libjemalloc.so.2 mallocx rallocx sdallocx)
with_allocator(tcmalloc libtcmalloc_minimal.so.4 tc_malloc tc_realloc tc_free_sized)
if(TENURE_MIMALLOC)
  with_allocator(mimalloc ${TENURE_MIMALLOC} mi_malloc mi_realloc mi_free_size)
endif()

tenure_program(process_own_new RUNTIME process SOURCES own_new.cpp OPTIONS $<$<CXX_COMPILER_ID:GNU>:-Wno-sized-deallocation>)
tenure_program(process_optimised RUNTIME header_only SOURCES beside_checkers.cpp DEFINES WITH_PROCESS_HEADER _FORTIFY_SOURCE=2 _FILE_OFFSET_BITS=64
               OPTIONS -O2 -fvisibility=hidden -fno-exceptions -fno-rtti -fno-pie LIBS -no-pie -Wl,--gc-sections)

tenure_python_test(process_test test_cases.py)
tenure_python_test(process_lifecycle test_lifecycle.py)
tenure_python_test(process_endings test_endings.py)
tenure_python_test(process_builds test_builds.py)
list(JOIN TENURE_LINKERS " " linkers)
set_property(TEST process_builds APPEND PROPERTY ENVIRONMENT "LINKERS=${linkers}" MIMALLOC=${TENURE_MIMALLOC})
tenure_python_test(process_storms test_storms.py)
tenure_python_test(process_faults test_faults.py)

tenure_program(process_signalled SOURCES signalled.cpp RUNTIME process)
tenure_python_test(process_signal test_signal.py)

tenure_program(lasting_library SHARED RUNTIME off SOURCES lasting_library.cpp)
tenure_program(process_lasting RUNTIME process SOURCES lasting.cpp
               LIBS lasting_library tenure::doctest tenure_doctest_main ${IF_SANITIZED})
tenure_python_test(process_lasting test_lasting.py ${IF_SANITIZED})
tenure_python_test(process_leftovers test_leftovers.py)
