#include "picture.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "../command/wording.hpp"
#include "map_panel.hpp"

namespace tenure::tool {
namespace {

constexpr int least_width = 40, least_height = 12;

double real(std::uint64_t number) { return static_cast<double>(number); }

std::string seconds(std::uint64_t ms) { return std::to_string(ms / 1000) + '.' + std::to_string(ms / 100 % 10) + " s"; }

void write_right(canvas& sheet, int end, int row, const std::string& text, style look = {}) {
  sheet.write(end - static_cast<int>(text.size()), row, text, look);
}

void draw_title(canvas& sheet, const scene& view) {
  const style bar{ink::plain, true};
  for (int column = 0; column < sheet.width(); ++column) sheet.put(column, 0, U' ', bar);
  const detail::heap_frame& last = view.whole.frames.back();
  const std::uint64_t dropped = view.whole.end ? view.whole.end->dropped : last.dropped;
  const std::string place = view.state.status + "  frame " + std::to_string(view.now.number + 1) + '/' +
                            std::to_string(last.number + 1) + "  " + seconds(view.now.time_ms) +
                            (dropped == 0 ? "" : "  " + grouped(dropped) + " dropped");
  const std::string name =
      base_name(view.whole.header.program) + " (" + std::to_string(view.whole.header.process) + ')';
  sheet.write(1, 0, name, {ink::strong, true}, sheet.width() - static_cast<int>(place.size()) - 4);
  write_right(sheet, sheet.width() - 1, 0, place, bar);
}

void draw_totals(canvas& sheet, const scene& view) {
  const detail::fragmentation& pages = view.now.fragmentation;
  const std::uint64_t page_size = view.whole.header.page_size;
  int column = -1;
  const auto figure = [&](int row, const char* name, const std::string& value, const std::string& more, ink colour) {
    column = sheet.write(column + 2, row, name, ink::faint);
    column = sheet.write(column + 1, row, value, colour);
    column = sheet.write(column, row, more);
  };
  figure(1, "live", byte_size(view.now.live.bytes), " in " + grouped(view.now.live.count), ink::strong);
  figure(1, " RSS", byte_size(view.now.rss), "", ink::strong);
  figure(1, " pages touched", byte_size(pages.pages * page_size),
         ", " + percentage(real(pages.bytes), real(pages.pages) * real(page_size)) + " full", ink::strong);
  column = -1;
  figure(2, "pinned", grouped(pages.pinned) + (pages.pinned == 1 ? " page" : " pages"),
         " (" + byte_size(pages.pinned * page_size) + ')', pages.pinned == 0 ? ink::strong : ink::pinned);
  if (pages.sites.empty()) return;
  column = sheet.write(column, 2, ", " + grouped(pages.sites[0].count) + " by ");
  sheet.write(column, 2, view.label(pages.sites[0].site, sheet.width() - column - 1));
}

constexpr int timeline_left = 14;

/// One figure over time, as bars of `rows` rows. A bar that stands for several frames shows the highest.
void draw_bars(canvas& sheet, const scene& view, int top, int rows, const std::vector<double>& shares, ink colour) {
  const auto columns = static_cast<std::size_t>(sheet.width() - timeline_left - 1);
  for (std::size_t at = 0; at < columns; ++at) {
    const std::size_t first = at * shares.size() / columns;
    const std::size_t after = std::max(first + 1, (at + 1) * shares.size() / columns);
    const double share = *std::max_element(shares.data() + first, shares.data() + after);
    int eighths = static_cast<int>(std::ceil(share * (rows * 8 - 1)));
    for (int row = top + rows - 1; eighths > 0; --row, eighths -= 8) {
      const char32_t block = U'▁' + static_cast<char32_t>(std::min(eighths, 8) - 1);
      sheet.put(timeline_left + static_cast<int>(at), row,
                view.state.unicode ? block
                : eighths > 4      ? U'#'
                                   : U'_',
                colour);
    }
  }
}

/// RSS above the live bytes, on one scale, each with its peak, and under them the place of the frame shown.
void draw_timeline(canvas& sheet, const scene& view, int top, int rows) {
  std::uint64_t rss_peak = 0, live_peak = 0;
  for (const detail::heap_frame& each : view.whole.frames) {
    rss_peak = std::max(rss_peak, each.rss);
    live_peak = std::max(live_peak, each.live.bytes);
  }
  const double scale = real(std::max({rss_peak, live_peak, std::uint64_t{1}}));
  std::vector<double> rss, live;
  for (const detail::heap_frame& each : view.whole.frames) {
    rss.push_back(real(each.rss) / scale);
    live.push_back(real(each.live.bytes) / scale);
  }
  const int bars = rows / 2, axis = top + rows - 1;
  const auto chart = [&](int bottom, const char* name, std::uint64_t peak, const std::vector<double>& shares,
                         ink colour) {
    if (bottom < top) return;
    sheet.write(1, bottom, name, ink::faint);
    write_right(sheet, timeline_left - 1, bottom, byte_size(peak).erase(byte_size(peak).find(' '), 1), ink::faint);
    draw_bars(sheet, view, bottom - bars + 1, bars, shares, colour);
  };
  chart(axis - 1 - bars, "RSS", rss_peak, rss, ink::faint);
  chart(axis - 1, "live", live_peak, live, ink::old);
  write_right(sheet, timeline_left - 1, axis, "(peak)", ink::faint);
  const int columns = sheet.width() - timeline_left - 1;
  for (int at = 0; at < columns; ++at)
    sheet.put(timeline_left + at, axis, view.state.unicode ? U'─' : U'-', ink::faint);
  const std::size_t marker = (2 * view.state.frame + 1) * static_cast<std::size_t>(columns) / (2 * live.size());
  sheet.put(timeline_left + static_cast<int>(marker), axis, view.state.unicode ? U'▲' : U'^', ink::strong);
}

const detail::site_total* total_of(const std::vector<detail::site_total>& totals, std::uint32_t site) {
  for (const detail::site_total& each : totals) {
    if (each.site == site) return &each;
  }
  return nullptr;
}

void draw_sites(canvas& sheet, const scene& view, int top, int rows) {
  const bool wide = sheet.width() >= 70;
  const int bytes_end = 14, count_end = 26, young_end = 33, pinned_end = wide ? 42 : 23;
  const auto figures = [&](int row, const std::vector<std::string>& texts, ink colour) {
    write_right(sheet, bytes_end, row, texts[0], colour);
    if (wide) write_right(sheet, count_end, row, texts[1], colour);
    if (wide) write_right(sheet, young_end, row, texts[2], colour);
    write_right(sheet, pinned_end, row, texts[3], colour);
    return sheet.write(pinned_end + 2, row, texts[4], colour);
  };
  figures(top, {"live", "count", "young", "pinned", "site"}, ink::faint);
  const auto& order = view.state.colouring == colouring::pinned ? view.now.fragmentation.sites : view.now.sites;
  for (std::size_t at = 0; at < order.size() && static_cast<int>(at) + 1 < rows; ++at) {
    const int row = top + 1 + static_cast<int>(at);
    const std::uint32_t site = order[at].site;
    const detail::site_total* live = total_of(view.now.sites, site);
    const detail::site_total* pins = total_of(view.now.fragmentation.sites, site);
    const bool swatch = view.shades() && view.state.colouring == colouring::site;
    if (view.state.colouring == colouring::site)
      sheet.put(1, row, swatch ? U'█' : view.letter(site), view.site_ink(site));
    if (swatch) sheet.put(2, row, U'█', view.site_ink(site));
    const int end =
        figures(row,
                {live != nullptr ? byte_size(live->bytes) : "", live != nullptr ? grouped(live->count) : "",
                 live != nullptr && live->bytes != 0 ? percentage(real(live->young), real(live->bytes)) : "",
                 pins != nullptr ? grouped(pins->count) : "", view.label(site, sheet.width() - pinned_end - 3)},
                ink::plain);
    sheet.write(end + 1, row, view.distinction(site), ink::faint);
  }
}

void draw_stack(canvas& sheet, const scene& view, std::uint32_t site, int top, int rows) {
  const auto found = view.whole.sites.find(site);
  if (found == view.whole.sites.end()) {
    sheet.write(1, top, "Point at a cell that is in use to see its main site's stack.", ink::faint);
    return;
  }
  const call_stack& stack = found->second.stack;
  // Start at the user's own frame when there is no room for all.
  std::size_t at = std::min(found->second.lead, stack.size() - std::min(stack.size(), static_cast<std::size_t>(rows)));
  for (int row = top; at < stack.size() && row < top + rows; ++at, ++row) {
    const std::string place = call_place(stack[at]);
    int column = sheet.write(1, row, '#' + std::to_string(at), ink::faint);
    column = sheet.write(std::max(column + 1, 5), row, call_name(stack[at]),
                         at == found->second.lead ? ink::strong : ink::plain,
                         std::max(sheet.width() - 7 - static_cast<int>(place.size()), 16));
    sheet.write(column + 1, row, place, ink::faint);
  }
}

void draw_keys(canvas& sheet, const scene& view) {
  const char* const keys[][2] = {{"q", "quit"},      {"space", "pause"}, {view.state.unicode ? "←→" : "<>", "step"},
                                 {"c", "colouring"}, {"+-", "zoom"},     {"hjkl", "point"},
                                 {"s", "stack"}};
  int column = -1;
  for (const auto& key : keys) {
    column = sheet.write(column + 2, sheet.height() - 1, key[0], ink::strong);
    column = sheet.write(column + 1, sheet.height() - 1, key[1], ink::faint);
  }
}

}  // namespace

canvas draw_picture(const recording& whole, view_state& state, int width, int height) {
  canvas sheet(width, height);
  if (width < least_width || height < least_height) {
    sheet.write(0, 0, "Too small: needs 40x12");
    return sheet;
  }
  const scene view(whole, state);
  const int timeline_rows = sheet.height() >= 32 ? 5 : sheet.height() >= 20 ? 3 : 2;
  const int site_rows = std::clamp(sheet.height() / 5 + 1, 2, 10);
  const int map_top = sheet.height() >= 32 ? 4 : 3;
  const int sites_top = sheet.height() - 1 - site_rows;
  const int timeline_top = sites_top - timeline_rows;
  draw_title(sheet, view);
  draw_totals(sheet, view);
  const std::uint32_t pointed = draw_map(sheet, view, map_top, timeline_top - map_top - (map_top - 3));
  draw_timeline(sheet, view, timeline_top, timeline_rows);
  if (state.show_stack) {
    draw_stack(sheet, view, pointed, sites_top, site_rows);
  } else {
    draw_sites(sheet, view, sites_top, site_rows);
  }
  draw_keys(sheet, view);
  return sheet;
}

}  // namespace tenure::tool
