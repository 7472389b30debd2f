// GoogleTest starts a threadsafe death test on a stack of two pages.
#include <gtest/gtest.h>

#include <cstdlib>

TEST(Death, Aborts) { EXPECT_DEATH(std::abort(), ""); }
