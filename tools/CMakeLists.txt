find_path(TENURE_CLI11_INCLUDE CLI/CLI.hpp)
find_path(TENURE_JSON_INCLUDE nlohmann/json.hpp)
set(CURSES_NEED_NCURSES ON)
set(CURSES_NEED_WIDE ON)
find_package(Curses)
if(NOT TENURE_CLI11_INCLUDE OR NOT TENURE_JSON_INCLUDE OR NOT CURSES_FOUND)
  message(FATAL_ERROR "The tenure command needs CLI11, nlohmann/json and ncursesw: install libcli11-dev, "
                      "nlohmann-json3-dev and libncurses-dev. With -DTENURE_BUILD_TOOLS=OFF it is not built.")
endif()

add_compile_options(${TENURE_LINES_ONLY})
add_subdirectory(page)

add_library(tenure_preload SHARED preload/preload.cpp)
set_target_properties(tenure_preload PROPERTIES OUTPUT_NAME tenure-preload)
target_include_directories(tenure_preload PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(tenure_preload PRIVATE TENURE_TRACK=1 TENURE_DETAIL_PRELOAD)
target_compile_options(tenure_preload PRIVATE -O2)
tenure_find_backtrace(backtrace_definitions backtrace_link)
target_compile_definitions(tenure_preload PRIVATE ${backtrace_definitions})
target_link_libraries(tenure_preload PRIVATE ${backtrace_link} Threads::Threads ${CMAKE_DL_LIBS})
# A private C++ library leaves the program free to load its own. libgcc_s stays shared: two unwinders do not mix.
# Lazy binding would need more stack than a fibre has.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/preload/exports.map)
target_link_options(tenure_preload PRIVATE -static-libstdc++
                    LINKER:-z,now,--as-needed,--exclude-libs,ALL,--version-script=${exports}
                    LINKER:--wrap=__cxa_get_globals,--wrap=__cxa_get_globals_fast,--wrap=malloc)
set_target_properties(tenure_preload PROPERTIES LINK_DEPENDS ${exports})

# For a program whose sanitizer allows no other hooks, and which makes its checks itself.
add_library(tenure_witness SHARED preload/witness.cpp)
set_target_properties(tenure_witness PROPERTIES OUTPUT_NAME tenure-witness CXX_VISIBILITY_PRESET hidden)
target_include_directories(tenure_witness PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(tenure_witness PRIVATE TENURE_TRACK=1)
target_link_libraries(tenure_witness PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(tenure_witness PRIVATE -static-libstdc++ LINKER:-z,now,--as-needed,--exclude-libs,ALL)

# All that turns bytes into values and values into text. The fuzz target links this alone.
add_library(
  tenure_formats STATIC
  command/collapsed.cpp command/diff_change.cpp command/diff_frames.cpp command/diff_growth.cpp
  command/diff_timeline.cpp command/diff_verdict.cpp command/files.cpp command/json_splitter.cpp
  command/json_values.cpp command/recording.cpp command/sarif.cpp command/wording.cpp
  view/canvas.cpp view/map_panel.cpp view/picture.cpp view/scene.cpp view/teardown.cpp)
target_include_directories(tenure_formats PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_include_directories(tenure_formats SYSTEM PRIVATE ${TENURE_JSON_INCLUDE})

add_subdirectory(explain)

add_executable(
  tenure_command
  command/convert.cpp command/diff.cpp command/diff_reports.cpp command/main.cpp command/outcome.cpp command/run.cpp
  command/run_reports.cpp command/run_settings.cpp command/source_lines.cpp command/traceable.cpp
  view/source.cpp view/terminal.cpp view/view.cpp)
set_target_properties(tenure_command PROPERTIES OUTPUT_NAME tenure)
add_dependencies(tenure_command tenure_preload tenure_witness)
target_include_directories(tenure_command SYSTEM PRIVATE ${TENURE_CLI11_INCLUDE} ${CURSES_INCLUDE_DIRS})
list(FILTER CURSES_LIBRARIES EXCLUDE REGEX "libform")
target_link_libraries(tenure_command PRIVATE tenure_explain tenure_formats tenure_page ${CURSES_LIBRARIES} Threads::Threads)

# The command looks for the library beside itself, and then by this relative path, so an installation can be moved.
file(RELATIVE_PATH preload_folder ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_source_files_properties(command/run.cpp PROPERTIES COMPILE_DEFINITIONS "TENURE_PRELOAD_FOLDER=\"${preload_folder}\"")

if(TENURE_INSTALL)
  install(TARGETS tenure_command tenure_preload tenure_witness RUNTIME DESTINATION ${CMAKE_INSTALL_BINDIR}
          LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
