# An ordinary program. tests/command runs the commands of docs/servers.md on it.
tenure_program(example_server SOURCES server.cpp RUNTIME off)
