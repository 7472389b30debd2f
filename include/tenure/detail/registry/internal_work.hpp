// Work that is tenure's own: it is in no check, and must not overflow the program's stack.
#pragma once

#include <tenure/detail/registry/section.hpp>

TENURE_DETAIL_OPEN(detail)

/// While one lives, all that its thread acquires is tenure's own, and is in no check.
class internal_scope {
 public:
  internal_scope() noexcept {
    if (own_ != nullptr) ++own_->internal_depth;
  }
  internal_scope(const internal_scope&) = delete;
  internal_scope& operator=(const internal_scope&) = delete;
  ~internal_scope() {
    if (own_ != nullptr) --own_->internal_depth;
  }

 private:
  thread_state* own_ = this_thread_state();
};

inline void call_with_room(void (*work)(void*), void* argument) {
  thread_state* own = this_thread_state();
  if (own == nullptr || has_room(own->stack, 49152)) return work(argument);
  call_on_spare_stack(own->spare_stack, work, argument);
}

inline bool call_as_internal_work(void (*work)(void*), void* argument) {
  struct task {
    void (*work)(void*);
    void* argument;
    bool done;
  } asked{work, argument, false};
  const auto attempt = [](void* started) {
    task& self = *static_cast<task*>(started);
    const errno_keeper keep_errno;
    const cancellation_deferred no_cancellation;
    const internal_scope internal;
#if TENURE_DETAIL_EXCEPTIONS
    try {
      self.work(self.argument);
    } catch (const std::bad_alloc&) {
      return;
    }
#else
    // A failed allocation would end the program, so at least the usual amount must be there.
    constexpr std::size_t usual = std::size_t{4} << 20;
    void* room = map_pages(usual);
    if (room == nullptr) return;
    unmap_pages(room, usual);
    self.work(self.argument);
#endif
    self.done = true;
  };
  call_with_room(attempt, &asked);
  return asked.done;
}

/// Runs `work` as tenure's own, and returns false if it ran out of memory.
template <class Work>
bool as_internal_work(Work work) {
  return call_as_internal_work([](void* given) { (*static_cast<Work*>(given))(); }, &work);
}

/// Clears what earlier calls left below the caller, unless that is not the thread's own stack.
TENURE_DETAIL_INLINED void wipe_own_stack() noexcept {
  const thread_state* own = this_thread_state();
  if (own != nullptr && has_room(own->stack, room_to_walk)) wipe_dead_stack();
}

TENURE_DETAIL_CLOSE
