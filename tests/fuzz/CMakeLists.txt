# `./dev fuzz` runs these. Any other build only compiles them, so that they stay in step with the code.
option(TENURE_FUZZ "Link the fuzz targets with libFuzzer" OFF)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  get_filename_component(name ${source} NAME_WE)
  if(TENURE_FUZZ)
    tenure_program(fuzz_${name} SOURCES ${source} LIBS -fsanitize=fuzzer tenure_formats)
  else()
    tenure_program(fuzz_${name} OBJECT SOURCES ${source})
  endif()
  target_include_directories(fuzz_${name} PRIVATE ${PROJECT_SOURCE_DIR}/tools)
endforeach()
