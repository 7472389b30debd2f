// The other threads of the process, and how much of each one's stack is in use.
#pragma once

#include <tenure/detail/check/check_context.hpp>
#include <utility>

TENURE_DETAIL_OPEN(detail)

struct thread_view {
  int id;
  const thread_state* known;  // Null if it has never met tenure.
  std::uintptr_t sp;          // 0 while it runs.
  bool stopped;               // Its registers are on its stack, or in `registers`.
  address_range registers{};

  /// On a fibre or a signal stack, all of the thread's own stack may be in use.
  address_range live_stack(memory_map& map) const noexcept {
    constexpr std::uintptr_t red_zone = 128;
    const memory_region* region = known == nullptr || known->stack.end == 0 ? map.find(sp) : nullptr;
    const address_range whole = region != nullptr ? region->range : known != nullptr ? known->stack : address_range{};
    return whole.contains(sp) ? address_range{stopped ? sp : sp - red_zone, whole.end} : whole;
  }
};

/// Finds what is known of a thread by its id, in constant time.
class thread_index {
 public:
  struct entry {
    int id;
    const thread_state* known;
    bool has_view;
  };

  explicit thread_index(std::size_t most) noexcept { entries_.resize(2 * most + 1); }
  bool failed() const noexcept { return entries_.failed(); }

  entry& operator[](int id) noexcept {
    std::size_t at = spread(static_cast<unsigned>(id)) % entries_.size();
    while (entries_[at].id != 0 && entries_[at].id != id) at = (at + 1) % entries_.size();
    entries_[at].id = id;
    return entries_[at];
  }

 private:
  page_vector<entry> entries_;
};

/// Adds the threads that `views` lacks, with no `sp` unless they wait for the check. Pause the registry first.
inline void add_thread_views(check_context& context, page_vector<thread_view>& views) noexcept {
  page_vector<int> ids;
  const bool listed = list_threads(ids);
  thread_index index(ids.size() + views.size() + context.state.thread_count);
  context.lacks_threads = context.lacks_threads || index.failed();
  if (index.failed()) return;
  for (const thread_state* each = context.state.threads; each != nullptr; each = each->next) {
    const int id = load_relaxed(each->id);
    if (each->key == 0 || id == 0 || index[id].known != nullptr) continue;
    index[id].known = each;
    if (!listed && thread_is_alive(id)) ids.push_back(id);  // Without /proc, those that have met tenure.
  }
  for (const thread_view& view : views) index[view.id].has_view = true;
  for (const int id : ids) {
    const thread_state* known = index[id].known;
    if (id == context.thread.id || std::exchange(index[id].has_view, true)) continue;
    if (known != nullptr ? known->background : is_bystander(id) || !thread_is_alive(id)) continue;
    const std::uintptr_t parked = known != nullptr ? load_acquire(known->parked_sp) : 0;
    views.push_back({id, known, parked, parked != 0});
  }
  context.lacks_threads = context.lacks_threads || views.failed() || ids.failed();
}

/// Lists the other threads, with the `sp` of each that sleeps. It disturbs none.
inline void look_at_threads(check_context& context, page_vector<thread_view>& views) noexcept {
  page_vector<char> scratch;
  add_thread_views(context, views);
  for (thread_view& view : views) {
    if (view.sp == 0) view.sp = blocked_stack_pointer(view.id, scratch);
  }
}

/// Adds the live part of a stack, and the frames that AddressSanitizer has moved off it.
inline void add_stack(check_context& context, const thread_state* thread, address_range live,
                      page_vector<address_range>& ranges) noexcept {
  ranges.push_back(live);
  if (thread == nullptr || thread->fake_stack == nullptr) return;
  const auto add_frames = [&](std::uintptr_t, const std::uintptr_t* words, std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) {
      void *begin = nullptr, *end = nullptr;
      if (sanitizer::find_fake_frame(thread->fake_stack, pointer_to(words[i]), &begin, &end) != nullptr)
        ranges.push_back({address_of(begin), address_of(end)});
    }
  };
  context.reader.for_each_run(live, add_frames);
  if (thread == &context.thread) add_frames(0, context.caller.registers, std::size(context.caller.registers));
}

/// The checking thread's stack from its caller's frame on.
inline address_range own_live_stack(check_context& context) noexcept {
  const std::uintptr_t sp = context.has_caller ? context.caller.sp : address_of(__builtin_frame_address(0));
  return thread_view{context.thread.id, &context.thread, sp, true}.live_stack(context.reader.map());
}

TENURE_DETAIL_CLOSE
