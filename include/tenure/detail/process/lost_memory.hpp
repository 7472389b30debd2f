// Copies what a scan did not reach into the snapshot, with what points at what.
#pragma once

#include <tenure/detail/check/holdings.hpp>
#include <tenure/detail/process/marker.hpp>

TENURE_DETAIL_OPEN(detail)

class lost_memory {
 public:
  lost_memory(check_context& context, snapshot& taken) noexcept
      : context_(context), state_(context.state), taken_(taken), weak_(context.state) {
    for (judged_record& each : context.wrapped) {
      if (each.why != excuse::none) continue;
      const record& entry = *each.entry;
      const resource_form form = state_.types[entry.type].form;
      const std::uintptr_t place = place_of(state_, entry);
      if (place != 0) by_place_.add(place, each);
      if (!is_number(form) && form != resource_form::guard && !entry.has(record::orphaned))
        by_value_.add(entry.value.address(), each);
      if (place != 0 && form == resource_form::in_place) weak_.barriers.push_back({place, place + entry.bytes});
      if (place != 0 && form == resource_form::pointer) weak_.barriers.push_back({place, place + sizeof(void*)});
    }
    by_place_.sort();
    by_value_.sort();
    join_barriers();
  }

  const weak_pointers& weak() const noexcept { return weak_; }

  /// Whether anything that would fail is unmarked.
  bool has_suspects(const marker& marks) const noexcept {
    bool found = false;
    if (marks.satisfied()) return false;
    state_.heap.for_each([&](const heap_block& block, std::uint8_t mark) {
      found = found || (marks.reach_of(mark) == reach::none && is_open(block));
    });
    for (const mapping& each : state_.mappings) found = found || (marks.reach_of(each) == reach::none && is_open(each));
    return found;
  }

  /// `doubt` is why nothing can be called lost, if so.
  void collect(const marker& marks, excuse doubt) noexcept {
    doubt_ = doubt;
    lists_reachable_ = state_.options.show == show_level::reachable;
    taken_.reachable = marks.reachable();
    if (!marks.satisfied() || lists_reachable_) {
      state_.heap.for_each([&](const heap_block& block, std::uint8_t mark) {
        if (marks.reach_of(mark) != reach::certain || lists_reachable_) add_block(block, marks.reach_of(mark));
      });
      const std::size_t blocks = nodes_.size();
      for (mapping& each : state_.mappings) add_mapping(each, marks.reach_of(each));
      if (nodes_.size() > blocks)
        std::sort(nodes_.begin(), nodes_.end(), [](const node& a, const node& b) { return a.begin < b.begin; });
    }
    for (const node& each : nodes_) link_contents(each);
    for (const judged_record& each : context_.wrapped) {
      if (each.why == excuse::none) link_wrapped(each);
    }
    taken_.out_of_memory |= nodes_.failed() || by_place_.failed() || by_value_.failed() || weak_.barriers.failed();
  }

 private:
  struct node {
    std::uintptr_t begin, end;
    std::uint32_t item;
  };

  void join_barriers() noexcept {
    page_vector<address_range>& ranges = weak_.barriers;
    std::sort(ranges.begin(), ranges.end(),
              [](const address_range& a, const address_range& b) { return a.begin < b.begin; });
    for (std::size_t i = 1; i < ranges.size(); ++i) ranges[i].end = std::max(ranges[i].end, ranges[i - 1].end);
  }

  bool is_open(const heap_block& block) const noexcept {
    return !block.has(block_bits::kept | block_bits::reported) && context_.covers(block.cohort());
  }
  bool is_open(const mapping& each) const noexcept {
    return !each.entry.has(raw_entry::kept | raw_entry::reported) && context_.covers(each.entry.cohort());
  }

  /// The failing wrapper that is this very memory. It counts once, under the wrapper's name.
  const judged_record* wrapper_of(address_range range) const noexcept {
    for (const auto* each = by_value_.from(range.begin); each != by_value_.end() && each->address == range.begin;
         ++each) {
      const record& entry = *each->wrapped->entry;
      if (!is_in_place(state_.types[entry.type].form) || entry.bytes == range.end - range.begin) return each->wrapped;
    }
    return nullptr;
  }

  /// True if it is to be marked as reported.
  bool add(snapshot_item item, reach reached) noexcept {
    const address_range range{item.address, item.address + item.bytes};
    if (const judged_record* wrapper = by_value_.empty() ? nullptr : wrapper_of(range)) {
      if (reached == reach::none && doubt_ == excuse::none) nodes_.push_back({range.begin, range.end, wrapper->item});
      return context_.settles;
    }
    if (reached == reach::certain && !lists_reachable_) return false;
    item.state = reached == reach::certain                              ? leak_state::reachable
                 : reached == reach::possible || doubt_ != excuse::none ? leak_state::possibly_lost
                                                                        : leak_state::lost;
    if (reached == reach::none) item.why = doubt_;
    const auto index = static_cast<std::uint32_t>(taken_.items.size());
    if (!taken_.items.push_back(item)) return false;
    if (item.fails()) nodes_.push_back({range.begin, range.end, index});
    return context_.marks_reported(item);
  }

