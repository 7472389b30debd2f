// Blocks in, map and fragmentation out.
#pragma once

#include <algorithm>
#include <tenure/detail/record/heap_frame.hpp>
#include <tenure/detail/record/patch_table.hpp>

TENURE_DETAIL_OPEN(detail)

/// Orders totals by falling `first`, then falling `second`, then site.
inline void sort_totals(site_total* totals, std::size_t size, std::uint64_t site_total::*first,
                        std::uint64_t site_total::*second) noexcept {
  std::sort(totals, totals + size, [&](const site_total& a, const site_total& b) {
    if (a.*first != b.*first) return a.*first > b.*first;
    return a.*second != b.*second ? a.*second > b.*second : a.site < b.site;
  });
}

class heap_layout {
 public:
  static constexpr std::size_t max_pinning_sites = 16;

  /// `page_size` is a power of two.
  explicit heap_layout(std::uint64_t page_size) noexcept : pages_(static_cast<unsigned>(__builtin_ctzll(page_size))) {}

  /// Blocks may come in any order. `site` is not 0.
  TENURE_DETAIL_INLINED void add(std::uint64_t address, std::uint64_t bytes, std::uint32_t site, bool young) {
    if (address >= address_limit || bytes >= address_limit) return;
    const std::uint64_t end = address + bytes;
    if (bytes >> pages_.shift() >= patch_table::group_size) return add_large(address, end, site, young);
    add_patches(address, end, site, young);
  }

  detail::fragmentation fragmentation() const {
    detail::fragmentation result;
    for (const extent& each : extents_) {
      result.pages += (each.end - each.begin) >> pages_.shift();
      result.bytes += each.end - each.begin;
    }
    key_index sites;
    for_each_patch(pages_, [&](std::uint64_t, const patch& page) {
      ++result.pages;
      result.bytes += std::min(page.used(), page_size());
      if (!pins(page)) return;
      ++result.pinned;
      const std::size_t at = sites.number(page.main_site());
      if (at == result.sites.size()) result.sites.push_back(site_total{page.main_site()});
      ++result.sites[at].count;
      result.sites[at].bytes += page.used();
    });
    sort_totals(result.sites.data(), result.sites.size(), &site_total::count, &site_total::bytes);
    if (result.sites.size() > max_pinning_sites) result.sites.resize(max_pinning_sites);
    return result;
  }

  /// The map with the smallest cells, of at least `least_cell_bytes`, that keeps to heap_map's limits.
  heap_map map(std::uint64_t least_cell_bytes = heap_map::min_cell_bytes) const {
    heap_map result;
    result.cell_bytes = std::max(least_cell_bytes, fine_given_up_ ? page_size() : 0);
    const std::vector<extent> used = used_addresses();
    while (!cut_ranges(used, result)) result.cell_bytes *= 2;
    fill_cells(result);
    mark_pinned(result);
    return result;
  }

 private:
  struct extent {
    std::uint64_t begin, end;
    std::uint32_t site;
    bool young;
  };

  static constexpr std::uint64_t address_limit = std::uint64_t{1} << 62U;
  static constexpr std::uint64_t bridged_cells = 64;   // A shorter gap is shown as free, and starts no new range.
  static constexpr std::size_t max_fine_groups = 640;  // 10 MiB, more than 4,096 cells of half a small page hold.

  std::uint64_t page_size() const noexcept { return std::uint64_t{1} << pages_.shift(); }
  bool pins(const patch& page) const noexcept { return page.used() <= page_size() / 4; }

  TENURE_DETAIL_INLINED void add_patches(std::uint64_t begin, std::uint64_t end, std::uint32_t site, bool young) {
    pages_.add(begin, end, site, young);
    if (!fine_given_up_) add_fine(begin, end, site, young);
  }

  __attribute__((noinline)) void add_fine(std::uint64_t begin, std::uint64_t end, std::uint32_t site, bool young) {
    fine_.add(begin, end, site, young);
    fine_given_up_ = fine_.groups().size() > max_fine_groups;
  }

  // The whole pages of a large block are one entry, so a reserved terabyte costs no more than a megabyte.
  __attribute__((noinline)) void add_large(std::uint64_t begin, std::uint64_t end, std::uint32_t site, bool young) {
    const std::uint64_t mask = page_size() - 1;
    extents_.push_back({(begin + mask) & ~mask, end & ~mask, site, young});
    add_patches(begin, extents_.back().begin, site, young);
    add_patches(extents_.back().end, end, site, young);
  }

