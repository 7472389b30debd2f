#include <cstdint>
#include <cstdlib>
#include <string_view>
#include <tenure/detail/report/json.hpp>
#include <tenure/detail/suppress/baseline_file.hpp>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace tenure::detail;
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  baseline_list allowed;
  parse_baseline(text, "fuzz", allowed);

  // Whatever a report's strings hold, it can be read back.
  tenure::report saved;
  saved.program = text;
  if (!parse_baseline(as_json(saved), "saved", allowed).empty()) std::abort();
  return 0;
}
