// Joins findings that a reader could not tell apart, and puts them in order.
#pragma once

#include <cstdint>
#include <tenure/detail/base/plain_list.hpp>
#include <tenure/detail/base/strings.hpp>
#include <tenure/detail/report/value.hpp>
#include <tenure/detail/symbols/origin.hpp>
#include <utility>
#include <vector>

namespace tenure::detail {

inline void add_to(amount& total, const amount& part) noexcept {
  total.count += part.count;
  total.bytes += part.bytes;
}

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

/// Drops each finding whose byte in `taken` is set, keeping the order.
inline void remove_taken(std::vector<finding>& findings, const std::string& taken) {
  std::vector<finding> kept;
  for (std::size_t i = 0; i < findings.size(); ++i) {
    if (taken[i] == 0) kept.push_back(std::move(findings[i]));
  }
  findings.swap(kept);
}

/// Stands for the element at `index` while a list is sorted, by each key in turn. One qsort serves every list.
struct ranked {
  std::uint64_t keys[3];
  std::size_t index;
};

inline void sort_ranked(plain_list<ranked>& list) {
  list.sort([](const void* left, const void* right) {
    const ranked& a = *static_cast<const ranked*>(left);
    const ranked& b = *static_cast<const ranked*>(right);
    for (std::size_t i = 0; i < 3; ++i) {
      if (a.keys[i] != b.keys[i]) return a.keys[i] < b.keys[i] ? -1 : 1;
    }
    return a.index < b.index ? -1 : a.index > b.index ? 1 : 0;
  });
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
  plain_list<ranked> order;
  for (std::size_t i = 0; i < findings.size(); ++i) order.push_back({{appearance_of(findings[i]), 0, 0}, i});
  sort_ranked(order);
  std::string taken(findings.size(), 0);
  for (std::size_t first = 0, i = 1; i < order.size(); ++i) {
    if (order[i].keys[0] != order[first].keys[0]) {
      first = i;
      continue;
    }
    finding& kept = findings[order[first].index];
    finding& twin = findings[order[i].index];
    add_to(kept.size, twin.size);
    kept.count_per_cycle += twin.count_per_cycle;
    kept.bytes_per_cycle += twin.bytes_per_cycle;
    for (std::size_t at = 0; at < kept.series.size() && at < twin.series.size(); ++at) {
      add_to(kept.series[at], twin.series[at]);
    }
    for (finding& each : twin.held) kept.held.push_back(std::move(each));
    if (kept.chain.empty()) kept.chain.swap(twin.chain);
    taken[order[i].index] = 1;
  }
  remove_taken(findings, taken);
}

/// Failing ones first, then by bytes and count, with what they hold.
inline void sort_findings(std::vector<finding>& findings) {
  if (findings.size() < 2) return;
  plain_list<ranked> order;
  for (std::size_t i = 0; i < findings.size(); ++i) {
    amount total = held_by(findings[i]);
    add_to(total, findings[i].size);
    order.push_back({{findings[i].fails ? 0U : 1U, ~total.bytes, ~total.count}, i});
  }
  sort_ranked(order);
  std::vector<finding> sorted;
  sorted.reserve(order.size());
  for (const ranked& each : order) sorted.push_back(std::move(findings[each.index]));
  findings.swap(sorted);
}

}  // namespace tenure::detail
