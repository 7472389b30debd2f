#define CATCH_CONFIG_MAIN
#include <tenure/catch2.hpp>
