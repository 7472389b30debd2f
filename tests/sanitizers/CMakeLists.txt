if(IF_SANITIZED)
  tenure_program(sanitized_library SHARED RUNTIME off SOURCES library.cpp)
  tenure_program(sanitized_scenarios PORTABLE RUNTIME process SOURCES ../process/scenario_main.cpp scenarios.cpp
                 LIBS sanitized_library)
  tenure_program(sanitized_wrappers PORTABLE SOURCES ../process/scenario_main.cpp scenarios.cpp LIBS sanitized_library)
  tenure_program(sanitized_own_calls PORTABLE RUNTIME header_only SOURCES own_calls.cpp mock.cpp)
  tenure_python_test(sanitizers test_sanitizers.py PORTABLE)
endif()
