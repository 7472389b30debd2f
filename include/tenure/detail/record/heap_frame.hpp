// The lines of a recording, as plain values. docs/recording.md describes each field.
#pragma once

#include <tenure/detail/report/value.hpp>

TENURE_DETAIL_OPEN(detail)

struct recording_header {
  std::uint64_t process = 0;
  std::string program;
  std::uint64_t page_size = 4096;
  std::uint64_t interval_ms = 0;
  std::uint64_t young_ms = 0;
};

/// One kind of resource acquired by one stack.
struct heap_site {
  std::uint32_t id = 0;
  resource_class resource = resource_class::heap;
  std::string name;
  call_stack stack;
  std::size_t lead = 0;
};

struct kind_total {
  resource_class resource = resource_class::heap;
  std::string name;
  amount live;
};

/// What a site has live or, among the sites that pin pages, `count` pages with `bytes` on them.
struct site_total {
  std::uint32_t site = 0;
  std::uint64_t count = 0, bytes = 0, young = 0;
};

struct fragmentation {
  std::uint64_t pages = 0, bytes = 0, pinned = 0;
  std::vector<site_total> sites;
};

struct map_range {
  std::uint64_t start = 0, cells = 0;
};

struct map_cell {
  std::uint64_t young = 0, old = 0, pinned = 0;
  std::uint32_t site = 0;
};

struct heap_map {
  static constexpr std::size_t max_cells = 4096, max_ranges = 128;
  static constexpr std::uint64_t min_cell_bytes = 256;

  std::uint64_t cell_bytes = min_cell_bytes;
  std::vector<map_range> ranges;
  std::vector<map_cell> cells;
};

struct heap_frame {
  std::uint64_t number = 0, time_ms = 0, dropped = 0, rss = 0;
  site_total live;
  std::vector<kind_total> kinds;
  std::vector<site_total> sites;
  detail::fragmentation fragmentation;
  heap_map map;
};

TENURE_DETAIL_CLOSE
