# The top folder cannot see this target, whose flags must not reach the runtime that others share.
add_library(found::sanitizers INTERFACE IMPORTED)
target_compile_options(found::sanitizers INTERFACE -fsanitize=address)
target_link_libraries(found::sanitizers INTERFACE -fsanitize=address)
program(with_imported ../main.cpp ../work.cpp LINK tenure::tenure found::sanitizers)
program(without_imported ../main.cpp ../work.cpp LINK tenure::tenure)
target_compile_options(with_imported PRIVATE -fno-sanitize=undefined)
target_compile_options(without_imported PRIVATE -fno-sanitize=undefined)
