# Uses the installed library, and has never heard of tenure.
cmake_minimum_required(VERSION 3.10)
project(downstream LANGUAGES CXX)

find_package(large REQUIRED)
add_executable(downstream ../untouched_main.cpp)
target_link_libraries(downstream PRIVATE static_work)
