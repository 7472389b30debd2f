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

/// Time runs to the right. Live bytes are drawn in front of RSS, on one scale.
void draw_timeline(canvas& sheet, const scene& view, int top, int rows) {
  const std::vector<detail::heap_frame>& frames = view.whole.frames;
  const int left = 14;
  const auto columns = static_cast<std::size_t>(sheet.width() - left - 1);
  std::uint64_t peak = 1;
  for (const detail::heap_frame& each : frames) peak = std::max({peak, each.rss, each.live.bytes});
  const int bars = rows - 1;
  const auto eighths = [&](std::uint64_t bytes) {
    return static_cast<int>(std::ceil(real(bytes) / real(peak) * bars * 8));
  };
  for (std::size_t at = 0; at < columns; ++at) {
    const std::size_t first = at * frames.size() / columns;
    const std::size_t after = std::max(first + 1, (at + 1) * frames.size() / columns);
    int live = 0, rss = 0;
    for (std::size_t each = first; each < after; ++each) {
      live = std::max(live, eighths(frames[each].live.bytes));
      rss = std::max(rss, eighths(frames[each].rss));
    }
    const int column = left + static_cast<int>(at);
    for (int bar = 0; bar < bars; ++bar) {
      const int row = top + bars - 1 - bar;
      const int filled = std::min(live - 8 * bar, 8);
      if (filled > 0) {
        const char32_t ascii = filled > 4 ? U'#' : U'_';
        sheet.put(column, row, view.state.unicode ? U'▁' + static_cast<char32_t>(filled - 1) : ascii, ink::old);
      } else if (rss > 8 * bar + 3) {
        sheet.put(column, row, view.state.unicode ? U'░' : U':', ink::faint);
      }
    }
    sheet.put(column, top + bars, view.state.unicode ? U'─' : U'-', ink::faint);
  }
  const std::size_t marker = (2 * view.state.frame + 1) * columns / (2 * frames.size());
  sheet.put(left + static_cast<int>(marker), top + bars, view.state.unicode ? U'▲' : U'^', ink::strong);
  write_right(sheet, left - 1, top, byte_size(peak), ink::faint);
  sheet.write(sheet.write(1, top + bars, view.state.unicode ? "█" : "#", ink::old), top + bars, "live");
  sheet.write(sheet.write(8, top + bars, view.state.unicode ? "░" : ":", ink::faint), top + bars, "RSS");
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
    sheet.write(pinned_end + 2, row, texts[4], colour);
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
    figures(row,
            {live != nullptr ? byte_size(live->bytes) : "", live != nullptr ? grouped(live->count) : "",
             live != nullptr && live->bytes != 0 ? percentage(real(live->young), real(live->bytes)) : "",
             pins != nullptr ? grouped(pins->count) : "", view.label(site, sheet.width() - pinned_end - 3)},
            ink::plain);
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
  const int site_rows = std::clamp(sheet.height() / 4 - 1, 2, 10);
  const int map_top = sheet.height() >= 28 ? 4 : 3;
  const int sites_top = sheet.height() - 1 - site_rows;
  const int timeline_top = sites_top - timeline_rows;
  draw_title(sheet, view);
  draw_totals(sheet, view);
  const std::uint32_t pointed = draw_map(sheet, view, map_top, timeline_top - map_top);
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
