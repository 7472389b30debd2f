// Includes only the allocator, so the settings are what start the recording.
#include <tenure/allocator.hpp>
#include <vector>

namespace {
const std::vector<int, tenure::allocator<int>> table(1000);
}  // namespace
