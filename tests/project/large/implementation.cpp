#include <tenure/implementation.hpp>
