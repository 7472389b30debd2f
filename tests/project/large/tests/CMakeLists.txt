# Suites that never mention tenure, in an older standard.
set(CMAKE_CXX_STANDARD 11)

program(with_doctest cases.cpp LINK tenure::doctest tenure::process)
target_compile_definitions(with_doctest PRIVATE WITH_DOCTEST DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN)

program(with_catch2 cases.cpp LINK tenure::catch2 tenure::process Catch2WithMain)
target_compile_definitions(with_catch2 PRIVATE WITH_CATCH2)
set_target_properties(with_catch2 PROPERTIES UNITY_BUILD ON)

add_library(test_support STATIC ../work.c)
target_link_libraries(test_support PRIVATE tenure::gtest tenure::process)
program(with_gtest cases.cpp LINK test_support gtest_main gtest)
