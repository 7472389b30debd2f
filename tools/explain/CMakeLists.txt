find_path(TENURE_LIBDW_INCLUDE elfutils/libdwfl.h)
find_library(TENURE_LIBDW dw)
find_library(TENURE_LIBELF elf)
if(NOT TENURE_LIBDW_INCLUDE OR NOT TENURE_LIBDW OR NOT TENURE_LIBELF)
  message(FATAL_ERROR "The tenure command needs elfutils' libdw: install libdw-dev. "
                      "With -DTENURE_BUILD_TOOLS=OFF it is not built.")
endif()

add_library(
  tenure_explain STATIC
  ../command/child.cpp address_space.cpp counts.cpp explain.cpp frames.cpp heap_view.cpp holder_names.cpp holders.cpp
  loss.cpp loss_finder.cpp loss_in_calls.cpp loss_in_memory.cpp members.cpp module.cpp pairing.cpp
  reference_follower.cpp replayed_input.cpp rerun.cpp rerun_allowance.cpp scenes.cpp shapes.cpp tracee.cpp)
# These share nearly all their headers, so one unit is much quicker to compile and to lint.
set_target_properties(tenure_explain PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(tenure_explain SYSTEM PUBLIC ${TENURE_LIBDW_INCLUDE})
target_compile_definitions(tenure_explain PUBLIC TENURE_PRELOAD_NAME="libtenure-preload.so"
                                                 TENURE_WITNESS_NAME="libtenure-witness.so")
target_link_libraries(tenure_explain PUBLIC tenure_formats ${TENURE_LIBDW} ${TENURE_LIBELF})
# This one reads every word of the program's heap.
set_source_files_properties(heap_view.cpp PROPERTIES COMPILE_OPTIONS -O2)
