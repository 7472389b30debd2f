// Joins findings that a reader could not tell apart, and puts them in order.
#pragma once

#include <algorithm>
#include <tenure/detail/base/key_index.hpp>
#include <tenure/detail/report/value.hpp>
#include <tenure/detail/symbols/origin.hpp>
#include <utility>

TENURE_DETAIL_OPEN(detail)

inline void add_to(amount& total, const amount& part) noexcept {
  total.count += part.count;
  total.bytes += part.bytes;
}

inline bool is_nothing(const amount& size) noexcept { return (size.count | size.bytes) == 0; }

inline amount held_by(const finding& found) noexcept {
  amount total;
  for (const finding& each : found.held) add_to(total, each.size);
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

inline void merge_alike(std::vector<finding>& findings) {
  if (findings.size() < 2) return;
  std::vector<finding> distinct;
  key_index places;
  for (finding& twin : findings) {
    const std::size_t place = places.number(appearance_of(twin));
    if (place == distinct.size()) {
      distinct.push_back(std::move(twin));
      continue;
    }
    finding& kept = distinct[place];
    add_to(kept.size, twin.size);
    kept.repeats = kept.problem == problem::leak;
    kept.count_per_cycle += twin.count_per_cycle;
    kept.bytes_per_cycle += twin.bytes_per_cycle;
    for (std::size_t at = 0; at < kept.series.size() && at < twin.series.size(); ++at) {
      add_to(kept.series[at], twin.series[at]);
    }
    for (finding& each : twin.held) kept.held.push_back(std::move(each));
    if (kept.chain.empty()) kept.chain.swap(twin.chain);
  }
  findings.swap(distinct);
}

/// Whether it fails for what a single call has left, which is often harmless.
inline bool is_single(const finding& found) noexcept {
  return found.fails && found.problem == problem::leak && !found.repeats;
}

/// Whether something fails besides what single calls have left.
inline bool has_worse_than_singles(const report& result) noexcept {
  for (const finding& each : result.findings) {
    if (each.fails && !is_single(each)) return true;
  }
  return false;
}

/// Failing ones first, then by bytes and count, with what they hold.
inline void sort_findings(std::vector<finding>& findings, bool singles_last = false) {
  if (findings.size() < 2) return;
  std::vector<amount> totals(findings.size());
  std::vector<std::uint64_t> order(findings.size());
  const finding* const all = findings.data();
  amount* const total = totals.data();
  for (std::size_t at = 0; at < findings.size(); ++at) add_to(total[order[at] = at] = held_by(all[at]), all[at].size);
  std::sort(order.data(), order.data() + order.size(), [&](std::uint64_t a, std::uint64_t b) {
    if (all[a].fails != all[b].fails) return all[a].fails;
    if (singles_last && is_single(all[a]) != is_single(all[b])) return is_single(all[b]);
    if (total[a].bytes != total[b].bytes) return total[a].bytes > total[b].bytes;
    return total[a].count != total[b].count ? total[a].count > total[b].count : a < b;
  });
  std::vector<finding> sorted;
  sorted.reserve(order.size());
  for (const std::uint64_t at : order) sorted.push_back(std::move(findings[static_cast<std::size_t>(at)]));
  findings.swap(sorted);
}

TENURE_DETAIL_CLOSE
