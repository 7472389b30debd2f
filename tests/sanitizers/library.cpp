// Allocates before any constructor of the program has run.
#include <cstdlib>

static void** const early = static_cast<void**>(std::calloc(1, sizeof(void*)));

void hold_in_library(void* block) { *early = block; }
