// Live resources in, one frame of a recording out.
#pragma once

#include <string_view>
#include <tenure/detail/record/heap_layout.hpp>
#include <tenure/detail/report/merge.hpp>

TENURE_DETAIL_OPEN(detail)

/// Numbers the sites of a recording, from 1.
class site_register {
 public:
  /// The number of the kind with this class and name.
  std::uint32_t kind(resource_class resource, std::string_view name) {
    std::uint32_t at = 0;
    while (at < kinds_.size() && (kinds_[at].resource != resource || kinds_[at].name != name)) ++at;
    if (at == kinds_.size()) kinds_.push_back(kind_total{resource, std::string(name), {}});
    return at;
  }

  TENURE_DETAIL_INLINED std::uint32_t site(std::uint32_t kind, std::uint32_t stack) {
    const std::uint64_t key = std::uint64_t{kind} << 32U | stack;
    recent_site& recent = recent_[stack % recent_size];
    if (recent.site == 0 || recent.key != key) recent = {key, look_up(key)};
    return recent.site;
  }

  std::uint32_t kind_of(std::uint32_t site) const noexcept {
    return static_cast<std::uint32_t>(keys_[site - 1] >> 32U);
  }
  std::uint32_t stack_of(std::uint32_t site) const noexcept { return static_cast<std::uint32_t>(keys_[site - 1]); }

  /// By number, with nothing counted.
  const std::vector<kind_total>& kinds() const noexcept { return kinds_; }

 private:
  struct recent_site {
    std::uint64_t key;
    std::uint32_t site;
  };
  static constexpr std::size_t recent_size = 2048;

  __attribute__((noinline)) std::uint32_t look_up(std::uint64_t key) {
    if (keys_.size() == keys_.capacity()) keys_.reserve(2 * keys_.size() + 16);  // So that nothing fails half-way.
    const std::size_t at = index_.number(key);
    if (at == keys_.size()) keys_.push_back(key);
    return static_cast<std::uint32_t>(at + 1);
  }

  std::vector<kind_total> kinds_;
  key_index index_;
  std::vector<std::uint64_t> keys_;
  recent_site recent_[recent_size] = {};
};

class frame_builder {
 public:
  static constexpr std::size_t max_kinds = 32, sites_by_bytes = 96, sites_by_count = 32;

  frame_builder(const site_register& sites, std::uint64_t page_size) noexcept : sites_(sites), layout_(page_size) {}

  TENURE_DETAIL_INLINED void count(std::uint32_t site, std::uint64_t bytes, bool young) {
    if (site > size_) make_room(site);
    site_total& total = first_[site - 1];
    total.site = site;
    ++total.count;
    total.bytes += bytes;
    total.young += bytes * static_cast<std::uint64_t>(young);
  }

  /// Takes the resources that belong on the map, which are counted too.
  heap_layout& layout() noexcept { return layout_; }

  /// Everything but the number, the time, the dropped frames and RSS.
  heap_frame finish() const {
    heap_frame frame;
    std::vector<site_total> kinds(sites_.kinds().size());  // Each has its kind's number for a site.
    for (const site_total& each : totals_) {
      if (each.count == 0) continue;
      frame.sites.push_back(each);
      const std::uint32_t kind = sites_.kind_of(each.site);
      kinds[kind] = {kind, kinds[kind].count + each.count, kinds[kind].bytes + each.bytes};
      frame.live = {0, frame.live.count + each.count, frame.live.bytes + each.bytes, frame.live.young + each.young};
    }
    sort_totals(kinds.data(), kinds.size(), &site_total::bytes, &site_total::count);
    for (std::size_t at = 0; at < kinds.size() && at < max_kinds && kinds[at].count != 0; ++at) {
      const kind_total& kind = sites_.kinds()[kinds[at].site];
      frame.kinds.push_back({kind.resource, kind.name, {kinds[at].count, kinds[at].bytes}});
    }
    frame.fragmentation = layout_.fragmentation();
    keep_largest(frame.sites, frame.fragmentation.sites);
    frame.map = layout_.map();
    return frame;
  }

 private:
  __attribute__((noinline)) void make_room(std::uint32_t site) {
    totals_.resize(2 * std::size_t{site});
    first_ = totals_.data();
    size_ = totals_.size();
  }

  // Descriptors and threads have no bytes, so some places go by count. The sites that pin pages stay too.
  static void keep_largest(std::vector<site_total>& sites, const std::vector<site_total>& pinning) {
    sort_totals(sites.data(), sites.size(), &site_total::bytes, &site_total::count);
    if (sites.size() <= sites_by_bytes + sites_by_count) return;
    sort_totals(&sites[sites_by_bytes], sites.size() - sites_by_bytes, &site_total::count, &site_total::bytes);
    std::size_t kept = sites_by_bytes + sites_by_count;
    for (std::size_t at = kept; at < sites.size(); ++at) {
      for (const site_total& each : pinning) {
        if (each.site == sites[at].site) sites[kept++] = sites[at];
      }
    }
    sites.resize(kept);
    sort_totals(&sites[sites_by_bytes], kept - sites_by_bytes, &site_total::bytes, &site_total::count);
  }

  const site_register& sites_;
  heap_layout layout_;
  std::vector<site_total> totals_;  // By site.
  site_total* first_ = nullptr;     // The vector's own accessors are calls in a debug build.
  std::size_t size_ = 0;
};

TENURE_DETAIL_CLOSE
