// The heap of a sanitizer, which tells of each block through two hooks. Misuse of that heap is for it to report.
#pragma once

#include <tenure/detail/process/heap_events.hpp>

TENURE_DETAIL_OPEN(detail)

namespace sanitizer {
TENURE_DETAIL_IF_LINKED(std::size_t, size_of, "__sanitizer_get_allocated_size", const void*);
// Where the runtime is part of the program, no hook can stand in front of __lsan_ignore_object or __lsan_disable. These
// two of its own functions, which can be seen only then, tell what those have marked.
TENURE_DETAIL_IF_LINKED(void, find_notes, "_ZN6__lsan12LsanMetadataC1Em", void**, std::uintptr_t);
TENURE_DETAIL_IF_LINKED(int, tag_in, "_ZNK6__lsan12LsanMetadata3tagEv", void**);
}  // namespace sanitizer

/// Whether the first caller beyond the sanitizer and the hooks is the loader.
inline bool is_loaders_stack(const registry& state, stack_id id) noexcept {
  const stack_view calls = state.stacks[id];
  for (std::size_t i = 0; i < calls.size(); ++i) {
    const bool is_own = calls.module(i).loaded.range.contains(state.hook_code.begin);
    if (!is_own && !runtime.allocator.contains(calls[i].pc)) return runtime.loader_code.contains(calls[i].pc);
  }
  return false;
}

/// Null also where tenure has made the call, and so knows of it.
inline thread_state* thread_for_sanitizers_hook() noexcept {
  thread_state* const own = tracked_thread();
  return own != nullptr && !own->busy ? own : nullptr;
}

inline void on_sanitizers_block(hooked_call& call, const origin& from, std::uintptr_t address,
                                std::size_t size) noexcept {
  thread_state* const own = thread_for_sanitizers_hook();
  if (own == nullptr || address == 0) return;
  const errno_keeper keep_errno;
  const allocation event(*own, call, from);
  if (const heap_block missed = own->home->heap.find(address)) forget_block(event.inside(), missed);
  // AddressSanitizer fills a block itself. It is also the only one whose realloc comes here.
  if (!sanitizer::checks_addresses()) clear_new_block(own->home->heap, pointer_to(address), size);
  // So small a block may be an empty array, which is known by the address of its end.
  event.record(pointer_to(address), size, size <= 16 ? block_family::new_array : block_family::malloc,
               is_loaders_stack(*own->home, event.stack()) ? block_bits::kept : 0);
}

inline void on_sanitizers_free(std::uintptr_t address) noexcept {
  thread_state* const own = thread_for_sanitizers_hook();
  if (own == nullptr) return;
  const errno_keeper keep_errno;
  const section inside(*own);
  if (const heap_block block = own->home->heap.find(address)) forget_block(inside, block);
}

// Unlike hooks that are installed, these hear of the blocks that shared libraries allocate before the program starts.
TENURE_DETAIL_FIRST_HOOK(void, __sanitizer_malloc_hook, std::uintptr_t address, std::size_t size) {
  static hooked_call call{"malloc"};
  if (!runtime.sanitizer_has_started) runtime.sanitizer_has_started = true;
  if (!sanitizer_is_starting()) on_sanitizers_block(call, TENURE_DETAIL_CALLER(), address, size);
  TENURE_DETAIL_KEEP_FRAME();
}

TENURE_DETAIL_FIRST_HOOK(void, __sanitizer_free_hook, std::uintptr_t address) {
  if (!sanitizer_is_starting()) on_sanitizers_free(address);
}

/// Drops a block that was freed without a hook, as when a thread ends, and keeps one that LeakSanitizer was told to
/// ignore. True if it did either.
inline bool ask_sanitizer_about(registry& state, const heap_block& block) noexcept {
  constexpr int ignored = 3;
  if (sanitizer::checks_races() && block.size() != 0 && sanitizer::size_of(pointer_to(block.address)) == 0) {
    drop_block(state, block);
    return true;
  }
  void* notes = nullptr;
  if (sanitizer::find_notes == nullptr || sanitizer::tag_in == nullptr) return false;
  sanitizer::find_notes(&notes, block.address);
  if (sanitizer::tag_in(&notes) != ignored) return false;
  block.change(block_bits::kept, block_bits::kept);
  return true;
}

TENURE_DETAIL_CLOSE
