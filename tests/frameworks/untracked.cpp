// Built with tracking off. Among tracked files it makes a mixed program, whose checks are incomplete.
#include <tenure/handle.hpp>

void run_scenario() {}
