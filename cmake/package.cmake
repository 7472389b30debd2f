# What `cmake --install` and `cpack` make. Every path is relative, so the result can be moved.

include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_DATADIR}/cmake/tenure)
set(source_folder ${CMAKE_INSTALL_DATADIR}/tenure)
set(pkgconfig_folder ${CMAKE_INSTALL_DATADIR}/pkgconfig)

install(DIRECTORY include/tenure TYPE INCLUDE)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/tenure)
install(DIRECTORY src/ DESTINATION ${source_folder})
install(TARGETS ${public_targets} EXPORT tenure)
install(EXPORT tenure NAMESPACE tenure:: FILE tenure-targets.cmake DESTINATION ${package_folder})

write_basic_package_version_file(tenure-config-version.cmake COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)
configure_package_config_file(cmake/tenure-config.cmake.in tenure-config.cmake INSTALL_DESTINATION ${package_folder}
                              PATH_VARS CMAKE_INSTALL_INCLUDEDIR source_folder 
                              NO_SET_AND_CHECK_MACRO NO_CHECK_REQUIRED_COMPONENTS_MACRO)
install(FILES cmake/runtime.cmake cmake/targets.cmake ${PROJECT_BINARY_DIR}/tenure-config.cmake
              ${PROJECT_BINARY_DIR}/tenure-config-version.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH pkgconfig_to_headers ${CMAKE_INSTALL_FULL_DATADIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(TRANSFORM CMAKE_DL_LIBS PREPEND " -l" OUTPUT_VARIABLE pkgconfig_loader)
configure_file(cmake/tenure.pc.in tenure.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/tenure.pc DESTINATION ${pkgconfig_folder})

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_SOURCE_GENERATOR TGZ)
  set(CPACK_SOURCE_IGNORE_FILES /[.]git/ /node_modules/ ${PROJECT_SOURCE_DIR}/build[^/]*/)
  set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
  set(CPACK_VERBATIM_VARIABLES ON)
  include(CPack)
endif()
