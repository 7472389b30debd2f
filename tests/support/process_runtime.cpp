#include <tenure/implementation.hpp>
#include <tenure/process.hpp>
