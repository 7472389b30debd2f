// Decides which wrapped resources fail. One is excused if it is in a place that the check allows, or is held by
// something that is: by a kept object, by a live stack at exit, or by a static in a test.
#pragma once

#include <tenure/detail/base/key_index.hpp>
#include <tenure/detail/check/spare_room.hpp>
#include <tenure/detail/check/thread_views.hpp>
#include <tenure/detail/symbols/origin.hpp>
#include <utility>

TENURE_DETAIL_OPEN(detail)

/// Finds wrapped resources by an address.
class address_index {
 public:
  struct entry {
    std::uintptr_t address;
    judged_record* wrapped;
  };

  void add(std::uintptr_t address, judged_record& wrapped) noexcept { entries_.push_back({address, &wrapped}); }

  void sort() noexcept {
    std::sort(entries_.begin(), entries_.end(), [](const entry& a, const entry& b) {
      return a.address != b.address ? a.address < b.address : a.wrapped < b.wrapped;
    });
  }

  /// The first entry at or after `address`.
  const entry* from(std::uintptr_t address) const noexcept {
    return std::partition_point(entries_.begin(), entries_.end(),
                                [&](const entry& each) { return each.address < address; });
  }

  /// The last entry at or before `address`, or null.
  const entry* up_to(std::uintptr_t address) const noexcept {
    const entry* after = from(address + 1);
    return after != entries_.begin() ? after - 1 : nullptr;
  }

  const entry* end() const noexcept { return entries_.end(); }
  bool empty() const noexcept { return entries_.empty(); }
  bool failed() const noexcept { return entries_.failed(); }

 private:
  page_vector<entry> entries_;
};

/// Where a wrapper is, or 0 if that is not known. An allocator's address says little: containers copy and move it.
inline std::uintptr_t place_of(registry& state, const record& entry) noexcept {
  return entry.has(record::orphaned) || state.types[entry.type].form == resource_form::memory ? 0
                                                                                              : entry.holder.address();
}

class holdings {
 public:
  /// The registry must be paused.
  explicit holdings(check_context& context) noexcept : context_(context), state_(context.state) {}

  /// Fills the context's `wrapped`. False if memory ran out.
  bool judge() {
    page_vector<address_range> kept_ranges;
    state_.records.for_each([&](record& each) {
      if (each.type == 0 && each.has(record::kept)) {
        kept_ranges.push_back({each.value.address(), each.value.address() + static_cast<std::uintptr_t>(each.bytes)});
      } else if (is_wrapped(each.type)) {
        // The scan of an interrupted program finds what a lost wrapper is in, and what it holds.
        const bool open = context_.covers(each.cohort) && !each.has(record::kept | record::reported) &&
                          (!context_.is_interrupted || each.has(record::orphaned));
        context_.wrapped.push_back({&each, open ? excuse::none : excuse::kept, 0});
        open_ += open ? 1 : 0;
      }
      return false;
    });
    if (open_ == 0) return !context_.wrapped.failed();
    index();

    reason_ = excuse::kept;
    for (judged_record& each : context_.wrapped) {
      if (each.entry->has(record::kept)) hold(each);
    }
    for (const address_range& range : kept_ranges) pending_.push_back(range);
    state_.heap.for_each([&](const heap_block& block, std::uint8_t) {
      if (block.has(block_bits::kept)) follow(block.address);
    });
    drain();
    if (context_.at_exit) hold_from_stacks();
    drain();
    if (!context_.at_exit || context_.memory_only || context_.libraries_live) hold_from_statics();
    drain();
    return !(context_.wrapped.failed() || kept_ranges.failed() || by_place_.failed() || by_value_.failed() ||
             pending_.failed() || doubtful_.failed() || context_.reader.failed());
  }

 private:
  resource_form form_of(const judged_record& wrapped) const noexcept { return state_.types[wrapped.entry->type].form; }

  void index() noexcept {
    for (judged_record& each : context_.wrapped) {
      const resource_form form = form_of(each);
      if (const std::uintptr_t place = place_of(state_, *each.entry)) {
        by_place_.add(place, each);
      } else if (form == resource_form::memory || form == resource_form::pointer) {
        by_value_.add(each.entry->value.address(), each);
      }
    }
    by_place_.sort();
    by_value_.sort();
  }

  bool first_visit(std::uintptr_t key) { return std::exchange(visited_[~std::uint64_t{key}], 1) == 0; }

  void hold(judged_record& wrapped) {
    if (!first_visit(address_of(&wrapped))) return;
    if (wrapped.why == excuse::none) {
      wrapped.why = reason_;
      --open_;
    }
    const std::uintptr_t value = wrapped.entry->value.address();
    if (form_of(wrapped) == resource_form::pointer) {
      follow(value);
    } else if (!is_number(form_of(wrapped)) && !wrapped.entry->has(record::orphaned)) {
      pending_.push_back({value, value + static_cast<std::uintptr_t>(wrapped.entry->bytes)});
    }
  }

  void hold_all_in(address_range range) {
    for (const auto* each = by_place_.from(range.begin); each != by_place_.end() && each->address < range.end; ++each) {
      hold(*each->wrapped);
    }
  }

  /// The tracked block that `word` points into or just past, or the value that C code was handed.
  judged_record* value_at(std::uintptr_t word) const noexcept {
    const auto* found = by_value_.up_to(word);
    return found != nullptr && word - found->address <= found->wrapped->entry->bytes ? found->wrapped : nullptr;
  }

