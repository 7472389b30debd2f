# What the public targets get in the build that uses them, whether they were made here or imported from a package.

cmake_policy(VERSION 3.10...3.21)
include(${CMAKE_CURRENT_LIST_DIR}/runtime.cmake)

# Gives the compile definition that turns tracking on or off, and the conditions under which it is and may be on. The
# definition is only a default, so that a target or a source file can define TENURE_TRACK without a clash. In a
# configuration that CMake does not know, the headers decide.
function(tenure_tracking definition tracks may_track)
  string(TOUPPER "${TENURE_TRACK}" choice)
  if(choice STREQUAL "")
    set(on $<CONFIG:Debug>)
    set(off $<OR:$<CONFIG:Release>,$<CONFIG:RelWithDebInfo>,$<CONFIG:MinSizeRel>>)
  elseif(choice MATCHES "^(1|ON|YES|TRUE)$")
    set(on 1)
    set(off 0)
  elseif(choice MATCHES "^(0|OFF|NO|FALSE)$")
    set(on 0)
    set(off 1)
  else()
    message(FATAL_ERROR "TENURE_TRACK is \"${TENURE_TRACK}\": write ON or OFF, or leave it empty to track in Debug")
  endif()
  set(${definition} $<${on}:TENURE_DETAIL_TRACK_DEFAULT=1>$<${off}:TENURE_DETAIL_TRACK_DEFAULT=0> PARENT_SCOPE)
  set(${tracks} ${on} PARENT_SCOPE)
  set(${may_track} $<NOT:${off}> PARENT_SCOPE)
endfunction()

# Nothing that is added here is exported, so a project can export tenure's targets with its own.
function(tenure_add_to name property)
  get_target_property(target tenure::${name} ALIASED_TARGET)
  if(NOT target)
    set(target tenure::${name})
  endif()
  foreach(value IN LISTS ARGN)
    set_property(TARGET ${target} APPEND PROPERTY INTERFACE_${property} "$<BUILD_INTERFACE:${value}>")
  endforeach()
endfunction()

function(tenure_complete_targets headers sources)
  tenure_tracking(definition tracks may_track)
  foreach(name tenure header_only process doctest gtest catch2)
    tenure_add_to(${name} COMPILE_DEFINITIONS ${definition})
  endforeach()

  # An adapter is compiled in each target that links it, and so against that target's copy of the framework.
  foreach(name doctest gtest catch2)
    tenure_add_to(${name} SOURCES ${sources}/${name}.cpp)
  endforeach()
  set(folder $<TARGET_PROPERTY:SOURCE_DIR>)
  tenure_add_to(doctest COMPILE_DEFINITIONS "TENURE_DETAIL_DOCTEST_BESIDE_TARGET=\"${folder}/doctest.h\"")
  tenure_add_to(catch2 COMPILE_DEFINITIONS "TENURE_DETAIL_CATCH2_BESIDE_TARGET=\"${folder}/catch.hpp\"")

  # runtime.cmake sets this property.
  set(objects $<TARGET_PROPERTY:TENURE_PROCESS_OBJECTS>)
  tenure_add_to(process SOURCES $<$<BOOL:${objects}>:$<TARGET_OBJECTS:${objects}>>
                ${sources}/$<$<BOOL:${objects}>:needs_>process.cpp)
  if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
    set(is_program $<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>)
    tenure_add_to(process LINK_OPTIONS $<${is_program}:LINKER:--dynamic-list=${sources}/process.exports>)
  endif()
  if(NOT MSVC)
    foreach(name process doctest gtest catch2)
      tenure_linker_wants(tenure_links_${name} flag)
      tenure_add_to(${name} LINK_LIBRARIES ${flag})
    endforeach()
  endif()

  get_property(is_scheduled GLOBAL PROPERTY tenure_sources SET)
  if(NOT is_scheduled AND NOT CMAKE_VERSION VERSION_LESS 3.20)
    set_property(GLOBAL PROPERTY tenure_headers ${headers})
    set_property(GLOBAL PROPERTY tenure_sources ${sources})
    set_property(GLOBAL PROPERTY tenure_tracks ${tracks})
    set_property(GLOBAL PROPERTY tenure_may_track ${may_track})
    cmake_language(DEFER DIRECTORY ${CMAKE_SOURCE_DIR} CALL tenure_attach_runtimes)
  endif()
endfunction()
