tenure_doctest(core_test PORTABLE SOURCES fold_test.cpp leak_check_test.cpp)

tenure_program(model_test PORTABLE SOURCES model_test.cpp)
add_test(NAME model_test COMMAND model_test)
set_tests_properties(model_test PROPERTIES LABELS portable)

set(unwinder SOURCES unwinder_test.cpp RUNTIME header_only LIBS sqlite3 xml2 OPTIONS -isystem/usr/include/libxml2)
tenure_doctest(unwinder_test ${unwinder} -O2)
tenure_doctest(unwinder_test_unoptimised ${unwinder})
