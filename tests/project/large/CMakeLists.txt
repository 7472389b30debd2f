# A project with the sorts of target that a large one has. It sets its flags after it has added tenure.
cmake_minimum_required(VERSION 3.10)
project(large LANGUAGES C CXX)

add_subdirectory(${TENURE_FOLDER} tenure)
string(APPEND CMAKE_CXX_FLAGS " -Wall -Wextra -Wshadow -Wold-style-cast -Wsign-conversion -Wpedantic -Werror -fexceptions")

function(program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "LINK")
  add_executable(${name} ${arg_UNPARSED_ARGUMENTS})
  target_link_libraries(${name} PRIVATE ${arg_LINK})
endfunction()

program(plain main.cpp work.cpp LINK tenure::tenure)
program(in_c main.cpp work.c LINK tenure::tenure)

program(own_runtime main.cpp work.cpp implementation.cpp LINK tenure::tenure)
target_compile_definitions(own_runtime PRIVATE TENURE_SEPARATE_COMPILATION)

add_library(shared_work SHARED work.cpp)
target_link_libraries(shared_work PRIVATE tenure::tenure)
program(with_shared main.cpp LINK shared_work tenure::tenure)

add_library(plugin MODULE work.cpp)
target_link_libraries(plugin PRIVATE tenure::tenure)
add_library(annotated_plugin MODULE annotated.cpp)
program(host host.cpp LINK tenure::process)

add_library(object_work OBJECT work.cpp)
target_link_libraries(object_work PRIVATE tenure::tenure)
program(with_objects $<TARGET_OBJECTS:object_work> untouched_main.cpp)

add_library(unclaimed_objects OBJECT work.cpp)
target_link_libraries(unclaimed_objects PRIVATE tenure::tenure)
set_target_properties(unclaimed_objects PROPERTIES EXCLUDE_FROM_ALL ON)

add_library(object_hooks OBJECT raw.cpp)
target_link_libraries(object_hooks PRIVATE tenure::process)
program(with_object_hooks untouched_main.cpp LINK object_hooks)

program(white_box main.cpp work.cpp)
target_include_directories(white_box PRIVATE $<TARGET_PROPERTY:shared_work,INCLUDE_DIRECTORIES>)
target_compile_definitions(white_box PRIVATE $<TARGET_PROPERTY:shared_work,COMPILE_DEFINITIONS>)

program(all_static main.cpp work.cpp LINK tenure::tenure -static)

# One program has a flag, and the other only links a library that keeps it private.
add_library(no_tracking INTERFACE)
target_compile_definitions(no_tracking INTERFACE TENURE_TRACK=0)
add_library(raw_work STATIC raw.cpp)
target_link_libraries(raw_work PRIVATE no_tracking)
program(with_flag untouched_main.cpp LINK tenure::process raw_work no_tracking)
program(beside_flag untouched_main.cpp LINK tenure::process raw_work)

add_library(static_work STATIC work.cpp)
target_link_libraries(static_work PRIVATE $<BUILD_INTERFACE:tenure::tenure>)
install(TARGETS static_work EXPORT large DESTINATION lib)
install(EXPORT large DESTINATION lib/cmake/large FILE large-config.cmake)
export(TARGETS static_work tenure FILE exported.cmake)

add_library(sanitizers INTERFACE)
target_compile_options(sanitizers INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-fsanitize=undefined>)
target_link_libraries(sanitizers INTERFACE -fsanitize=undefined)
program(sanitized main.cpp work.cpp LINK tenure::tenure sanitizers)
program(sanitized_too main.cpp work.cpp LINK sanitizers tenure::tenure)

add_subdirectory(tests)
add_subdirectory(checked_containers)
add_subdirectory(imported)
add_subdirectory(other_flags)
add_subdirectory(untracked)
