// The same behaviour with tracking off. One source file, since most of the cost is in the headers.
#include "guard_test.cpp"
#include "handle_test.cpp"
#include "memory_test.cpp"
#include "owner_test.cpp"
#include "pointer_test.cpp"
#include "transfer_test.cpp"
