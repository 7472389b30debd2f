// The words for amounts and frames in a text report.
#pragma once

#include <tenure/detail/report/merge.hpp>
#include <tenure/detail/report/words.hpp>
#include <tenure/detail/symbols/spelling.hpp>

TENURE_DETAIL_OPEN(detail)

namespace phrase {

inline std::string plural(std::string_view noun) {
  return join({noun, ends_with(noun, "ss") || ends_with(noun, "ch") ? "es" : "s"});
}

inline std::string counted(std::uint64_t count, std::string_view noun) {
  return join({decimal(count), " ", noun, count == 1 ? "" : "s"});
}

inline std::string bytes_in(const amount& size, std::string_view noun) {
  if (size.bytes == 0 && noun != "block") return counted(size.count, noun);
  return join({counted(size.bytes, "byte"), " in ", counted(size.count, noun)});
}

/// "block", "blocks", or a type's name, which has no plural.
inline std::string noun_of(const finding& found, bool one) {
  constexpr std::size_t longest_type = 60;
  if (found.type == "string") return one ? "string" : "strings";
  if (found.type.size() > longest_type && ends_with(found.type, ">")) return short_name(found.type) + "<...>";
  if (!found.type.empty()) return found.type;
  const bool is_word = found.resource != resource_class::wrapped && found.resource != resource_class::stream;
  const std::string_view name = found.name.empty() ? std::string_view("block") : found.name;
  return is_word && !one ? plural(name) : join({name});
}

/// "64 bytes in 2 blocks", "1 fi_info (120 bytes)", "1 descriptor (/etc/hosts)".
inline std::string what_is(const finding& found) {
  std::string out = join({decimal(found.size.count), " ", noun_of(found, found.size.count == 1)});
  const bool is_memory =
      found.type.empty() && (found.resource == resource_class::heap || found.resource == resource_class::mapping);
  if (is_memory) out = join({counted(found.size.bytes, "byte"), " in ", out});
  const std::string bytes = is_memory || found.size.bytes == 0 ? "" : counted(found.size.bytes, "byte");
  if (!bytes.empty() || !found.detail.empty()) {
    append(out, {" (", bytes, !bytes.empty() && !found.detail.empty() ? ", " : "", found.detail, ")"});
  }
  return out;
}

inline std::string such_as(const finding& found) {
  return found.text.empty() ? "" : join({", such as \"", found.text, "\""});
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

/// Of what a finding holds, only the blocks of its own type are counted under that name.
inline std::string_view type_within(const finding& found, const finding& part) noexcept {
  return part.type == found.type ? std::string_view(part.type) : "";
}

/// The growth of a finding and what it holds together: all their bytes, and how many there are of the kind of `part`.
inline finding growth_with_held(const finding& found, const finding& part) {
  finding sum;
  sum.resource = part.resource;
  sum.name = part.name;
  sum.type = type_within(found, part);
  sum.series.resize(found.series.size());
  for (std::size_t at = 0; at <= found.held.size(); ++at) {
    const finding& each = at == 0 ? found : found.held[at - 1];
    const bool is_alike =
        each.resource == part.resource && each.name == part.name && type_within(found, each) == sum.type;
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
    const std::uint64_t kind = hash_of(each.name) + hash_of(type_within(found, each));
    if (seen[kind + static_cast<unsigned>(each.resource)]++ != 0) continue;
    const finding sum = growth_with_held(found, each);
    const std::string count = term(sum.count_per_cycle);
    if (count == "+0 " && !last.empty()) continue;
    append(out, {out.empty() ? "" : ", ", last});
    last = join({count, noun_of(sum, count == "+1 ")});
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

inline std::string callee(const finding& found) {
  if (!found.callee.empty()) return short_name(found.callee);
  return found.lead < found.stack.size() ? callee(found.stack, found.lead) : "";
}

/// "fi_enable, called at client.cpp:40".
inline std::string origin(const finding& found) {
  if (found.lead >= found.stack.size()) return "an unknown place";
  const frame& lead = found.stack[found.lead];
  if (found.lead == 0 || (found.callee.empty() && is_intercepted_call(found.stack[found.lead - 1]))) return site(lead);
  return join({callee(found), ", called at ", position(lead, false)});
}

/// The whole signature, unless it is the standard library's or would fill a line.
inline std::string signature(const frame& call) {
  const std::string name = with_usual_spelling(call.function);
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

/// CTest counts each "Direct leak of" and "Indirect leak of" as a defect, so only what fails may say them.
inline std::string headline(const finding& found, check_kind check) {
  const std::string what = what_is(found) + such_as(found);
  const std::string_view in = found.detail.empty() ? "" : ": ";
  switch (found.problem) {
    case problem::misuse:
      return join({"Misuse of ", found.resource == resource_class::wrapped ? "" : "a ", noun_of(found, true), in,
                   found.detail, found.size.count > 1 ? join({", in ", decimal(found.size.count), " calls"}) : ""});
    case problem::growth:
      return join({"Growth of ", rate_of(found), found.detail.empty() ? "" : join({" (", found.detail, ")"}),
                   such_as(found), ", from ", origin(found)});
    case problem::setup: return join({"Set-up of ", what});
    case problem::budget: return join({found.fails ? "Over budget: " : "In the budget: ", what});
    case problem::crash: return join({"Crash", in, found.detail});
    case problem::leak: break;
  }
  const bool reachable = found.state == leak_state::reachable, possible = found.state == leak_state::possibly_lost;
  std::string out;
  if (found.fails) {
    append(out, {found.state == leak_state::indirectly_lost ? "Indirect" : "Direct", " leak of ", what});
    if (found.resource != resource_class::thread)
      out += reachable ? ", still reachable" : possible ? ", possibly lost" : "";
  } else if (check == check_kind::difference) {
    append(out, {"New: ", what});
  } else {
    const bool is_inventory = only_lists(check) && !possible;
    append(out, {is_inventory ? "Live: "
                 : reachable  ? "Still reachable: "
                 : possible   ? "Possibly lost: "
                              : "Left: ",
                 what});
  }
  if (found.cycle) out += ", part of a cycle";
  if (!found.held.empty()) append(out, {", holding ", what_is_held(found)});
  return out;
}

}  // namespace phrase
TENURE_DETAIL_CLOSE
