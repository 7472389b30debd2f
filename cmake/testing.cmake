# How tenure's own programs are built and its tests registered. docs/contributing.md describes the functions.

option(TENURE_WERROR "Treat warnings in tenure's own programs as errors" ${TENURE_BUILD_TESTS})
option(TENURE_COVERAGE "Count the lines that tenure's own programs run" OFF)

if(NOT CMAKE_CXX_STANDARD)
  set(CMAKE_CXX_STANDARD 17)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

find_program(TENURE_CCACHE ccache)
if(TENURE_CCACHE AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${TENURE_CCACHE})
endif()

set(own_options -g -Wall -Wextra -Wconversion -Wshadow $<$<BOOL:${TENURE_WERROR}>:-Werror>)
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND NOT CMAKE_CROSSCOMPILING)
  list(APPEND own_options -gdwarf-4)  # Valgrind 3.19 gives up on clang's DWARF 5.
endif()
add_compile_options(${own_options})
# For what is slow to compile: the runtime and the command. A Debug build has all that a debugger wants.
set(TENURE_LINES_ONLY $<$<NOT:$<CONFIG:Debug>>:-g1>)
if(PROJECT_IS_TOP_LEVEL)
  set_property(GLOBAL PROPERTY tenure_own_options ${own_options} ${TENURE_LINES_ONLY})  # The runtime gets them too.
endif()

if(TENURE_COVERAGE)
  add_library(tenure_coverage_exit STATIC ${PROJECT_SOURCE_DIR}/tests/support/coverage_exit.cpp)
  set_target_properties(tenure_coverage_exit PROPERTIES POSITION_INDEPENDENT_CODE ON)
  add_compile_options(--coverage -fprofile-update=atomic)
  link_libraries(tenure_coverage_exit --coverage -Wl,--wrap=on_exit,--wrap=__gcov_exit)
endif()

add_library(tenure_doctest_main OBJECT EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/tests/support/doctest_main.cpp)

add_custom_target(tenure_portable)

# In a build with a sanitizer, the suites that check the whole process under one join the portable ones.
set(IF_SANITIZED "")
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=[a-z,]*(address|thread|leak)")
  set(IF_SANITIZED PORTABLE)
  set(SANITIZER ${CMAKE_MATCH_1})
endif()

function(tenure_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "MODULE;OBJECT;SHARED;PORTABLE" "RUNTIME" "SOURCES;LIBS;OPTIONS;DEFINES")
  if(arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "tenure_program(${name}) does not know ${arg_UNPARSED_ARGUMENTS}")
  endif()
  if(arg_MODULE)
    add_library(${name} MODULE ${arg_SOURCES})
  elseif(arg_OBJECT)
    add_library(${name} OBJECT ${arg_SOURCES})
  elseif(arg_SHARED)
    add_library(${name} SHARED ${arg_SOURCES})
  else()
    add_executable(${name} ${arg_SOURCES})
  endif()

  if(NOT DEFINED arg_RUNTIME OR arg_RUNTIME STREQUAL "off")
    set(public_targets tenure::tenure)
  elseif(arg_RUNTIME STREQUAL "process")
    set(public_targets tenure::tenure tenure::process)
  elseif(arg_RUNTIME STREQUAL "header_only")
    set(public_targets tenure::header_only)
    list(APPEND arg_OPTIONS ${TENURE_LINES_ONLY})
  else()
    message(FATAL_ERROR "RUNTIME is ${arg_RUNTIME}: write process, header_only or off, or leave it out")
  endif()
  if(arg_RUNTIME STREQUAL "off")
    list(APPEND arg_DEFINES TENURE_TRACK=0)
  else()
    list(APPEND arg_DEFINES TENURE_TRACK=1)
  endif()
  target_link_libraries(${name} PRIVATE ${public_targets} ${arg_LIBS})
  target_compile_options(${name} PRIVATE ${arg_OPTIONS})
  target_compile_definitions(${name} PRIVATE ${arg_DEFINES})
  if(SANITIZER STREQUAL "thread" AND NOT (arg_RUNTIME STREQUAL "process" OR arg_MODULE OR arg_OBJECT OR arg_SHARED))
    target_link_options(${name} PRIVATE LINKER:--defsym=tenure_shows_own_races=main)
  endif()
  if(arg_PORTABLE)
    add_dependencies(tenure_portable ${name})
  endif()
endfunction()

function(tenure_doctest name)
  tenure_program(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE tenure_doctest_main)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600)
  if("PORTABLE" IN_LIST ARGN)
    set_tests_properties(${name} PROPERTIES LABELS portable)
  endif()
endfunction()

# How many times longer a test may take before it counts as hung. An emulator is slow.
set(PATIENCE 1)
if(CMAKE_CROSSCOMPILING)
  set(PATIENCE 4)
endif()

function(tenure_python_test name file)
  find_package(Python3 REQUIRED COMPONENTS Interpreter QUIET)
  get_filename_component(file ${file} ABSOLUTE)
  get_filename_component(folder ${file} DIRECTORY)
  get_filename_component(module ${file} NAME_WE)
  list(JOIN CMAKE_CROSSCOMPILING_EMULATOR " " emulator)
  set(environment
      TENURE_BIN=${PROJECT_BINARY_DIR}/bin
      TENURE_SOURCE=${PROJECT_SOURCE_DIR}
      "TENURE_EMULATOR=${emulator}"
      TENURE_PATIENCE=${PATIENCE}
      CXX=${CMAKE_CXX_COMPILER}
      TENURE_SANITIZER=${SANITIZER}
      PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/support:${folder})
  add_test(NAME ${name} COMMAND ${Python3_EXECUTABLE} -B -m unittest -v ${module})
  math(EXPR seconds "900 * ${PATIENCE}")
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}" TIMEOUT ${seconds})
  if("PORTABLE" IN_LIST ARGN)
    set_tests_properties(${name} PROPERTIES LABELS portable)
  endif()
endfunction()
