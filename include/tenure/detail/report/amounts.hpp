// Sums and hashes of findings.
#pragma once

#include <tenure/detail/base/key_index.hpp>
#include <tenure/detail/report/value.hpp>
#include <tenure/detail/symbols/origin.hpp>

TENURE_DETAIL_OPEN(detail)

inline void add_to(amount& total, const amount& part) noexcept {
  total.count += part.count;
  total.bytes += part.bytes;
}

inline bool is_nothing(const amount& size) noexcept { return (size.count | size.bytes) == 0; }

inline bool is_larger(const amount& a, const amount& b) noexcept {
  return a.bytes != b.bytes ? a.bytes > b.bytes : a.count > b.count;
}

inline void add_growth(finding& sum, const finding& part) noexcept {
  sum.count_per_cycle += part.count_per_cycle;
  sum.bytes_per_cycle += part.bytes_per_cycle;
  for (std::size_t at = 0; at < sum.series.size() && at < part.series.size(); ++at)
    add_to(sum.series[at], part.series[at]);
}

inline bool is_new_detail(std::string_view details, std::string_view more) noexcept {
  return !ends_with(details, "...") && !contains(details, more);
}

/// "/etc/hosts, /etc/passwd, ...".
inline std::string with_detail(std::string_view details, std::string_view more) {
  constexpr std::size_t enough = 120;
  return join({details, details.empty() ? "" : ", ", details.size() < enough ? more : "..."});
}

template <class Finding>
amount held_by(const Finding& found) noexcept {
  amount total;
  for (const Finding& each : found.held) add_to(total, each.size);
  return total;
}

/// Two calls on one line look the same; without a line, the offset tells them apart.
inline void add_position(text_hash& hash, const frame& call) noexcept {
  hash.add(call.function);
  hash.add(call.module);
  hash.add(call.file);
  hash.add(call.line != 0 ? call.line : call.offset);
}

inline std::uint64_t excess(std::uint64_t value, std::uint64_t over) noexcept {
  return value > over ? value - over : 0;
}

/// By how much `after` is more than `before`.
inline amount rise_from(const amount& before, const amount& after) noexcept {
  return {excess(after.count, before.count), excess(after.bytes, before.bytes)};
}

inline std::uint64_t appearance_of(const finding& found) noexcept {
  text_hash hash;
  hash.add(static_cast<std::uint64_t>(found.problem));
  hash.add(static_cast<std::uint64_t>(found.resource));
  hash.add(static_cast<std::uint64_t>(found.state));
  hash.add((found.fails ? 1U : 0U) | (found.cycle ? 2U : 0U));
  hash.add(found.replay);
  hash.add(found.series.size());
  for (const std::string* text : {&found.name, &found.detail, &found.reason, &found.other_role}) hash.add(*text);
  for (const call_stack* stack : {&found.stack, &found.other_stack}) {
    const std::size_t size = visible_size(*stack);
    hash.add(size);
    for (std::size_t i = 0; i < size; ++i) add_position(hash, (*stack)[i]);
  }
  return hash.value();
}

TENURE_DETAIL_CLOSE
