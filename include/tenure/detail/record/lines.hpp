// The lines of a recording as JSON, each ending in a newline. docs/recording.md describes them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <tenure/detail/base/strings.hpp>
#include <tenure/detail/record/heap_frame.hpp>
#include <tenure/detail/report/json.hpp>
#include <vector>

namespace tenure::detail {

constexpr std::size_t max_recording_line = 64000;

class recording_json {
 public:
  static std::string line(const recording_header& header) {
    recording_json out(R"({"format":"tenure-recording","format_version":1,"type":"header")");
    out.number("process", header.process);
    out.text("program", header.program, 4096);
    out.number("page_size", header.page_size);
    out.number("interval_ms", header.interval_ms);
    out.number("young_ms", header.young_ms);
    return out.finish();
  }

  /// Outer calls are left out if the line would be too long.
  static std::string line(const heap_site& site) {
    recording_json out(R"({"type":"site")");
    out.number("id", site.id);
    out.kind(site.resource, site.name);
    out.open("stack", '[');
    std::size_t calls = 0;
    for (; calls < site.stack.size(); ++calls) {
      const std::size_t before = out.line_.size();
      out.call(site.stack[calls]);
      if (out.line_.size() + 64 <= max_recording_line) continue;
      out.line_.resize(before);
      break;
    }
    out.line_ += ']';
    out.number("lead", site.lead < calls ? site.lead : 0);
    return out.finish();
  }

  /// May be too long; a map with larger cells then makes it fit.
  static std::string line(const heap_frame& frame) {
    recording_json out(R"({"type":"frame")");
    out.number("number", frame.number);
    out.number("time_ms", frame.time_ms);
    out.number("dropped", frame.dropped);
    out.number("rss", frame.rss);
    out.open("live", '{');
    out.total(frame.live, true);
    out.open("kinds", '[');
    for (const kind_total& each : frame.kinds) {
      out.open(nullptr, '{');
      out.kind(each.resource, each.name);
      out.number("count", each.live.count);
      out.number("bytes", each.live.bytes);
      out.line_ += '}';
    }
    out.line_ += ']';
    out.sites(frame.sites, true);
    out.open("fragmentation", '{');
    out.number("pages", frame.fragmentation.pages);
    out.number("bytes", frame.fragmentation.bytes);
    out.number("pinned", frame.fragmentation.pinned);
    out.sites(frame.fragmentation.sites, false);
    out.line_ += '}';
    out.map(frame.map);
    return out.finish();
  }

  static std::string end_line(std::uint64_t frames, std::uint64_t dropped) {
    recording_json out(R"({"type":"end")");
    out.number("frames", frames);
    out.number("dropped", dropped);
    return out.finish();
  }

 private:
  explicit recording_json(const char* start) : line_(start) {}

  std::string finish() { return line_ + "}\n"; }

  /// Starts a field or, without a name, an element.
  void next(const char* name) {
    if (line_.back() != '{' && line_.back() != '[') line_ += ',';
    if (name != nullptr) append(line_, {"\"", name, "\":"});
  }

  void open(const char* name, char bracket) {
    next(name);
    line_ += bracket;
  }

  void number(const char* name, std::uint64_t value) {
    next(name);
    line_ += decimal(value);
  }

  // A byte can take six when escaped, which the limits allow for.
  void text(const char* name, std::string_view value, std::size_t most_bytes) {
    next(name);
    append_json_string(line_, value.substr(0, most_bytes));
  }

  void kind(resource_class resource, std::string_view name) {
    text("resource", nth_word(resource, "wrapped heap mapping descriptor stream thread key"), 16);
    text("name", name, 160);
  }

  void call(const frame& each) {
    constexpr std::size_t most_bytes = 2000;
    open(nullptr, '{');
    if (!each.function.empty()) text("function", each.function, most_bytes);
    if (each.function.empty() && !each.symbol.empty()) text("symbol", each.symbol, most_bytes);
    if (!each.file.empty()) text("file", each.file, most_bytes);
    if (each.line != 0) number("line", each.line);
    if (!each.module.empty()) text("module", each.module, most_bytes);
    if (each.offset != 0) number("offset", each.offset);
    if (each.inlined) {
      next("inlined");
      line_ += "true";
    }
    line_ += '}';
  }

  void total(const site_total& each, bool live) {
    number(live ? "count" : "pages", each.count);
    number("bytes", each.bytes);
    if (live) number("young", each.young);
    line_ += '}';
  }

  void sites(const std::vector<site_total>& totals, bool live) {
    open("sites", '[');
    for (const site_total& each : totals) {
      open(nullptr, '{');
      number("site", each.site);
      total(each, live);
    }
    line_ += ']';
  }

  template <class Number>
  void column(const char* name, const heap_map& map, Number map_cell::*field) {
    open(name, '[');
    for (const map_cell& cell : map.cells) number(nullptr, cell.*field);
    line_ += ']';
  }

  void map(const heap_map& value) {
    open("map", '{');
    number("cell_bytes", value.cell_bytes);
    open("ranges", '[');
    for (const map_range& range : value.ranges) {
      open(nullptr, '{');
      text("start", join({"0x", in_base(range.start, 16)}), 18);
      number("cells", range.cells);
      line_ += '}';
    }
    line_ += ']';
    column("young", value, &map_cell::young);
    column("old", value, &map_cell::old);
    column("site", value, &map_cell::site);
    column("pinned", value, &map_cell::pinned);
    line_ += '}';
  }

  std::string line_;
};

}  // namespace tenure::detail
