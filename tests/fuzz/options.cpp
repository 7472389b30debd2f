#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <string>
#include <tenure/detail/settings/parse.hpp>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string text(reinterpret_cast<const char*>(data), size);
  tenure::detail::settings options;
  options.errors = tenure::detail::error_stream{-1};
  tenure::detail::parse_lsan_settings(options, text.c_str());
  tenure::detail::parse_settings(options, text.c_str());
  if (options.depth == 0 || options.exitcode > 255 || (options.json[0] != '\0' && options.json[0] != '/')) std::abort();
  if (std::memchr(options.suppressions, 0, sizeof options.suppressions) == nullptr) std::abort();
  return 0;
}
