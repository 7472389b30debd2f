// Starts interception at the first hooked call, or stands down and lets every call through.
#pragma once

#include <tenure/detail/check/ending.hpp>
#include <tenure/detail/process/descriptors.hpp>
#include <tenure/detail/process/runtime_layout.hpp>

#ifndef __cpp_sized_deallocation
// clang before 19 does not declare it, though the libraries in the process call it.
void operator delete(void* block, std::size_t size) noexcept;
#endif

TENURE_DETAIL_OPEN(detail)

struct real_allocator {
  void* (*malloc)(std::size_t);
  void (*free)(void*);
  void* (*calloc)(std::size_t, std::size_t);
  void* (*realloc)(void*, std::size_t);
  std::size_t (*usable_size)(void*);
  int (*posix_memalign)(void**, std::size_t, std::size_t);
  std::size_t least_size;  // Keeps blocks 32 bytes apart, as glibc does by itself.
};
TENURE_DETAIL_PER_MODULE inline real_allocator real_heap{};

enum hook_stage : unsigned { not_started, starting, tracking, standing_down };
TENURE_DETAIL_PER_MODULE inline unsigned hooks_stage = not_started;

// Null under a sanitizer, to which malloc and new go straight. Any other model of thread-local storage may allocate.
TENURE_DETAIL_PER_MODULE inline thread_local thread_state* hooked_thread __attribute__((tls_model("initial-exec"))) =
    nullptr;

/// Records a descriptor, or with an entry that is not live forgets it.
inline void set_descriptor(const section& inside, int descriptor, raw_entry entry) noexcept {
  std::uint64_t* slot = inside.state().descriptors.slot(descriptor);
  if (slot == nullptr) return inside.state().note_gap(lost_records);
  if (entry.has(raw_entry::live)) inside.count(entry.cohort(), raw_tally, 1);
  const raw_entry before{exchange_atomically(*slot, entry.word)};
  if (before.has(raw_entry::live)) inside.count(before.cohort(), raw_tally, -1);
}

/// The kernel's list is the truth: adds the descriptors that no hook saw, and drops those that are closed.
inline void reconcile_descriptors(const section& inside) noexcept {
  const cohort_id cohort = inside.thread().group_id;
  descriptor_table& table = inside.state().descriptors;
  page_vector<int> open;
  list_open_descriptors(open);
  const int* listed = open.begin();
  // Other threads open and close meanwhile, so an entry changes only if it is still as it was seen.
  table.for_each([&](int descriptor, raw_entry entry) {
    while (listed != open.end() && *listed < descriptor) ++listed;
    if ((listed != open.end() && *listed == descriptor) || is_open(descriptor)) return;
    if (replace_if(*table.slot(descriptor), entry.word, 0)) inside.count(entry.cohort(), raw_tally, -1);
  });
  for (const int descriptor : open) {
    const raw_entry seen = table.at(descriptor);
    std::uint64_t* slot = !seen.has(raw_entry::live) && is_open(descriptor) ? table.slot(descriptor) : nullptr;
    if (slot != nullptr && replace_if(*slot, seen.word, raw_entry::make(0, cohort, 0).word))
      inside.count(cohort, raw_tally, 1);
  }
}

/// What is open when a process starts, or is forked, is not its own.
inline void note_inherited_descriptors(registry& state) noexcept {
  page_vector<int> open;
  list_open_descriptors(open);
  for (const int number : open) {
    std::uint64_t* slot = state.descriptors.slot(number);
    if (slot != nullptr && !raw_entry{*slot}.has(raw_entry::live)) *slot = raw_entry::make(0, own_cohort, 0).word;
  }
  if (open.failed()) state.note_gap(lost_records);
}

/// True if this module is the one to track the process.
inline bool claim_process(registry& state) noexcept {
#ifdef TENURE_DETAIL_PRELOAD
  state.preloaded = true;
  const char* wanted = state.options.children ? nullptr : host::variable("TENURE_RUN_PID");
  if (wanted != nullptr) state.only_process = static_cast<int>(take_number(wanted, 10));
  // The other programs of a run are tracked only to answer the signal, which must not change their own checks.
  if (state.leaves_out_this_process() && (state.options.report_signal == 0 || program_uses_tenure())) return false;
#endif
  if (sanitizer::is_unsupported() || valgrind_is_present() || !state.options.detect_leaks) return false;
  if (!state.stacks.modules().is_permanent(address_of(&hooks_stage))) return false;
  return !exchange_atomically(state.intercepting, true);
}

