if(NOT TARGET tenure_command)
  return()
endif()

tenure_program(subject SOURCES subject.cpp RUNTIME off)
tenure_program(subject_static SOURCES subject.cpp RUNTIME off LIBS -static)
tenure_program(subject_linked SOURCES subject.cpp RUNTIME process)
tenure_program(subject_wrapping SOURCES subject.cpp wrapping.cpp)
tenure_program(launcher SOURCES launcher.cpp RUNTIME off)
tenure_program(out_of_memory SOURCES out_of_memory.cpp RUNTIME off)

tenure_python_test(command_run test_run.py)
tenure_python_test(command_reach test_reach.py)
tenure_python_test(command_outcome test_outcome.py)
tenure_python_test(command_programs test_programs.py)
tenure_python_test(command_convert test_convert.py)
tenure_python_test(command_input test_input.py)
tenure_python_test(command_view test_view.py)

# The schema is in no Debian package, so this test joins the others once `./dev lint` has run `npm ci`.
file(GLOB schema CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tools/page/node_modules/@microsoft/jest-sarif/package.json)
if(schema)
  tenure_python_test(command_sarif_schema test_sarif_schema.py)
endif()
