cmake_minimum_required(VERSION 3.21)
project(search LANGUAGES CXX)

add_subdirectory(tenure)

add_library(search search.cpp)
target_link_libraries(search PRIVATE tenure::tenure)

enable_testing()
add_executable(tests tests.cpp)
target_link_libraries(tests PRIVATE search tenure::doctest tenure::process)
add_test(NAME tests COMMAND tests)