/// Whether the program has replaced some form of new or delete, so that families may mix legally.
TENURE_DETAIL_PER_MODULE inline bool operators_replaced = false;

inline bool any_operator_is_replaced() noexcept {
  using std::align_val_t, std::size_t;
  const auto foreign = [](auto* function) { return !own_hook_code().contains(address_of(function)); };
  return foreign(static_cast<void* (*)(size_t)>(::operator new)) ||
         foreign(static_cast<void* (*)(size_t)>(::operator new[])) ||
         foreign(static_cast<void* (*)(size_t, align_val_t)>(::operator new)) ||
         foreign(static_cast<void* (*)(size_t, align_val_t)>(::operator new[])) ||
         foreign(static_cast<void (*)(void*) noexcept>(::operator delete)) ||
         foreign(static_cast<void (*)(void*) noexcept>(::operator delete[])) ||
         foreign(static_cast<void (*)(void*, size_t) noexcept>(::operator delete)) ||
         foreign(static_cast<void (*)(void*, align_val_t) noexcept>(::operator delete)) ||
         foreign(static_cast<void (*)(void*, align_val_t) noexcept>(::operator delete[]));
}

inline void find_real_heap() noexcept {
  if (load_acquire(hooks_stage) != not_started || real_heap.malloc != nullptr) return;
  const auto find = [](auto& function, const char* name) {
    function = reinterpret_cast<std::remove_reference_t<decltype(function)>>(hooked_call{name}.find());
  };
  find(real_heap.free, "free");
  find(real_heap.calloc, "calloc");
  find(real_heap.realloc, "realloc");
  find(real_heap.usable_size, "malloc_usable_size");
  find(real_heap.posix_memalign, "posix_memalign");
  find(real_heap.malloc, "malloc");
}

/// Whether the hooks stood down for want of memory, so that no check can be complete.
TENURE_DETAIL_PER_MODULE inline bool hooks_starved = false;

inline hook_stage choose_stage() noexcept {
  // A sanitizer does not say which call made a block.
  operators_replaced = sanitizer::is_present() || any_operator_is_replaced();
  registry* state = the_registry();
  hooks_starved = state == nullptr;
  if (state == nullptr || !claim_process(*state)) return standing_down;
  runtime.find(reinterpret_cast<void*>(real_heap.malloc));
  real_heap.least_size = runtime.allocator.end != 0 && !sanitizer::is_present() ? 32 : 0;
  state->hook_code = own_hook_code();
  (state->after_fork = note_inherited_descriptors)(*state);
  return tracking;
}

__attribute__((noinline)) inline thread_state* start_hooks() noexcept {
  const unsigned stage = load_acquire(hooks_stage);
  if (stage == tracking && sanitizer::is_present()) return sanitizer_is_starting() ? nullptr : this_thread_state();
  if (stage == standing_down || hooks_are_bypassed) return nullptr;
  const errno_keeper keep_errno;
  const sanitizer::looking_away unseen;
  find_real_heap();
  if (sanitizer_is_starting()) return nullptr;
  if (load_acquire(hooks_stage) == not_started && replace_if(hooks_stage, not_started, starting)) {
    hooks_are_bypassed = true;
    store_release(hooks_stage, choose_stage());
    hooks_are_bypassed = false;
  }
  for (unsigned round = 0; load_acquire(hooks_stage) == starting;) back_off(round);
  if (load_acquire(hooks_stage) != tracking) return nullptr;
  if (sanitizer::is_present()) return this_thread_state();
  if ((hooked_thread = attach_thread()) != nullptr) hooked_thread->sees_new_stacks = true;
  return hooked_thread;
}

/// Whether a call may come from the program's own malloc while that starts. Such a call must not lead to dlsym, which
/// allocates before glibc 2.34.
inline bool own_malloc_may_be_starting() noexcept {
  return load_acquire(hooks_stage) == not_started && !sanitizer::is_present() &&
         !own_hook_code().contains(address_of(&std::malloc));
}

