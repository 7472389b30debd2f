cmake_minimum_required(VERSION 3.21)
project(consumer LANGUAGES CXX)
enable_testing()

if(ROUTE STREQUAL "find_package")
  find_package(tenure 0.1 REQUIRED)
elseif(ROUTE STREQUAL "add_subdirectory")
  add_subdirectory(tenure)
else()
  include(FetchContent)
  FetchContent_Declare(tenure GIT_REPOSITORY ${TENURE_URL} GIT_TAG main)
  FetchContent_MakeAvailable(tenure)
endif()

add_executable(app app.cpp)
target_link_libraries(app PRIVATE tenure::tenure)

add_executable(always_tracked app.cpp)
target_link_libraries(always_tracked PRIVATE tenure::tenure)
target_compile_definitions(always_tracked PRIVATE TENURE_TRACK=1)

add_executable(never_tracked app.cpp)
target_link_libraries(never_tracked PRIVATE tenure::tenure)
target_compile_definitions(never_tracked PRIVATE TENURE_TRACK=0)
