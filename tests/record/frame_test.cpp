// Frames built from heaps that exist only as numbers.
#include <doctest/doctest.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <random>
#include <tenure/detail/record/frame_builder.hpp>
#include <tenure/detail/record/lines.hpp>

using namespace tenure::detail;

namespace {

constexpr std::uint64_t page = 4096, base = 0x550000000000;

struct heap {
  site_register sites;
  frame_builder builder{sites, page};
  std::uint32_t kind = sites.kind(tenure::resource_class::heap, "block");

  std::uint32_t add(std::uint64_t address, std::uint64_t bytes, std::uint32_t stack, bool young = false) {
    const std::uint32_t site = sites.site(kind, stack);
    builder.count(site, bytes, young);
    builder.layout().add(address, bytes, site, young);
    return site;
  }
};

std::uint64_t mapped_bytes(const heap_map& map) {
  std::uint64_t sum = 0;
  for (const map_cell& cell : map.cells) sum += cell.young + cell.old;
  return sum;
}

struct block {
  std::uint64_t address, bytes;
  std::uint32_t site;
  bool young;
};

/// Bytes by site, in each piece of `size` bytes that the chosen blocks touch.
using shares = std::map<std::uint64_t, std::map<std::uint32_t, std::uint64_t>>;

shares cut(const std::vector<block>& blocks, std::uint64_t size, bool only_young) {
  shares pieces;
  for (const block& each : blocks) {
    const std::uint64_t end = each.address + each.bytes;
    for (std::uint64_t start = each.address / size * size; start < end && (each.young || !only_young); start += size) {
      pieces[start][each.site] += std::min(end, start + size) - std::max(each.address, start);
    }
  }
  return pieces;
}

std::uint64_t sum_of(const std::map<std::uint32_t, std::uint64_t>& piece) {
  std::uint64_t sum = 0;
  for (const auto& each : piece) sum += each.second;
  return sum;
}

void compare_with_model(const heap_frame& frame, const std::vector<block>& blocks) {
  shares all = cut(blocks, frame.map.cell_bytes, false), young = cut(blocks, frame.map.cell_bytes, true);
  std::size_t index = 0, wrong = 0;
  for (const map_range& range : frame.map.ranges) {
    for (std::uint64_t at = 0; at < range.cells; ++at) {
      const std::uint64_t address = range.start + at * frame.map.cell_bytes;
      const map_cell& cell = frame.map.cells.at(index++);
      std::uint64_t largest = 0;
      for (const auto& each : all[address]) largest = std::max(largest, each.second);
      wrong += cell.young != sum_of(young[address]) || cell.young + cell.old != sum_of(all[address]) ||
               all[address][cell.site] != largest;
    }
  }
  CHECK(wrong == 0);
  CHECK(index == frame.map.cells.size());
  CHECK(mapped_bytes(frame.map) == frame.live.bytes);

  const shares pages = cut(blocks, page, false);
  std::uint64_t pinned = 0;
  for (const auto& each : pages) pinned += sum_of(each.second) <= page / 4;
  CHECK(frame.fragmentation.pages == pages.size());
  CHECK(frame.fragmentation.pinned == pinned);
  CHECK(frame.fragmentation.bytes == frame.live.bytes);
}

}  // namespace

TEST_CASE("an empty heap has an empty map") {
  const heap_frame frame = heap().builder.finish();
  CHECK(frame.map.ranges.empty());
  CHECK(frame.map.cells.empty());
  CHECK(frame.live.count == 0);
}

TEST_CASE("seeded heaps agree with a model, cell by cell") {
  for (unsigned seed = 0; seed < 24; ++seed) {
    CAPTURE(seed);
    std::mt19937_64 random(seed);
    heap built;
    std::vector<block> blocks;
    std::uint64_t address = base + random() % page;
    for (unsigned left = 20U << seed % 8; left > 0; --left) {
      const std::uint64_t bytes = 1 + random() % (random() % 200 == 0 && seed % 2 == 0 ? 900000 : 600);
      blocks.push_back({address, bytes, 0, random() % 2 == 0});
      address += bytes + random() % (random() % 300 == 0 ? std::uint64_t{1} << 32U : 64U << seed % 9);
    }
    std::shuffle(blocks.begin(), blocks.end(), random);
    for (block& each : blocks) each.site = built.add(each.address, each.bytes, random() % 4, each.young);
    compare_with_model(built.builder.finish(), blocks);
  }
}

