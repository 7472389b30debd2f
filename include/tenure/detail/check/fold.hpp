// Snapshot in, findings out: one mistake is one finding, with all that it holds folded under it.
#pragma once

#include <tenure/detail/check/block_contents.hpp>
#include <tenure/detail/check/check_context.hpp>
#include <tenure/detail/report/merge.hpp>

TENURE_DETAIL_OPEN(detail)

/// The edges of a snapshot by item, forwards or backwards.
class adjacency {
 public:
  bool build(const snapshot& taken, bool backwards) noexcept {
    if (!starts_.resize(taken.items.size() + 2) || !targets_.resize(taken.edges.size())) return false;
    for (const snapshot_edge& edge : taken.edges) ++starts_[(backwards ? edge.to : edge.from) + 2];
    for (std::size_t i = 2; i < starts_.size(); ++i) starts_[i] += starts_[i - 1];
    for (const snapshot_edge& edge : taken.edges) {
      targets_[starts_[(backwards ? edge.to : edge.from) + 1]++] = backwards ? edge.from : edge.to;
    }
    return true;
  }

  /// Visits what `first` leads to, without recursion. `claim(item)` returns false to stop there.
  template <class Claim>
  void spread(std::uint32_t first, page_vector<std::uint32_t>& pending, Claim claim) const noexcept {
    for (pending.push_back(first); !pending.empty();) {
      const std::uint32_t from = pending.pop_back();
      for (std::uint32_t i = starts_[from]; i < starts_[from + 1]; ++i) {
        if (claim(targets_[i])) pending.push_back(targets_[i]);
      }
    }
  }

 private:
  page_vector<std::uint32_t> starts_, targets_;
};

struct folded_item {
  std::uint32_t root;   // The item that it is listed under, plus one.
  std::uint32_t group;  // For a root, its finding.
  bool seen, in_cycle;
};

/// Gives each item a root that nothing else holds. Of a cycle, the root is a wrapped member or else the earliest site.
inline bool find_roots(const snapshot& taken, page_vector<folded_item>& folded) noexcept {
  adjacency forwards, backwards;
  page_vector<std::uint32_t> starts, pending, leaders;
  if (!folded.resize(taken.items.size()) || !leaders.resize(taken.items.size()) || !forwards.build(taken, false) ||
      !backwards.build(taken, true)) {
    return false;
  }
  for (std::uint32_t item = 0; item < folded.size(); ++item) {
    if (folded[item].seen) continue;
    folded[item].seen = true;
    starts.push_back(item);
    forwards.spread(item, pending, [&](std::uint32_t to) { return !folded[to].seen && (folded[to].seen = true); });
  }
  // Nothing leads to the last start but its own cycle, or an earlier search would have met it. The same holds for the
  // last one that remains after each round.
  const auto rank = [&](std::uint32_t item) {
    return std::uint64_t{taken.items[item].resource != resource_class::wrapped} << 32 | taken.items[item].stack_order;
  };
  while (!starts.empty()) {
    const std::uint32_t start = starts.pop_back();
    if (folded[start].root != 0) continue;
    folded[start].root = start + 1;
    forwards.spread(start, pending,
                    [&](std::uint32_t to) { return folded[to].root == 0 && (folded[to].root = start + 1) != 0; });
    std::uint32_t& leader = leaders[start] = start;
    backwards.spread(start, pending, [&](std::uint32_t from) {
      if (folded[from].in_cycle || folded[from].root != start + 1) return false;
      if (rank(from) < rank(leader)) leader = from;
      return folded[from].in_cycle = true;
    });
  }
  for (folded_item& each : folded) each.root = leaders[each.root - 1] + 1;
  return !starts.failed() && !pending.failed();
}

inline const char* reason_for(excuse why) noexcept {
  switch (why) {
    case excuse::on_live_stack: return "a live stack holds it";
    case excuse::in_static_storage: return "static or thread storage holds it; the check at exit judges it";
    case excuse::mixed_modes: return "an untracked source file may have released it";
    case excuse::stale_records: return "its release may have gone unrecorded";
    case excuse::third_party: return "a third-party library made it";
    case excuse::set_up: return "a static's initialiser or a call_once made it";
    case excuse::held_by_global: return "a global holds it";
    case excuse::held_by_library: return "a library holds it for itself";
    case excuse::running_at_exit: return "still running at exit";
    case excuse::key: return "keys are only listed";
    case excuse::object_at_exit: return "at exit these are only listed";
    case excuse::unconfirmed: return "no pointer to it was found, but part of the process could not be scanned";
    default: return "";
  }
}

