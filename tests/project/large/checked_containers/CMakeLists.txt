# A flag that only this folder has, and that changes the layout of a report.
string(APPEND CMAKE_CXX_FLAGS " -D_GLIBCXX_DEBUG")
program(checked_containers ../main.cpp ../work.cpp LINK tenure::tenure)