  template <class Visit>
  static void for_each_patch(const patch_table& table, Visit visit) {
    for (const patch_table::group& group : table.groups()) {
      for (unsigned at = 0; at < patch_table::group_size; ++at) {
        if (group.patches[at].used() != 0) visit((group.first + at) << table.shift(), group.patches[at]);
      }
    }
  }

  std::vector<extent> used_addresses() const {
    std::vector<extent> used = extents_;
    const patch_table& table = fine_given_up_ ? pages_ : fine_;
    const std::uint64_t step = std::uint64_t{1} << table.shift();
    for_each_patch(table, [&](std::uint64_t address, const patch&) {
      if (used.empty() || used.back().end != address) used.push_back(extent{address, address, 0, false});
      used.back().end += step;
    });
    std::sort(used.data(), used.data() + used.size(),
              [](const extent& a, const extent& b) { return a.begin < b.begin; });
    return used;
  }

  static bool cut_ranges(const std::vector<extent>& used, heap_map& map) {
    map.ranges.clear();
    std::uint64_t cells = 0;
    std::uint64_t covered = 0;  // The number of the cell after the last range.
    for (const extent& each : used) {
      const std::uint64_t first = each.begin / map.cell_bytes;
      const std::uint64_t after = (each.end - 1) / map.cell_bytes + 1;
      if (map.ranges.empty() || first >= covered + bridged_cells) {
        map.ranges.push_back(map_range{first * map.cell_bytes, 0});
        covered = first;
      }
      if (after <= covered) continue;
      map.ranges.back().cells += after - covered;
      cells += after - covered;
      covered = after;
      if (cells > heap_map::max_cells || map.ranges.size() > heap_map::max_ranges) return false;
    }
    map.cells.resize(static_cast<std::size_t>(cells));
    return true;
  }

  /// The index of the cell that holds `address`, or the number of cells if no range does.
  static std::size_t cell_at(const heap_map& map, std::uint64_t address) noexcept {
    std::uint64_t before = 0;
    for (const map_range& range : map.ranges) {
      const std::uint64_t within = (address - range.start) / map.cell_bytes;
      if (address >= range.start && within < range.cells) return static_cast<std::size_t>(before + within);
      before += range.cells;
    }
    return map.cells.size();
  }

  void fill_cells(heap_map& map) const {
    key_map shares;
    std::vector<std::uint64_t> largest(map.cells.size());
    const auto credit = [&](std::size_t cell, std::uint32_t site, std::uint64_t bytes) {
      const std::uint64_t share = shares[std::uint64_t{cell} << 32 | site] += bytes;
      if (share > largest[cell]) map.cells[cell].site = site;
      largest[cell] = std::max(largest[cell], share);
    };
    for_each_patch(map.cell_bytes < page_size() ? fine_ : pages_, [&](std::uint64_t address, const patch& each) {
      const std::size_t cell = cell_at(map, address);
      map.cells[cell].young += each.young;
      map.cells[cell].old += each.old;
      for (unsigned at = 0; at < patch::shares && each.site[at] != 0; ++at) credit(cell, each.site[at], each.share[at]);
    });
    for (const extent& each : extents_) {
      std::size_t cell = cell_at(map, each.begin);
      for (std::uint64_t address = each.begin; address < each.end; ++cell) {
        const std::uint64_t border = (address / map.cell_bytes + 1) * map.cell_bytes;
        const std::uint64_t bytes = std::min(border, each.end) - address;
        (each.young ? map.cells[cell].young : map.cells[cell].old) += bytes;
        credit(cell, each.site, bytes);
        address += bytes;
      }
    }
    // A tracked pool's blocks lie inside the block that it took from the heap.
    for (map_cell& cell : map.cells) {
      cell.young = std::min(cell.young, map.cell_bytes);
      cell.old = std::min(cell.old, map.cell_bytes - cell.young);
    }
  }

  void mark_pinned(heap_map& map) const {
    for_each_patch(pages_, [&](std::uint64_t address, const patch& page) {
      if (!pins(page)) return;
      for (std::uint64_t within = 0; within < page_size(); within += map.cell_bytes) {
        const std::size_t cell = cell_at(map, address + within);
        if (cell < map.cells.size()) ++map.cells[cell].pinned;
      }
    });
  }

  patch_table pages_;
  patch_table fine_{8};  // For cells smaller than a page; given up once the heap is too large to have those.
  bool fine_given_up_ = false;
  std::vector<extent> extents_;
};

TENURE_DETAIL_CLOSE
