// A program that replaces calls which the sanitizer and tenure both hook, as a test's mock may.
#if defined(__clang__) && __clang_major__ < 17
#define TENURE_WEAK_HOOKS
#endif
#include <tenure/process.hpp>

#include <cstdio>

int main() { return std::fopen("/dev/null", "r") == nullptr && errno == ENOTSUP ? 0 : 1; }
