tenure_doctest(compat_closers SOURCES closers.cpp)
