find_file(TENURE_CHART_JS chart.min.js PATHS /usr/share /usr/local/share PATH_SUFFIXES javascript/chart.js
          DOC "Chart.js 3 as one script, which the page embeds" NO_CMAKE_FIND_ROOT_PATH)
if(NOT EXISTS "${TENURE_CHART_JS}")
  message(FATAL_ERROR "The tenure command needs Chart.js 3: install libjs-chart.js, or set TENURE_CHART_JS to its "
                      "chart.min.js. With -DTENURE_BUILD_TOOLS=OFF the command is not built.")
endif()

file(GLOB sources CONFIGURE_DEPENDS script/*.js style/*.css)
add_custom_command(
  OUTPUT shell.cpp
  COMMAND ${CMAKE_COMMAND} -DCHART_JS=${TENURE_CHART_JS} -DOUTPUT=${CMAKE_CURRENT_BINARY_DIR}/shell.cpp -P
          ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
  DEPENDS embed.cmake page.html ${sources} ${TENURE_CHART_JS}
  VERBATIM)

add_library(tenure_page STATIC page.cpp ${CMAKE_CURRENT_BINARY_DIR}/shell.cpp)
target_compile_features(tenure_page PUBLIC cxx_std_17)
target_include_directories(tenure_page PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
