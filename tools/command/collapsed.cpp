#include "collapsed.hpp"

#include <algorithm>
#include <map>
#include <tenure/detail/base/unicode.hpp>

#include "../view/teardown.hpp"
#include "wording.hpp"

namespace tenure::tool {
namespace {

// A semicolon would split the frame, and a number after the last blank would be read as a second weight.
std::string one_frame(const std::string& name) {
  std::string text = detail::printable(name);
  std::replace(text.begin(), text.end(), ';', ':');
  const std::size_t before_number = text.find_last_not_of("0123456789.");
  if (before_number != std::string::npos && text[before_number] == ' ') text[before_number] = '_';
  return text;
}

std::string one_stack(const call_stack& stack, resource_class resource, const std::string& name) {
  std::string line;
  for (auto call = stack.rbegin(); call != stack.rend(); ++call) {
    if (!call->start_up) line += (line.empty() ? "" : ";") + one_frame(call_name(*call));
  }
  if (resource == resource_class::wrapped || line.empty())
    line += (line.empty() ? "" : ";") + one_frame('[' + name + ']');
  return line;
}

}  // namespace

std::string collapsed_stacks(const document& content, bool by_count) {
  std::map<std::string, std::uint64_t> weights;
  const auto add = [&](const auto& site, const auto& size) {
    const std::uint64_t weight = by_count ? size.count : size.bytes;
    if (weight != 0) weights[one_stack(site.stack, site.resource, site.name)] += weight;
  };
  if (content.report) {
    for (const finding& each : content.report->findings) {
      if (each.problem == problem::misuse || each.problem == problem::crash) continue;
      add(each, each.size);
      for (const finding& held : each.held) add(held, held.size);
    }
  } else if (content.recording && !content.recording->frames.empty()) {
    const detail::heap_frame& last = content.recording->frames[last_working_frame(*content.recording)];
    amount rest{last.live.count, last.live.bytes};
    for (const detail::site_total& each : last.sites) {
      add(content.recording->sites.at(each.site), each);
      rest = {rest.count - std::min(rest.count, each.count), rest.bytes - std::min(rest.bytes, each.bytes)};
    }
    add(detail::heap_site{0, resource_class::heap, "other sites", {}}, rest);
  }
  std::string text;
  for (const auto& [stack, weight] : weights) text += stack + ' ' + std::to_string(weight) + '\n';
  return text;
}

}  // namespace tenure::tool
