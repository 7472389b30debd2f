tenure_program(model_test PORTABLE SOURCES model_test.cpp)
add_test(NAME model_test COMMAND model_test)
set_tests_properties(model_test PROPERTIES LABELS portable)
