// What is live, summed by site, and the reports that list it.
#pragma once

#include <tenure/detail/check/run_check.hpp>

TENURE_DETAIL_OPEN(detail)

/// The same for stacks that differ only in their ids, as in two forked children, or when a library is loaded again
/// at another address. Frames from the one that returns to `boundary` outwards are left out.
inline std::uint64_t site_fingerprint(const registry& state, type_id type, stack_id id,
                                      std::uintptr_t boundary = 0) noexcept {
  const stack_view calls = state.stacks[id];
  const auto mixed = [](std::uint64_t hash, std::uint64_t part) { return ((hash ^ hash >> 29U) + part) * hash_factor; };
  std::uint64_t hash = mixed(type, hash_of(calls.label()));
  for (std::size_t i = 0; i < calls.size() && calls[i].pc != boundary; ++i)
    hash = mixed(hash, calls[i].pc - calls.module(i).loaded.bias + calls.module(i).path_hash);
  return hash;
}

/// The same idea for a finding whose stack has no names yet.
inline std::uint64_t finding_fingerprint(std::string_view name, const call_stack& stack,
                                         std::uintptr_t boundary = 0) noexcept {
  text_hash hash;
  hash.add(name);
  for (const frame& call : stack) {
    if (boundary != 0 && call.address == boundary) break;
    hash.add(base_name(call.module));
    hash.add(call.offset);
  }
  return hash.value();
}

struct live_site {
  type_id type;
  stack_id stack;
  std::uint64_t fingerprint;
  amount live;
  disguised newest;  // The address or value of one of its latest resources.
  std::uint64_t newest_epoch;
  const char* detail;  // That one's, or null.
};

/// A site keeps its place from one count to the next. Call through as_internal_work.
class inventory {
 public:
  void count() {
    refresh_raw_resources();
    for (live_site& site : sites_) site.live = {};
    for_each_live([&](const live_record& each) {
      live_site& site = site_of(each.type, each.stack);
      if (site.live.count++ == 0 || each.epoch > site.newest_epoch ||
          (each.epoch == site.newest_epoch && each.address > site.newest.get())) {
        site.newest.set(each.address);
        site.newest_epoch = each.epoch;
        site.detail = each.detail;
      }
      site.live.bytes += each.bytes;
    });
  }

  const std::vector<live_site>& sites() const noexcept { return sites_; }

  /// Of one type, or with 0 of all.
  amount total(type_id type = 0) const noexcept {
    amount sum;
    for (const live_site& site : sites_) {
      if (type == 0 || site.type == type) add_to(sum, site.live);
    }
    return sum;
  }

 private:
  live_site& site_of(type_id type, stack_id stack) {
    const std::uint64_t key = std::uint64_t{type} << 32U | stack;
    if (key == last_key_) return sites_[last_place_];
    const std::uint64_t* known = by_id_.find(key);
    const std::uint64_t fingerprint = known == nullptr ? site_fingerprint(*the_registry(), type, stack) : 0;
    last_place_ =
        static_cast<std::size_t>(known != nullptr ? *known : by_id_[key] = by_fingerprint_.number(fingerprint));
    if (last_place_ == sites_.size()) sites_.push_back({type, stack, fingerprint, {}, {}, 0, nullptr});
    last_key_ = key;
    return sites_[last_place_];
  }

  std::vector<live_site> sites_;
  key_map by_id_;  // Places in sites_, as are the numbers below.
  key_index by_fingerprint_;
  std::uint64_t last_key_ = 0;
  std::size_t last_place_ = 0;
};

/// Whether `caller` looked the function up by name at run time, as a script's foreign function interface does.
inline bool is_called_by_name(const frame& callee, const frame& caller) {
  if (callee.module == caller.module || callee.module.empty() || is_plumbing(caller)) return false;
  const symbol_table::symbol* function = names_in(callee.module).table.at(callee.offset);
  return function != nullptr && function->is_exported && !names_in(caller.module).table.imports(function->name);
}

/// A script has no frames of its own, and an interpreter's have no lines: its call into C is what to name.
inline void lead_with_foreign_call(finding& found, const ownership& owner) {
  for (finding& each : found.held) lead_with_foreign_call(each, owner);
  if (found.stack.empty()) return;
  const bool has_users = is_users(found.stack[found.lead], owner);
  if (has_users && found.stack[found.lead].line != 0) return;
  std::size_t at = has_users ? found.lead : found.stack.size() - 1;
  while (at > 0 && !is_called_by_name(found.stack[at - 1], found.stack[at])) --at;
  if (at == 0 || at == found.lead) return;
  found.lead = at;
  found.callee.clear();
}

inline void index_blocks(std::vector<finding>& findings, key_map& by_fingerprint) {
  for (finding& found : findings) {
    // A clean check, which has at most set-up to list, is spared the walk.
    if (found.resource == resource_class::heap && (found.problem == problem::leak || found.problem == problem::growth))
      by_fingerprint[finding_fingerprint(found.name, found.stack)] = address_of(&found);
    index_blocks(found.held, by_fingerprint);
  }
}

/// Fills in `vtable` and `text` from the blocks that each finding's site has live now. The stacks have no names yet.
inline void look_into_live_blocks(const registry& state, report& result) {
  key_map by_fingerprint, by_stack, seen;
  index_blocks(result.findings, by_fingerprint);
  if (by_fingerprint.size() == 0) return;
  block_contents contents(state.options.show_text);
  for_each_live([&](const live_record& each) {
    if (each.category != resource_class::heap) return;
    const std::uint64_t* place = by_stack.find(each.stack);
    if (place == nullptr)
      place = &(by_stack[each.stack] = by_fingerprint[finding_fingerprint(each.name, unnamed_stack(each.stack))]);
    if (*place == 0) return;
    finding& found = *pointer_to<finding>(static_cast<std::uintptr_t>(*place));
    const address_range block{each.address, static_cast<std::uintptr_t>(each.address + each.bytes)};
    found.vtable = contents.common_vtable(found, seen[*place]++ == 0, block);
    if (contents.lacks_text(found)) found.text = contents.text_in(block);
  });
  wipe_dead_stack();
}

/// The last step of a check that counts resources and does not scan for them.
inline void finish_counted_check(const registry& state, report& result) {
  look_into_live_blocks(state, result);
  finish_check(state, result);
  for (finding& found : result.findings) lead_with_foreign_call(found, {result.program, state.options.third_party});
}

/// As make_check, for `work(registry, report)` and that step.
template <class Work>
report counted_check(check_kind kind, Work work) {
  return make_check(kind, [&](thread_state& own, report& result) {
    work(*own.home, result);
    finish_counted_check(*own.home, result);
  });
}

inline void list_sites(registry& state, const inventory& counted, report& result) {
  for (const live_site& site : counted.sites()) {
    if (site.live.count != 0) result.findings.push_back(finding_for_site(state, site.type, site.stack, site.live));
  }
  result.reachable = counted.total();
}

TENURE_DETAIL_CLOSE
