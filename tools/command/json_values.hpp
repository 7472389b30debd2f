// JSON in, the library's plain values out. Each function throws a failure that names the field that is wrong.
#pragma once

#include <tenure/detail/record/heap_frame.hpp>
#include <tenure/detail/report/value.hpp>
#include <variant>

#include "json_splitter.hpp"

namespace tenure::tool {

struct recording_end {
  std::uint64_t frames = 0, dropped = 0;
};

/// The first object of a file, which says what the file is.
std::variant<report, detail::recording_header> parse_first(const json_text& object);

/// Any later object of a recording; nothing for a type that this version does not know.
using recording_line = std::variant<std::monostate, detail::heap_site, detail::heap_frame, recording_end>;
recording_line parse_line(const json_text& object);

}  // namespace tenure::tool