/// Null if the call is to be passed on unrecorded.
TENURE_DETAIL_INLINED thread_state* tracked_thread() noexcept {
  thread_state* own = hooked_thread;
  return TENURE_DETAIL_LIKELY(own != nullptr) ? own : start_hooks();
}

/// The same for the calls of malloc, new and their opposites, which a sanitizer reports by itself.
TENURE_DETAIL_INLINED thread_state* heap_thread() noexcept {
  if (TENURE_DETAIL_UNLIKELY(hooked_thread == nullptr)) start_hooks();
  return hooked_thread;
}

/// The same for realloc and the aligned forms, which only AddressSanitizer reports.
TENURE_DETAIL_INLINED thread_state* thread_for_rarer_blocks() noexcept {
  thread_state* own = tracked_thread();
  return sanitizer::checks_addresses() ? nullptr : own;
}

/// The same for all but the heap. The real allocator's own resources are not the program's. A child of vfork, and the
/// stand-in of spare_descriptors.hpp, share a thread's state but not its descriptors.
inline thread_state* tracked_thread_for(const origin& from) noexcept {
  thread_state* own = tracked_thread();
  if (own == nullptr || runtime.is_allocators_call(from.pc)) return nullptr;
  if (load_relaxed(*own->clock) == 0) return own;
  const int id = load_relaxed(own->id);
  return (id != 0 ? id == thread_id() : own->home->process == process_id()) ? own : nullptr;
}

TENURE_DETAIL_INLINED site_id label_of(const section& inside, hooked_call& call) noexcept {
  site_id label = load_acquire(call.label);
  if (TENURE_DETAIL_UNLIKELY(label == 0)) store_release(call.label, label = inside.state().stacks.label(call.name));
  return label;
}

TENURE_DETAIL_INLINED stack_id capture_call(const section& inside, hooked_call& call, const origin& from) noexcept {
  return inside.capture(label_of(inside, call), from);
}

/// After a call that has failed. A leak levels off once the system has no more to give, which check_growth must know.
inline void note_refusal(thread_state* own, type_id type) noexcept {
  if (own != nullptr && (errno == EMFILE || errno == ENFILE || errno == ENOSPC || (type > key_type && errno == EAGAIN)))
    store_relaxed(own->home->refused, type);
}

/// Whether fail_each wants this call to fail.
inline bool injects_failure(thread_state* own, hooked_call& call, const origin& from, type_id type) noexcept {
  if (own == nullptr || own->watcher == nullptr) return false;
  const section inside(*own);
  return inside.should_fail(type, 0, capture_call(inside, call, from));
}

/// Reports the misuse that it is given once the thread has left the registry. Declare it before the section.
struct misuse_to_report {
  thread_state& own;
  misuse_log::entry* entry = nullptr;

  TENURE_DETAIL_INLINED ~misuse_to_report() {
    if (TENURE_DETAIL_UNLIKELY(entry != nullptr) && !own.busy && own.internal_depth == 0)
      handle_misuse(*own.home, *entry);
  }
};

/// The first caller outside the C and C++ libraries, or a site with nothing in it.
inline const call_site& first_caller(const registry& state, stack_id id) noexcept {
  const stack_view calls = state.stacks[id];
  for (std::size_t i = 0; i < calls.size(); ++i) {
    const char* path = calls.module(i).path;
    if (path != nullptr && !is_runtime_module(path) && !state.hook_code.contains(calls[i].pc)) return calls[i];
  }
  return state.stacks.site(0);
}

/// Its module, or an empty text.
inline const char* calling_module(const registry& state, stack_id id) noexcept {
  const char* path = state.stacks.modules()[first_caller(state, id).module].path;
  return path != nullptr ? path : "";
}

inline raw_entry new_raw_entry(const section& inside, stack_id stack) noexcept {
  return raw_entry::make(stack, inside.cohort(), inside.thread().keep_depth > 0 ? std::uint64_t{raw_entry::kept} : 0);
}

TENURE_DETAIL_CLOSE
