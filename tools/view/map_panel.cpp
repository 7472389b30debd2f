#include "map_panel.hpp"

#include <algorithm>
#include <map>
#include <vector>

#include "../command/wording.hpp"

namespace tenure::tool {
namespace {

/// What one character shows: some cells of one range, or with no bytes, the gap between two ranges.
struct tile {
  std::uint64_t address = 0, bytes = 0;
  std::size_t first_cell = 0;
  detail::map_cell sum;

  [[nodiscard]] std::uint64_t used() const { return sum.young + sum.old; }
};

/// A character shows `cells` cells, or a cell takes `characters` characters. One of the two is 1.
struct scale {
  std::size_t cells = 1, characters = 1;
};

constexpr std::size_t max_characters = 16;

std::size_t tile_count(const detail::heap_map& map, scale size) {
  std::size_t count = map.ranges.size() - 1;
  for (const detail::map_range& range : map.ranges)
    count += (range.cells + size.cells - 1) / size.cells * size.characters;
  return count;
}

/// Also lowers `zoom` to the last step that makes a difference.
scale choose_scale(const detail::heap_map& map, std::size_t room, unsigned& zoom) {
  scale size;
  while (size.cells < map.cells.size() && tile_count(map, size) > room) ++size.cells;
  while (size.cells == 1 && size.characters < 4 && tile_count(map, {1, size.characters + 1}) <= room) ++size.characters;
  unsigned steps = 0;
  for (; steps < zoom && size.characters * 2 <= max_characters; ++steps) {
    size = size.cells > 1 ? scale{size.cells / 2, 1} : scale{1, size.characters * 2};
  }
  zoom = steps;
  return size;
}

detail::map_cell merge(const detail::map_cell* cells, std::size_t count) {
  detail::map_cell sum;
  std::map<std::uint32_t, std::uint64_t> shares;
  std::uint64_t largest = 0;
  for (const detail::map_cell* cell = cells; cell != cells + count; ++cell) {
    sum.young += cell->young;
    sum.old += cell->old;
    sum.pinned += cell->pinned;
    const std::uint64_t share = shares[cell->site] += cell->young + cell->old;
    if (share <= largest) continue;
    largest = share;
    sum.site = cell->site;
  }
  return sum;
}

std::vector<tile> cut_tiles(const detail::heap_map& map, scale size) {
  std::vector<tile> tiles;
  std::size_t before = 0;
  for (const detail::map_range& range : map.ranges) {
    if (!tiles.empty()) tiles.push_back({range.start, 0, before, {}});
    for (std::size_t at = 0; at < range.cells; at += size.cells) {
      const std::size_t count = std::min<std::size_t>(size.cells, range.cells - at);
      tiles.insert(tiles.end(), size.characters,
                   {range.start + at * map.cell_bytes, count * map.cell_bytes, before + at,
                    merge(&map.cells[before + at], count)});
    }
    before += range.cells;
  }
  return tiles;
}

/// Makes the move that the keys asked for, and returns the index of the tile pointed at.
std::size_t place_pointer(const std::vector<tile>& tiles, view_state& state, scale size, long columns) {
  const auto last = static_cast<long>(tiles.size()) - 1;
  long at = 0;
  for (long each = 0; each <= last; ++each) {
    const tile& candidate = tiles[static_cast<std::size_t>(each)];
    if (candidate.bytes == 0 || candidate.first_cell > state.pointer) continue;
    if (candidate.first_cell > tiles[static_cast<std::size_t>(at)].first_cell) at = each;
  }
  const long move = state.move_columns * static_cast<long>(size.characters) + state.move_rows * columns;
  state.move_columns = state.move_rows = 0;
  if (move == 0) return static_cast<std::size_t>(at);
  at = std::clamp(at + move, 0L, last);
  if (tiles[static_cast<std::size_t>(at)].bytes == 0) at = std::clamp(at + (move < 0 ? -1 : 1), 0L, last);
  state.pointer = tiles[static_cast<std::size_t>(at)].first_cell;
  return place_pointer(tiles, state, size, columns);
}

canvas::spot appearance(const scene& view, const tile& each) {
  if (each.bytes == 0) return {};
  if (each.used() == 0) return {view.state.unicode ? U'·' : U'.', ink::faint};
  const double full = static_cast<double>(each.used()) / static_cast<double>(each.bytes);
  const std::uint64_t unit = std::min(view.whole.header.page_size, view.now.map.cell_bytes);
  const bool pinned = each.sum.pinned > 0 && (view.state.colouring == colouring::pinned || full <= 0.25) &&
                      (view.state.colouring == colouring::pinned || 4 * each.sum.pinned >= each.bytes / unit);
  const auto mark = [&](char32_t capital, ink colour) -> canvas::spot {
    if (view.shades()) return {full <= 0.25 ? U'░' : full <= 0.5 ? U'▒' : full <= 0.75 ? U'▓' : U'█', colour};
    return {full > 0.5 || capital == U'#' ? capital : capital + ('a' - 'A'), colour};
  };
  if (view.state.colouring == colouring::site) return mark(view.letter(each.sum.site), view.site_ink(each.sum.site));
  if (pinned) return {view.shades() ? U'▪' : U'!', ink::pinned};
  if (view.state.colouring == colouring::pinned) return mark(U'U', ink::other_site);
  return each.sum.young > each.sum.old ? mark(U'Y', ink::young) : mark(U'O', ink::old);
}

void draw_legend(canvas& sheet, const scene& view, int row, scale size) {
  const char* const names[] = {"by age", "by site", "pinned pages"};
  int column = sheet.write(1, row, names[static_cast<std::size_t>(view.state.colouring)], ink::strong);
  const auto entry = [&](const char* shade, const char* letters, ink colour, const std::string& meaning) {
    column = sheet.write(column + 2, row, view.shades() ? shade : letters, colour);
    column = sheet.write(column + 1, row, meaning);
  };
  if (view.state.colouring == colouring::age) {
    entry("░▒▓█", "y Y", ink::young, "young");
    entry("░▒▓█", "o O", ink::old, "old");
  } else if (view.state.colouring == colouring::site) {
    entry("░▒▓█", "a A", ink::plain, view.shades() ? "emptier to fuller" : "up to, over half full");
  } else {
    entry("░▒▓█", "u U", ink::other_site, "in use");
  }
  if (view.state.colouring != colouring::site) entry("▪", "!", ink::pinned, "pinned");
  entry("·", view.state.unicode ? "·" : ".", ink::faint, "free");
  const std::string characters = size.characters == 1 ? "1 char" : std::to_string(size.characters) + " chars";
  const std::string zoom = view.state.zoom == 0 ? "" : ", zoom " + std::to_string(view.state.zoom);
  const std::string text = characters + " = " + byte_size(size.cells * view.now.map.cell_bytes) + zoom;
  sheet.write(std::max(column + 2, sheet.width() - 1 - static_cast<int>(text.size())), row, text, ink::faint);
}

void describe(canvas& sheet, const scene& view, int row, const tile& each) {
  int column = sheet.write(1, row, hexadecimal(each.address), ink::strong);
  column = sheet.write(column + 2, row,
                       byte_size(each.sum.young) + " young, " + byte_size(each.sum.old) + " old, " +
                           byte_size(each.bytes - each.used()) + " free");
  if (each.sum.pinned > 0) column = sheet.write(column + 1, row, "(pinned)", ink::pinned);
  if (each.sum.site != 0) sheet.write(column + 2, row, view.label(each.sum.site, sheet.width() - column - 3));
}

}  // namespace

std::uint32_t draw_map(canvas& sheet, const scene& view, int top, int rows) {
  const detail::heap_map& map = view.now.map;
  if (map.cells.empty()) {
    sheet.write(1, top + 1, "No blocks are live.", ink::faint);
    return 0;
  }
  const int left = sheet.width() >= 70 ? 14 : 1;
  const auto columns = static_cast<std::size_t>(std::max(sheet.width() - left - 1, 1));
  const auto map_rows = static_cast<std::size_t>(rows - 2);
  const scale size = choose_scale(map, columns * map_rows, view.state.zoom);
  const std::vector<tile> tiles = cut_tiles(map, size);
  const std::size_t pointed = place_pointer(tiles, view.state, size, static_cast<long>(columns));
  const std::size_t all_rows = (tiles.size() + columns - 1) / columns;
  const std::size_t centred = std::max(pointed / columns, map_rows / 2) - map_rows / 2;
  const std::size_t first = std::min(centred, std::max(all_rows, map_rows) - map_rows) * columns;

  draw_legend(sheet, view, top, size);
  for (std::size_t at = first; at < tiles.size() && at - first < columns * map_rows; ++at) {
    const int row = top + 1 + static_cast<int>((at - first) / columns);
    const int column = left + static_cast<int>(at % columns);
    if (column == left && left > 1) sheet.write(1, row, hexadecimal(tiles[at].address).substr(2), ink::faint, left - 2);
    const canvas::spot look = appearance(view, tiles[at]);
    if (view.state.pointing && at == pointed) {
      sheet.put(column, row, U'+', {ink::strong, true});
    } else {
      sheet.put(column, row, look.character, look.style);
    }
  }
  if (!view.state.pointing) return 0;
  describe(sheet, view, top + rows - 1, tiles[pointed]);
  return tiles[pointed].sum.site;
}

}  // namespace tenure::tool
