tenure_doctest(report_output PORTABLE RUNTIME off SOURCES output_test.cpp
               DEFINES EXPECTED_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/expected")

if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND NOT CMAKE_CROSSCOMPILING)
  tenure_program(report_host SOURCES host.cpp RUNTIME process)
  tenure_python_test(report_delivery test_delivery.py)
endif()
