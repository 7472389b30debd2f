#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <doctest/doctest.h>

bool contains(const char* path, const char* word);

TEST_CASE("a missing word") { CHECK(!contains("/etc/passwd", "no such user")); }
TEST_CASE("a word that is there") { CHECK(contains("/etc/passwd", "root")); }
