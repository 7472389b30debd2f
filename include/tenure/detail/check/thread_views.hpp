// The other threads of the process, and how much of each one's stack is in use.
#pragma once

#include <tenure/detail/check/check_context.hpp>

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

/// Adds the threads that `views` lacks, without disturbing them. False if some may be missing. Pause the registry
/// first.
inline bool add_thread_views(const check_context& context, page_vector<thread_view>& views) noexcept {
  page_vector<int> ids;
  const bool listed = list_threads(ids);
  for (const thread_state* each = context.state.threads; !listed && each != nullptr; each = each->next) {
    if (each->key != 0 && each->id != 0 && thread_is_alive(each->id)) ids.push_back(each->id);
  }
  page_vector<char> scratch;
  const std::size_t earlier = views.size();
  for (const int id : ids) {
    bool skip = id == context.thread.id;
    for (std::size_t i = 0; i < earlier && !skip; ++i) skip = views[i].id == id;
    const thread_state* known = context.state.threads;
    while (!skip && known != nullptr && (known->key == 0 || load_relaxed(known->id) != id)) known = known->next;
    if (skip || (known != nullptr && known->background)) continue;
    const std::uintptr_t parked = known != nullptr ? load_acquire(known->parked_sp) : 0;
    views.push_back({id, known, parked != 0 ? parked : blocked_stack_pointer(id, scratch), parked != 0});
  }
  return listed && !views.failed();
}

/// The checking thread's stack from its caller's frame on.
inline address_range own_live_stack(check_context& context) noexcept {
  const std::uintptr_t sp = context.has_caller ? context.caller.sp : address_of(__builtin_frame_address(0));
  return thread_view{context.thread.id, &context.thread, sp, true}.live_stack(context.reader.map());
}

TENURE_DETAIL_CLOSE
