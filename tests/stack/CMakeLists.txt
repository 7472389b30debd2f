set(unwinder SOURCES unwinder_test.cpp RUNTIME header_only LIBS sqlite3 xml2 OPTIONS -isystem/usr/include/libxml2)
tenure_doctest(unwinder_test ${unwinder} -O2)
tenure_doctest(unwinder_test_unoptimised ${unwinder})
