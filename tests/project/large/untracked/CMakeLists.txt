add_compile_definitions($<$<CONFIG:Debug>:TENURE_TRACK=0>)
program(untracked ../untouched_main.cpp ../raw.cpp LINK tenure::process)
