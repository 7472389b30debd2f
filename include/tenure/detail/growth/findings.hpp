// Makes one finding of the sites that grow by one mistake, and says what keeps each alive.
#pragma once

#include <tenure/detail/check/chains.hpp>
#include <tenure/detail/check/inventory.hpp>

TENURE_DETAIL_OPEN(detail)

/// A live wrapper, descriptor or thread fails a scope too, but may yet be released.
inline bool is_lost_memory(const finding& found) noexcept {
  return found.fails && found.problem == problem::leak &&
         (found.resource == resource_class::heap || found.resource == resource_class::mapping ||
          found.resource == resource_class::stream);
}

/// Whether `inner` was captured during the call that `outer` stands for. A deeper stack is cut sooner.
inline bool made_during(const call_stack& inner, const call_stack& outer) noexcept {
  if (outer.size() < 2 || !is_intercepted_call(outer[0])) return false;
  std::size_t at = 1;
  while (at < inner.size() && inner[at].address != outer[1].address) ++at;
  if (at >= inner.size()) return false;
  for (std::size_t other = 1; at < inner.size() && other < outer.size(); ++at, ++other) {
    if (inner[at].address != outer[other].address) return false;
  }
  return true;
}

class growth_findings {
 public:
  /// `scanned` is a leak check of the later cycles.
  explicit growth_findings(const report& scanned) noexcept : scanned_(scanned) {}

  void add(finding found, const live_site& site) {
    places_.add(finding_fingerprint(found.name, found.stack), entries_.size());
    entries_.push_back({std::move(found), site.newest, entries_.size()});
  }

  /// False if there are none.
  bool move_to(report& result, std::uintptr_t resume_pc) {
    find_chains(resume_pc);
    for (const finding& found : scanned_.findings) learn_from(found);
    for (std::size_t at = 0; at < entries_.size(); ++at) {
      if (entries_[at].found.resource != resource_class::heap) adopt_parts(at);
    }
    for (std::size_t at = 0; at < entries_.size(); ++at) follow_chain(at);
    for (std::size_t at = 0; at < entries_.size(); ++at) {
      if (root_of(at) == at) continue;
      entries_[at].found.chain.clear();
      entries_[root_of(at)].found.held.push_back(std::move(entries_[at].found));
    }
    for (std::size_t at = 0; at < entries_.size(); ++at) {
      if (root_of(at) == at) result.findings.push_back(std::move(entries_[at].found));
    }
    return !entries_.empty();
  }

 private:
  struct entry {
    finding found;
    disguised newest;
    std::size_t holder;  // Its own place if nothing holds it.
  };
  static constexpr std::size_t nowhere = ~std::size_t{0};

  std::size_t place_of(std::string_view name, const call_stack& stack) {
    const std::uint64_t* place = places_.find(finding_fingerprint(name, stack));
    return place != nullptr ? static_cast<std::size_t>(*place) : nowhere;
  }

  std::size_t root_of(std::size_t at) const noexcept {
    while (entries_[at].holder != at) at = entries_[at].holder;
    return at;
  }

  /// The first holder stays.
  void put_under(std::size_t part, std::size_t whole) noexcept {
    if (part != nowhere && whole != nowhere && entries_[part].holder == part && root_of(whole) != part)
      entries_[part].holder = whole;
  }

  void find_chains(std::uintptr_t resume_pc) {
    const auto is_memory = [](const entry& each) { return each.found.size.bytes != 0; };
    if (std::none_of(entries_.begin(), entries_.end(), is_memory)) return;
    page_vector<std::uintptr_t> targets;
    for (const entry& each : entries_) targets.push_back(is_memory(each) ? each.newest.address() : 0);
    std::vector<std::vector<chain_link>> chains = chains_to(targets, resume_pc);
    for (std::size_t at = 0; at < chains.size(); ++at) entries_[at].found.chain.swap(chains[at]);
  }

  void learn_from(const finding& left) {
    const std::size_t place = left.problem == problem::leak ? place_of(left.name, left.stack) : nowhere;
    if (place == nowhere) return;
    finding& found = entries_[place].found;
    if (found.detail.empty()) found.detail = left.detail;
    if (left.fails && (left.resource != resource_class::wrapped || found.chain.empty())) found.state = left.state;
    if (is_lost_memory(left)) {
      found.chain.clear();
      if (found.detail.empty()) found.detail = "lost";
    }
    for (const finding& each : left.held) {
      const std::size_t part = place_of(each.name, each.stack);
      if (part == nowhere || part == place) continue;
      put_under(part, place);
      if (entries_[part].holder == place) entries_[part].found.state = leak_state::indirectly_lost;
    }
  }

  /// A stream's descriptor, what the C library allocates for a thread or a timer, and the raw side of a wrapped value.
  void adopt_parts(std::size_t whole) noexcept {
    const entry& owner = entries_[whole];
    const resource_class sort = owner.found.resource;
    for (std::size_t at = 0; at < entries_.size(); ++at) {
      const finding& part = entries_[at].found;
      const bool same_value = sort == resource_class::wrapped && part.resource != sort &&
                              entries_[at].newest.get() == owner.newest.get() &&
                              part.size.count == owner.found.size.count;
      const bool same_call =
          (sort == resource_class::stream || sort == resource_class::thread || sort == resource_class::key) &&
          part.resource != sort && made_during(part.stack, owner.found.stack);
      if (same_value || same_call) put_under(at, whole);
    }
  }

  /// What only a growing block leads to is part of that block's growth.
  void follow_chain(std::size_t part) {
    for (const chain_link& link : entries_[part].found.chain) {
      if (link.stack.empty()) continue;
      std::size_t whole = place_of("block", link.stack);
      for (std::size_t at = 0; whole == nowhere && at < entries_.size(); ++at) {
        const finding& other = entries_[at].found;
        if (other.resource == resource_class::stream && made_during(link.stack, other.stack)) whole = at;
      }
      if (whole == nowhere) continue;
      // A table that is resized now and then is not the cause: its entries are.
      if (entries_[whole].found.size.count <= 1) {
        put_under(whole, part);
      } else {
        put_under(part, whole);
      }
    }
  }

  const report& scanned_;
  std::vector<entry> entries_;
  key_map places_;  // In entries_.
};

TENURE_DETAIL_CLOSE