  void add_block(const heap_block& block, reach reached) noexcept {
    if (!is_open(block)) return;
    const record* stream = weak_.stream_record(block);
    snapshot_item item =
        context_.item_for(stream != nullptr ? stream->type : type_id{block_type}, block.address, block.size(),
                          stream != nullptr ? stream->stack : block.stack(state_.stacks));
    if (stream != nullptr) item.detail = taken_.add_text(descriptor_name(static_cast<int>(stream->number)).data);
    if (add(item, reached)) block.change(block_bits::reported, block_bits::reported);
  }

  void add_mapping(mapping& each, reach reached) noexcept {
    if (!is_open(each)) return;
    // A bare system call may have unmapped it.
    memory_map& map = context_.reader.map();
    if (reached == reach::none && !map.regions().empty() && map.find(each.range.begin) == nullptr) return;
    snapshot_item item =
        context_.item_for(mapping_type, each.range.begin, each.range.end - each.range.begin, each.entry.stack());
    const memory_region* region = reached != reach::certain ? map.find(each.range.begin) : nullptr;
    const char* path = region != nullptr ? std::strchr(region->line, '/') : nullptr;
    if (path != nullptr && starts_with(path, "/memfd:tenure")) return;  // The registry of another version.
    if (path != nullptr) item.detail = taken_.add_text(path);
    if (add(item, reached)) each.entry.word |= raw_entry::reported;
  }

  void link(std::uint32_t from, std::uintptr_t word) noexcept {
    word = untagged(word);
    if (nodes_.empty() || word < nodes_[0].begin || word > nodes_.end()[-1].end) return;
    const node* after = std::upper_bound(nodes_.begin(), nodes_.end(), word,
                                         [](std::uintptr_t at, const node& each) { return at < each.begin; });
    const node& found = after[-1];
    const bool inside = word < found.end || (word == found.end && state_.heap.containing(word).address == found.begin);
    if (inside && found.item != from) taken_.edges.push_back({from, found.item});
  }

  auto linker(std::uint32_t from) noexcept {
    return [this, from](std::uintptr_t, const std::uintptr_t* words, std::size_t count) {
      for (std::size_t i = 0; i < count; ++i) link(from, words[i]);
    };
  }

  void link_contents(const node& each) noexcept {
    if (const heap_block block = state_.heap.find(each.begin)) {
      read_block(context_.reader, block, [&](std::uintptr_t at, const std::uintptr_t* words, std::size_t count) {
        const bool is_stream = weak_.stream_record(block) != nullptr;
        for (std::size_t i = 0; i < count; ++i, at += sizeof *words) {
          const std::uintptr_t word = stack_word(address_of(words + i));
          const heap_block target = is_stream ? state_.heap.containing(word) : heap_block{};
          if (!target || !weak_.in_list_of_streams(target, at)) link(each.item, word);
        }
      });
    } else if (state_.mappings.containing(each.begin)->scanned) {
      context_.reader.for_each_run({each.begin, each.end}, linker(each.item));
    }
    for (const auto* inner = by_place_.from(each.begin); inner != by_place_.end() && inner->address < each.end;
         ++inner) {
      if (inner->wrapped->item != each.item) taken_.edges.push_back({each.item, inner->wrapped->item});
    }
  }

  void link_wrapped(const judged_record& each) noexcept {
    record& entry = *each.entry;
    const resource_form form = state_.types[entry.type].form;
    const std::uintptr_t value = entry.value.address();
    if (entry.has(record::orphaned)) {
      for (std::size_t i = 0; entry.remains != nullptr && i < entry.remains->count; ++i)
        link(each.item, entry.remains->words()[i].address());
    } else if (form == resource_form::pointer) {
      const heap_block block = state_.heap.find(value);
      if (block && entry.bytes == 0) taken_.items[each.item].bytes = block.size();
      if (block && context_.settles) block.change(block_bits::reported, block_bits::reported);
      link(each.item, value);
    } else if (form == resource_form::in_place) {
      context_.reader.for_each_run({value, value + entry.bytes},
                                   [&](std::uintptr_t, const std::uintptr_t* words, std::size_t count) {
                                     for (std::size_t i = 0; i < count; ++i) {
                                       if (words[i] - value >= entry.bytes)
                                         link(each.item, words[i]);  // Pointing at itself is no cycle.
                                     }
                                   });
    }
  }

  check_context& context_;
  registry& state_;
  snapshot& taken_;
  weak_pointers weak_;
  address_index by_place_, by_value_;
  page_vector<node> nodes_;  // What is lost, in order of address.
  excuse doubt_ = excuse::none;
  bool lists_reachable_ = false;
};

TENURE_DETAIL_CLOSE
