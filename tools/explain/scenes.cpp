#include "scenes.hpp"

#include <cstring>
#include <tenure/detail/report/words.hpp>

#include "../command/json_values.hpp"

namespace tenure::tool::explaining {
namespace {

template <class Plain>
Plain read_plain(std::string_view bytes, std::size_t offset = 0) {
  Plain value{};
  if (offset + sizeof value <= bytes.size()) std::memcpy(&value, bytes.data() + offset, sizeof value);
  return value;
}

template <class Visit>
void for_each_record(std::string_view bytes, Visit visit) {
  while (bytes.size() >= sizeof(testimony::record)) {
    const auto head = read_plain<testimony::record>(bytes);
    bytes.remove_prefix(sizeof head);
    if (head.size > bytes.size()) return;
    visit(head, bytes.substr(0, head.size));
    bytes.remove_prefix(head.size);
  }
}

}  // namespace

scene::scene(module_shelf& shelf, kind which, std::uintptr_t at, std::string_view calls)
    : what(which), address(at), space(shelf, [this](void* to, std::uintptr_t from, std::size_t size) {
        // The gaps between blocks read as zeros.
        std::memset(to, 0, size);
        for (const auto& [start, bytes] : memory_) {
          const std::uintptr_t begin = std::max(start, from), end = std::min(start + bytes.size(), from + size);
          if (begin < end) bytes.copy(static_cast<char*>(to) + (begin - from), end - begin, begin - start);
        }
        return size;
      }) {
  for (std::size_t next = 0; next < calls.size(); next += sizeof address)
    calls_.push_back(read_plain<std::uintptr_t>(calls, next));
}

void scene::add(const testimony::record& head, std::string_view content) {
  if (head.what == kind::member) members.push_back(head.address);
  if (head.what == kind::link) links.push_back(head.address);
  if (head.what == kind::memory) memory_.emplace_back(head.address, content);
  if (head.what == kind::hooks) space.hooks = read_plain<address_range>(content);
  if (head.what == kind::maps) maps_ = content;
  if (head.what == kind::block || head.what == kind::member) {
    const auto block = read_plain<testimony::block>(content);
    sites_.push_back(read_plain<testimony::site>(content, sizeof block));
    view.blocks.push_back({{block.address, block.address + block.size}, block.serial, block.ordinal, &sites_.back()});
  }
  if (head.what == kind::registers) {
    registers& values = registers_.emplace();
    for (std::size_t at = 0; at < values.size(); ++at)
      values[at] = read_plain<std::uintptr_t>(content, at * sizeof address);
  }
}

void scene::prepare() {
  if (!space.modules.empty()) return;
  space.load(maps_);
  view.sort();
  const auto is_same = [](const heap_block& a, const heap_block& b) { return a.range.begin == b.range.begin; };
  view.blocks.erase(std::unique(view.blocks.begin(), view.blocks.end(), is_same), view.blocks.end());
  if (!links.empty() && view.block_at(links.back()) == nullptr)
    view.areas.push_back({links.back(), links.back() + sizeof address});
  if (registers_) view.threads.push_back({0, unwind(space, *registers_, (*registers_)[rip].value_or(0))});
}

bool scene::comes_from(const call_stack& stack) const {
  // The report leaves out tenure's frames.
  auto next = calls_.begin();
  std::uintptr_t before = 0;
  for (const frame& call : stack) {
    if (call.address == 0 || (call.address == before && (next == calls_.end() || *next != before))) continue;
    next = std::find(next, calls_.end(), before = call.address);
    if (next++ == calls_.end()) return false;
  }
  return before != 0;
}

first_run::first_run(std::string bytes, std::string_view third_party) : bytes_(std::move(bytes)) {
  using kind = scene::kind;
  for_each_record(bytes_, [&](const testimony::record& head, std::string_view content) {
    if (head.what != kind::report) return;
    if (!content.empty()) return checks.push_back({std::get<report>(parse_first({std::string(content)})), {}});
    if (!checks.empty() && detail::kind_of(checks.back().result) == detail::check_kind::scope)
      checks.back().result.findings.clear();
  });
  if (checks.empty()) return;
  shelf.emplace(checks.back().result.program, std::string(third_party));
  std::size_t check = 0, without_maps = 0;
  for_each_record(bytes_, [&](const testimony::record& head, std::string_view content) {
    if (head.what == kind::report) {
      check += content.empty() ? 0U : 1U;
    } else if (head.what == kind::lost || head.what == kind::alive || head.what == kind::orphan) {
      scene& fresh = scenes_.emplace_back(*shelf, head.what, head.address, content);
      // An owner may be orphaned long before the check that it fails.
      const std::size_t end = head.what == kind::orphan ? checks.size() : std::min(check + 1, checks.size());
      for (std::size_t at = check; at < end; ++at) checks[at].scenes.push_back(&fresh);
    } else if (head.what == kind::hooks || head.what == kind::maps) {
      for (std::size_t at = without_maps; at < scenes_.size(); ++at) scenes_[at].add(head, content);
      if (head.what == kind::maps) without_maps = scenes_.size();
    } else if (!scenes_.empty()) {
      scenes_.back().add(head, content);
    }
  });
}

}  // namespace tenure::tool::explaining
