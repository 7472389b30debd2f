# This folder lacks a flag of the top folder's, so it cannot share the runtime.
string(REPLACE -fexceptions "" CMAKE_CXX_FLAGS "${CMAKE_CXX_FLAGS}")
program(other_flags ../main.cpp ../work.cpp LINK tenure::tenure)
