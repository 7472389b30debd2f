// Decodes the input as an .eh_frame_hdr followed by its entries, and as a bare FDE.
#include <cstdint>
#include <cstdlib>
#include <tenure/detail/stack/unwind_table.hpp>

namespace {

// What the walk relies on without checking.
void check(const tenure::detail::unwind_step& step) {
  using tenure::detail::step_rule;
  if (step.rule >= step_rule::outermost) return;
  if (step.return_slot >= 0 || step.fp_slot > 0) std::abort();
  if (step.rule == step_rule::from_sp && (step.cfa + step.return_slot < 0 || step.cfa + step.fp_slot < 0)) std::abort();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace tenure::detail;
  if (size < 2) return 0;
  const address_range bounds{address_of(data + 2), address_of(data + size)};
  check(decode_step(bounds, bounds.begin, bounds.begin + data[0]));
  check(frame_program().step_at(bounds, bounds.begin + data[1], data[0]));
  return 0;
}
