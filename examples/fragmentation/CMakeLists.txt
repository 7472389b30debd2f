# An ordinary program, to be watched with `tenure run --record`. tests/command checks what the views say about it.
tenure_program(fragmentation SOURCES fragmentation.cpp RUNTIME off)
