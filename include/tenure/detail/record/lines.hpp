// The lines of a recording as JSON, each ending in a newline. docs/recording.md describes them.
#pragma once

#include <tenure/detail/base/json_writer.hpp>
#include <tenure/detail/record/heap_layout.hpp>
#include <tenure/detail/report/words.hpp>

TENURE_DETAIL_OPEN(detail)

constexpr std::size_t max_recording_line = 64000;

class recording_json : json_writer {
 public:
  static std::string line(const recording_header& header) {
    recording_json json;
    json.text("format", "tenure-recording");
    json.number("format_version", 1);
    json.text("type", "header");
    json.number("process", header.process);
    json.text("program", header.program, 4096);
    json.number("page_size", header.page_size);
    json.number("interval_ms", header.interval_ms);
    json.number("young_ms", header.young_ms);
    return json.finish();
  }

  /// Outer calls are left out if the line would be too long.
  static std::string line(const heap_site& site) {
    recording_json json;
    json.text("type", "site");
    json.number("id", site.id);
    json.kind(site.resource, site.name);
    json.open("stack", "[");
    std::size_t calls = 0;
    for (; calls < site.stack.size(); ++calls) {
      const std::size_t before = json.out.size();
      json.call(site.stack[calls]);
      if (json.out.size() + 64 <= max_recording_line) continue;
      json.out.resize(before);
      break;
    }
    json.close("]");
    json.number("lead", site.lead < calls ? site.lead : 0);
    return json.finish();
  }

  /// May be too long; a map with larger cells then makes it fit.
  static std::string line(const heap_frame& frame) {
    recording_json json;
    json.text("type", "frame");
    json.number("number", frame.number);
    json.number("time_ms", frame.time_ms);
    json.number("dropped", frame.dropped);
    json.number("rss", frame.rss);
    json.open("live", "{");
    json.total(frame.live, true);
    json.open("kinds", "[");
    for (const kind_total& each : frame.kinds) {
      json.open(nullptr, "{");
      json.kind(each.resource, each.name);
      json.number("count", each.live.count);
      json.number("bytes", each.live.bytes);
      json.close("}");
    }
    json.close("]");
    json.sites(frame.sites, true);
    json.open("fragmentation", "{");
    json.number("pages", frame.fragmentation.pages);
    json.number("bytes", frame.fragmentation.bytes);
    json.number("pinned", frame.fragmentation.pinned);
    json.sites(frame.fragmentation.sites, false);
    json.close("}");
    json.map(frame.map);
    return json.finish();
  }

  static std::string end_line(std::uint64_t frames, std::uint64_t dropped) {
    recording_json json;
    json.text("type", "end");
    json.number("frames", frames);
    json.number("dropped", dropped);
    return json.finish();
  }

 private:
  recording_json() : json_writer(spacing::tight) { open(nullptr, "{"); }

  std::string finish() { return out + "}\n"; }

  // A byte can take six when escaped, which the limits allow for.
  void text(const char* name, std::string_view value, std::size_t most_bytes = 160) {
    json_writer::text(name, value.substr(0, most_bytes));
  }

  void kind(resource_class resource, std::string_view name) {
    text("resource", word_for(resource));
    text("name", name);
  }

  void call(const frame& each) {
    constexpr std::size_t most_bytes = 2000;
    open(nullptr, "{");
    if (!each.function.empty()) text("function", each.function, most_bytes);
    if (each.function.empty() && !each.symbol.empty()) text("symbol", each.symbol, most_bytes);
    if (!each.file.empty()) text("file", each.file, most_bytes);
    if (each.line != 0) number("line", each.line);
    if (!each.module.empty()) text("module", each.module, most_bytes);
    if (each.offset != 0) number("offset", each.offset);
    if (each.inlined) flag("inlined", true);
    close("}");
  }

  void total(const site_total& each, bool live) {
    number(live ? "count" : "pages", each.count);
    number("bytes", each.bytes);
    if (live) number("young", each.young);
    close("}");
  }

  void sites(const std::vector<site_total>& totals, bool live) {
    open("sites", "[");
    for (const site_total& each : totals) {
      open(nullptr, "{");
      number("site", each.site);
      total(each, live);
    }
    close("]");
  }

  template <class Number>
  void column(const char* name, const heap_map& map, Number map_cell::*field) {
    open(name, "[");
    for (const map_cell& cell : map.cells) number(nullptr, cell.*field);
    close("]");
  }

  void map(const heap_map& value) {
    open("map", "{");
    number("cell_bytes", value.cell_bytes);
    open("ranges", "[");
    for (const map_range& range : value.ranges) {
      open(nullptr, "{");
      text("start", join({"0x", in_base(range.start, 16)}));
      number("cells", range.cells);
      close("}");
    }
    close("]");
    column("young", value, &map_cell::young);
    column("old", value, &map_cell::old);
    column("site", value, &map_cell::site);
    column("pinned", value, &map_cell::pinned);
    close("}");
  }
};

/// The frame's line, with its map made coarser until it fits.
inline std::string fitted_line(heap_frame& frame, const heap_layout& layout) {
  std::string line = recording_json::line(frame);
  while (line.size() > max_recording_line) {
    frame.map = layout.map(2 * frame.map.cell_bytes);
    line = recording_json::line(frame);
  }
  return line;
}

TENURE_DETAIL_CLOSE
