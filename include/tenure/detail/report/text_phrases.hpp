// The words for amounts and frames in a text report.
#pragma once

#include <tenure/detail/report/merge.hpp>
#include <tenure/detail/symbols/spelling.hpp>

TENURE_DETAIL_OPEN(detail)

namespace phrase {

inline std::string counted(std::uint64_t count, std::string_view noun) {
  return join({decimal(count), " ", noun, count == 1 ? "" : "s"});
}

inline std::string bytes_in(const amount& size, std::string_view noun) {
  if (size.bytes == 0 && noun != "block") return counted(size.count, noun);
  return join({counted(size.bytes, "byte"), " in ", counted(size.count, noun)});
}

/// "block", "blocks", or a type's name, which has no plural.
inline std::string noun_of(const finding& found, bool one) {
  const bool is_word = found.resource != resource_class::wrapped && found.resource != resource_class::stream;
  return join({found.name.empty() ? std::string_view("block") : found.name, is_word && !one ? "s" : ""});
}

/// "64 bytes in 2 blocks", "1 fi_info (120 bytes)", "1 descriptor (/etc/hosts)".
inline std::string what_is(const finding& found) {
  std::string out = join({decimal(found.size.count), " ", noun_of(found, found.size.count == 1)});
  const bool is_memory = found.resource == resource_class::heap || found.resource == resource_class::mapping;
  if (is_memory) out = join({counted(found.size.bytes, "byte"), " in ", out});
  const std::string bytes = is_memory || found.size.bytes == 0 ? "" : counted(found.size.bytes, "byte");
  if (!bytes.empty() || !found.detail.empty()) {
    append(out, {" (", bytes, !bytes.empty() && !found.detail.empty() ? ", " : "", found.detail, ")"});
  }
  return out;
}

/// "508 bytes in 9 blocks and 1 descriptor": all the blocks, then each other kind.
inline std::string what_is_held(const finding& found) {
  finding sum;
  for (const finding& each : found.held) {
    if (each.resource == resource_class::heap) add_to(sum.size, each.size);
  }
  std::string out = sum.size.count != 0 ? what_is(sum) : "";
  key_map seen;
  for (const finding& first : found.held) {
    if (first.resource == resource_class::heap || seen[hash_of(first.name)]++ != 0) continue;
    sum.resource = first.resource;
    sum.name = first.name;
    sum.size = {};
    for (const finding& each : found.held) {
      if (each.name == first.name) add_to(sum.size, each.size);
    }
    append(out, {out.empty() ? "" : " and ", what_is(sum)});
  }
  return out;
}

/// The growth of a finding and what it holds together: all their bytes, and how many there are of the kind of `part`.
inline finding growth_with_held(const finding& found, const finding& part) {
  finding sum;
  sum.resource = part.resource;
  sum.name = part.name;
  sum.series.resize(found.series.size());
  for (std::size_t at = 0; at <= found.held.size(); ++at) {
    const finding& each = at == 0 ? found : found.held[at - 1];
    const bool is_alike = each.resource == part.resource && each.name == part.name;
    sum.bytes_per_cycle += each.bytes_per_cycle;
    if (is_alike) sum.count_per_cycle += each.count_per_cycle;
    for (std::size_t point = 0; point < sum.series.size() && point < each.series.size(); ++point) {
      add_to(sum.series[point], {is_alike ? each.series[point].count : 0, each.series[point].bytes});
    }
  }
  return sum;
}

/// "+280 bytes, +2 blocks and +1 descriptor per cycle", with what it holds.
inline std::string rate_of(const finding& found) {
  const auto term = [](double rate) {
    return join({rate < 0 ? "" : "+", fraction(rate, rate < 1 && rate > -1 ? 3 : rate < 100 ? 1 : 0), " "});
  };
  const std::string bytes = term(growth_with_held(found, found).bytes_per_cycle);
  std::string out, last = bytes == "+0 " ? "" : join({bytes, bytes == "+1 " ? "byte" : "bytes"});
  key_map seen;
  for (std::size_t at = 0; at <= found.held.size(); ++at) {
    const finding& each = at == 0 ? found : found.held[at - 1];
    if (seen[hash_of(each.name) + static_cast<unsigned>(each.resource)]++ != 0) continue;
    const std::string count = term(growth_with_held(found, each).count_per_cycle);
    if (count == "+0 " && !last.empty()) continue;
    append(out, {out.empty() ? "" : ", ", last});
    last = join({count, noun_of(each, count == "+1 ")});
  }
  return join({out, out.empty() ? "" : " and ", last, " per cycle"});
}

inline std::string module_and_offset(const frame& call) {
  if (call.module.empty()) return join({"<unknown module> 0x", in_base(call.address, 16)});
  return join({base_name(call.module), "+0x", in_base(call.offset, 16)});
}

/// "client.cpp:20" or "libfabric.so.1+0x2f42d"; empty for an intercepted call.
inline std::string position(const frame& call, bool full_path) {
  if (is_intercepted_call(call)) return {};
  if (call.file.empty())
    return full_path && !call.module.empty() ? join({call.module, "+0x", in_base(call.offset, 16)})
                                             : module_and_offset(call);
  return join({full_path ? call.file : base_name(call.file), call.line != 0 ? ":" : "",
               call.line != 0 ? decimal(call.line) : ""});
}

/// "copy_info (client.cpp:20)".
inline std::string site(const frame& call) {
  if (call.function.empty()) return position(call, false);
  if (is_intercepted_call(call)) return short_name(call.function);
  return join({short_name(call.function), " (", position(call, false), ")"});
}

/// What the frame at `lead` called: "malloc", "fi_dupinfo". Empty if it is the innermost.
inline std::string callee(const call_stack& stack, std::size_t lead) {
  if (lead == 0) return {};
  const frame& call = stack[lead - 1];
  return call.function.empty() ? position(call, false) : short_name(call.function);
}

/// The whole signature, unless it is the standard library's or would fill a line.
inline std::string signature(const frame& call) {
  std::string name = call.function;
  replace_all(name, "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >", "std::string");
  replace_all(name, "std::basic_string_view<char, std::char_traits<char> >", "std::string_view");
  return is_intercepted_call(call) || is_standard_library(call) || name.size() > 100 ? short_name(name) : name;
}

inline bool same_position(const frame& a, const frame& b) noexcept {
  return a.function == b.function && a.module == b.module && a.file == b.file && a.line == b.line &&
         (a.line != 0 || a.offset == b.offset);
}

/// Whether both were acquired during one call that the user's code made.
inline bool from_same_call(const finding& part, const finding& whole) noexcept {
  if (part.lead == 0 || whole.lead == 0 || part.lead >= part.stack.size() || whole.lead >= whole.stack.size()) {
    return false;
  }
  if (part.stack[part.lead - 1].function != whole.stack[whole.lead - 1].function) return false;
  // Deeper stacks are cut sooner, so only what both have is compared.
  for (std::size_t i = 0; part.lead + i < part.stack.size() && whole.lead + i < whole.stack.size(); ++i) {
    if (!same_position(part.stack[part.lead + i], whole.stack[whole.lead + i])) return false;
  }
  return true;
}

}  // namespace phrase
TENURE_DETAIL_CLOSE
