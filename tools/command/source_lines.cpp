#include "source_lines.hpp"

#include <sys/stat.h>

#include <fstream>
#include <set>

#include "wording.hpp"

namespace tenure::tool {
namespace {

constexpr unsigned context = 2;
constexpr std::size_t max_line_bytes = 240;
constexpr off_t max_file_bytes = off_t{32} << 20U;

using places = std::map<std::string, std::set<unsigned>>;

void add_places(places& wanted, const call_stack& stack) {
  for (const frame& call : stack) {
    if (call.line == 0 || call.file.empty() || call.start_up || call.file.find("/include/c++/") != std::string::npos)
      continue;
    std::set<unsigned>& lines = wanted[call.file];
    for (unsigned step = 0; step <= 2 * context; ++step) lines.insert(call.line + step - context);
  }
}

void add_places(places& wanted, const finding& each) {
  add_places(wanted, each.stack);
  add_places(wanted, each.other_stack);
  for (const chain_link& link : each.chain) add_places(wanted, link.stack);
  for (const chain_link& sentence : each.explanation) add_places(wanted, sentence.stack);
  for (const finding& held : each.held) add_places(wanted, held);
}

}  // namespace

source_lines collect_source_lines(const document& content) {
  places wanted;
  if (content.report) {
    for (const finding& each : content.report->findings) add_places(wanted, each);
  }
  if (content.recording) {
    for (const auto& [id, site] : content.recording->sites) add_places(wanted, site.stack);
  }
  source_lines found;
  for (const auto& [path, lines] : wanted) {
    // Devices and pipes may never end, and the files under /proc have a size of 0.
    struct stat file {};
    if (stat(path.c_str(), &file) != 0 || !S_ISREG(file.st_mode) || file.st_size == 0 || file.st_size > max_file_bytes)
      continue;
    std::ifstream input(path);
    std::string text;
    for (unsigned number = 1; number <= *lines.rbegin() && std::getline(input, text); ++number) {
      if (lines.count(number) == 0) continue;
      if (!text.empty() && text.back() == '\r') text.pop_back();
      found[path][number] = valid_utf8(text.substr(0, max_line_bytes));
    }
  }
  return found;
}

}  // namespace tenure::tool