TEST_CASE("the site that pins the most pages comes first, though it has the fewest bytes") {
  heap built;
  built.add(base, 100 * page, 1);
  std::uint32_t few = 0, many = 0;
  for (std::uint64_t at = 0; at < 3; ++at) few = built.add(base + (100 + at) * page, page / 4, 2);
  for (std::uint64_t at = 0; at < 50; ++at) many = built.add(base + (200 + at) * page, 16, 3);
  built.add(base + 300 * page, page / 4 + 1, 4);
  const fragmentation found = built.builder.finish().fragmentation;
  CHECK(found.pages == 154);
  CHECK(found.pinned == 53);
  REQUIRE(found.sites.size() == 2);
  CHECK(found.sites[0].site == many);
  CHECK(found.sites[0].count == 50);
  CHECK(found.sites[0].bytes == 800);
  CHECK(found.sites[1].site == few);
}

TEST_CASE("a site with half of a page is its main site among many") {
  heap built;
  std::uint32_t large = 0;
  for (std::uint32_t at = 0; at < 32; ++at) {
    built.add(base + 16 * at, 8, 100 + at);
    large = built.add(base + 16 * at + 8, 8, 1);
  }
  CHECK(built.builder.finish().fragmentation.sites.at(0).site == large);
}

TEST_CASE("a pool inside a block does not overfill its cells") {
  heap built;
  built.add(base, 8 * page, 1);
  built.add(base, 2 * page, 2, true);
  const heap_frame frame = built.builder.finish();
  CHECK(mapped_bytes(frame.map) == 8 * page);
  CHECK(frame.fragmentation.bytes == 8 * page);
}

TEST_CASE("a terabyte and scattered blocks keep to the limits") {
  heap built;
  built.add(base + 8, std::uint64_t{1} << 40U, 1);
  for (std::uint64_t at = 1; at <= 1000; ++at) built.add(at << 36U, 24, 2);
  const heap_frame frame = built.builder.finish();
  CHECK(frame.map.cells.size() <= heap_map::max_cells);
  CHECK(frame.map.ranges.size() <= heap_map::max_ranges);
  CHECK(mapped_bytes(frame.map) == frame.live.bytes);
}

TEST_CASE("a frame of ten million blocks fits in a line") {
  heap built;
  for (std::uint32_t at = 0; at < 10000000; ++at) built.add(base + 96ULL * at, 80, at / 64 * 7919 % 20000, at % 3 == 0);
  heap_frame frame = built.builder.finish();
  CHECK(recording_json::line(frame).size() > max_recording_line);
  CHECK(fitted_line(frame, built.builder.layout()).size() <= max_recording_line);
  CHECK(frame.live.count == 10000000);
  CHECK(frame.sites.size() == 128);
  CHECK(frame.map.cells.size() >= 1024);
  CHECK(mapped_bytes(frame.map) == 800000000);
}

TEST_CASE("a site that pins a page is listed, however small") {
  heap built;
  for (std::uint32_t at = 0; at < 200; ++at) built.add(base + at * page, page, at);
  built.add(base + 200 * page, 8, 200);
  const heap_frame frame = built.builder.finish();
  REQUIRE(frame.fragmentation.sites.size() == 1);
  CHECK(frame.sites.size() == 129);
  CHECK(frame.sites.back().site == frame.fragmentation.sites[0].site);
}

TEST_CASE("kinds without bytes keep a place, and the longest names still fit") {
  heap built;
  for (std::uint32_t at = 0; at < 300; ++at) {
    built.kind = built.sites.kind(tenure::resource_class::wrapped, std::string(5000, '\1') + decimal(at));
    built.add(base + (std::uint64_t{at % 128} << 34U) + at * page, 1000 + at, at);
  }
  const std::uint32_t files = built.sites.site(built.sites.kind(tenure::resource_class::descriptor, "descriptor"), 1);
  for (int at = 0; at < 50; ++at) built.builder.count(files, 0, true);
  heap_frame frame = built.builder.finish();
  CHECK(frame.kinds.size() == 32);
  CHECK(frame.sites.front().bytes == 1299);
  CHECK(frame.sites.back().site == files);
  CHECK(fitted_line(frame, built.builder.layout()).size() <= max_recording_line);
}

TEST_CASE("a site with an endless stack fits in a line") {
  tenure::frame call;
  call.function = call.file = call.module = std::string(100000, '\xff');
  const std::string line =
      recording_json::line(heap_site{1, tenure::resource_class::heap, "block", tenure::call_stack(48, call), 40});
  CHECK(line.size() <= max_recording_line);
  CHECK(ends_with(line, "}],\"lead\":0}\n"));
}