  void follow(std::uintptr_t word, bool trusted = true) {
    if (word < smallest_page) return;
    if (judged_record* wrapped = trusted ? value_at(word) : nullptr) hold(*wrapped);
    address_range range{};
    if (!state_.intercepting) {
      if (is_writable(word)) range = guess_heap_block(context_.reader, word);
      if (range.end == 0 && context_.area_at(word) == nullptr && !context_.thread.stack.contains(word))
        hold_all_in({word, word + 1});
    } else if (const heap_block block = state_.heap.containing(word)) {
      range = {block.address, block.address + block.size()};
    }
    if (range.end != 0 && first_visit(range.begin)) (doubts_blocks() ? doubtful_ : pending_).push_back(range);
  }

  /// Unless tenure cleared it, a block's unused part has old pointers, and a test would rather fail than trust them.
  bool doubts_blocks() const noexcept { return !state_.intercepting && reason_ == excuse::in_static_storage; }

  /// Follows what is at `at`, and returns how many words that took.
  std::size_t follow_at(std::uintptr_t at, const std::uintptr_t* words, std::size_t count, bool trusted) {
    if (!trusted) hold_if_container(at, words, count);
    const standard_container found =
        doubts_blocks() ? container_at(context_.reader, at, words, count) : standard_container{};
    if (found.words == 0) {
      follow(words[0], trusted);
      return 1;
    }
    if (judged_record* wrapped = trusted ? value_at(words[0]) : nullptr) hold(*wrapped);
    // Under a key of its own, so that a plain pointer still opens the whole block: a deque's iterator looks like this.
    if (found.used.end != found.used.begin && first_visit(found.used.end | 1)) doubtful_.push_back(found.used);
    return found.words;
  }

  bool is_writable(std::uintptr_t address) noexcept {
    const memory_region* region = context_.reader.map().find(address);
    return region != nullptr && region->writable && region->anonymous && !context_.thread.stack.contains(address);
  }

  void drain() {
    while (open_ != 0 && !(pending_.empty() && doubtful_.empty())) {
      const bool trusted = !pending_.empty();
      const address_range range = (trusted ? pending_ : doubtful_).pop_back();
      hold_all_in(range);
      context_.reader.for_each_run(range, [&](std::uintptr_t at, const std::uintptr_t* words, std::size_t count) {
        for (std::size_t i = 0; i < count;) i += follow_at(at + i * sizeof *words, words + i, count - i, trusted);
      });
    }
  }

  /// The thread-local variables of a thread lie at fixed distances from its key.
  void hold_thread_locals(const thread_state& thread) {
    constexpr std::uintptr_t reach = std::uintptr_t{1} << 24;
    const std::uintptr_t shift = thread.key - context_.thread.key;
    for (const static_area& area : context_.areas) {
      if (area.per_thread && (shift == 0 || area.range.begin - context_.thread.key + reach < 2 * reach)) {
        hold_in_storage({area.range.begin + shift, area.range.end + shift});
      }
    }
  }

  void hold_from_stacks() {
    reason_ = excuse::on_live_stack;
    if (context_.has_caller) {
      add_stack(context_, &context_.thread, own_live_stack(context_), pending_);
      for (const std::uintptr_t word : context_.caller.registers) follow(word);
    } else {
      hold_all_in(own_live_stack(context_));  // Its words may be stale.
    }
    page_vector<thread_view> views;
    look_at_threads(context_, views);
    for (const thread_view& view : views) {
      add_stack(context_, view.known, view.live_stack(context_.reader.map()), pending_);
      if (view.known != nullptr) hold_thread_locals(*view.known);
    }
  }

  void hold_from_statics() {
    reason_ = excuse::in_static_storage;
    for (const static_area& area : context_.areas) {
      // The C library's lists of free memory look like containers.
      if (area.per_thread || is_runtime_module(area.module)) continue;
      if (!context_.libraries_live || *area.module != '\0') hold_in_storage(area.range);
    }
    for (const thread_state* each = state_.threads; each != nullptr; each = each->next) {
      if (each->key != 0 && each->id != 0 && thread_is_alive(each->id)) hold_thread_locals(*each);
    }
    for (const address_range& range : context_.first_use_statics) pending_.push_back(range);
  }

  /// Holds the wrappers and the containers in `range`. A bare pointer there excuses nothing.
  void hold_in_storage(address_range range) {
    hold_all_in(range);
    if (by_value_.empty() || open_ == 0) return;
    context_.reader.for_each_run(range, [&](std::uintptr_t at, const std::uintptr_t* words, std::size_t count) {
      for (std::size_t i = 0; i < count; ++i) hold_if_container(at + i * sizeof *words, words + i, count - i);
    });
  }

  /// A container is known by its allocator, or by the pointers of a vector or a shared_ptr.
  void hold_if_container(std::uintptr_t at, const std::uintptr_t* words, std::size_t count) {
    constexpr std::uintptr_t container_size = 64;
    judged_record* block = words[0] >= smallest_page ? value_at(words[0]) : nullptr;
    if (block == nullptr || form_of(*block) != resource_form::memory) return;
    const std::uintptr_t start = block->entry->value.address(),
                         end = start + static_cast<std::uintptr_t>(block->entry->bytes);
    const bool is_vector = count > 2 && words[0] == start && words[2] == end;
    const bool is_shared = count > 1 && words[0] != start && words[0] != end && words[1] == start;
    if (is_vector || is_shared || at - block->entry->holder.address() < container_size) hold(*block);
  }

  check_context& context_;
  registry& state_;
  address_index by_place_, by_value_;
  key_map visited_;
  page_vector<address_range> pending_, doubtful_;
  std::size_t open_ = 0;
  excuse reason_ = excuse::none;
};

TENURE_DETAIL_CLOSE