/// Groups a snapshot's items into `findings`, which is empty, and adds them to the totals of `result`.
class folding {
 public:
  folding(const snapshot& taken, finding_list& findings, report& result, bool wants_text = false) noexcept
      : taken_(taken), findings_(findings), result_(result), contents_(wants_text) {}

  /// False if memory ran out.
  bool run() {
    result_.reachable = taken_.reachable;
    page_vector<folded_item> folded;
    if (taken_.items.empty()) return true;
    if (!find_roots(taken_, folded)) return false;
    for (std::uint32_t index = 0; index < folded.size(); ++index) {
      if (folded[index].root == index + 1) folded[index].group = add_root(taken_.items[index], folded[index].in_cycle);
    }
    for (std::uint32_t index = 0; index < folded.size(); ++index) {
      const std::uint32_t root = folded[index].root - 1;
      if (root != index) add_held(taken_.items[index], folded[index].in_cycle, folded[root].group);
    }
    return true;
  }

 private:
  static std::uint64_t site_of(const snapshot_item& item, bool in_cycle) noexcept {
    return std::uint64_t{in_cycle} << 38 | std::uint64_t{item.type} << 24 | item.stack;
  }

  std::uint32_t add_root(const snapshot_item& item, bool in_cycle) {
    const std::size_t group =
        roots_.number(site_of(item, in_cycle) | std::uint64_t{static_cast<std::uint8_t>(item.state)} << 40 |
                      std::uint64_t{static_cast<std::uint8_t>(item.why)} << 48 | std::uint64_t{item.is_running} << 56);
    if (group == findings_.all.size()) {
      start(findings_.all, item, item.is_running ? leak_state::reachable : item.state, in_cycle);
      calls_.push_back(0);
    }
    packed_finding& found = findings_.all[group];
    add(found, item);
    if (item.fails()) add_to(item.is_running ? result_.reachable : result_.lost, {1, item.bytes});
    const unsigned call = item.is_second ? 2 : 1;
    if ((calls_[group] & call) != 0 || item.is_again) found.repeats = true;
    calls_[group] |= call;
    if (item.state == leak_state::possibly_lost) add_to(result_.possibly_lost, {1, item.bytes});
    return static_cast<std::uint32_t>(group);
  }

  void add_held(const snapshot_item& item, bool in_cycle, std::uint32_t group) {
    std::vector<packed_finding>& held = findings_.all[group].held;
    const auto place =
        static_cast<std::size_t>(held_.add(site_of(item, in_cycle) | std::uint64_t{group} << 39, held.size()));
    if (place == held.size()) start(held, item, leak_state::indirectly_lost, in_cycle);
    add(held[place], item);
    add_to(result_.indirectly_lost, {1, item.bytes});
  }

  void start(std::vector<packed_finding>& to, const snapshot_item& item, leak_state state, bool in_cycle) const {
    finding form;
    form.resource = item.resource;
    form.state = state;
    form.fails = item.fails();
    form.name = item.name;
    form.reason = item.is_again ? "another like it is left from before, so this is no set-up" : reason_for(item.why);
    form.cycle = in_cycle;
    findings_.add_shared(to, form, item.stack);
  }

  void add(packed_finding& found, const snapshot_item& item) {
    if (item.resource == resource_class::heap) {
      const address_range block{item.address, static_cast<std::uintptr_t>(item.address + item.bytes)};
      const bool is_first = found.size.count == 0;
      if (is_first || found.form->vtable != 0)
        findings_.set(found, &finding::vtable, contents_.common_vtable(*found.form, is_first, block));
      if (contents_.lacks_text(*found.form)) findings_.set_text(found, &finding::text, contents_.text_in(block));
    }
    add_to(found.size, {1, item.bytes});
    if (item.detail != 0 && is_new_detail(found.form->detail, &taken_.text[item.detail]))
      findings_.set_text(found, &finding::detail, with_detail(found.form->detail, &taken_.text[item.detail]));
  }

  const snapshot& taken_;
  finding_list& findings_;
  report& result_;
  block_contents contents_;
  key_index roots_;
  key_map held_;                      // Places in what a root holds.
  std::vector<std::uint64_t> calls_;  // For each root, whether it has a call's first resource, and its second.
};

TENURE_DETAIL_CLOSE
