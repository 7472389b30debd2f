// Threads and thread-specific keys, by POSIX's names and by C11's.
#pragma once

#include <tenure/detail/base/lasting_list.hpp>
#include <tenure/detail/process/raw_records.hpp>
#include <tenure/detail/process/set_up_hooks.hpp>
#include <tenure/detail/process/thread_notes.hpp>

// glibc's other name for pthread_key_create, which needs no look-up.
extern "C" __attribute__((weak)) int __pthread_key_create(pthread_key_t*, void (*)(void*));

TENURE_DETAIL_OPEN(detail)

/// What a new thread starts from. It is not on the heap, since glibc keeps a pointer to it that would go stale.
struct thread_start {
  void* (*routine)(void*);
  disguised argument;
  bool background;
  bool* has_argument;  // If not null, the creator waits for this to be set.
  bool recorded;       // The thread waits for this, or it could detach itself or end before it has a record.
};

/// Takes no lock, and only grows.
class thread_start_pool {
 public:
  thread_start* take(arena& memory) noexcept {
    const sanitizer::looking_away unseen;
    for (entry* each = entries_.first(); each != nullptr; each = each->next) {
      if (!load_relaxed(each->taken) && !exchange_atomically(each->taken, true)) return &each->start;
    }
    auto* fresh = memory.make<entry>();
    if (fresh == nullptr) return nullptr;
    fresh->taken = true;
    return &entries_.add(fresh).start;
  }

  static void give_back(thread_start& start) noexcept { store_release(reinterpret_cast<entry&>(start).taken, false); }

 private:
  struct entry {
    thread_start start;
    bool taken;
    entry* next;
  };
  lasting_list<entry> entries_;
};
TENURE_DETAIL_PER_MODULE inline thread_start_pool thread_starts{};
TENURE_DETAIL_PER_MODULE inline std::uint64_t threads_started = 0;

inline void end_thread(void*) noexcept {
  thread_state* own = tracked_thread();
  if (own == nullptr) return;
  store_relaxed(own->is_ending, true);
  change_raw_record(section(*own), thread_type, thread_key(), [](record& self) {
    self.set(record::ended);
    return self.has(record::detached);
  });
}

__attribute__((noinline)) inline thread_start begin_thread(thread_start& shared) noexcept {
  const sanitizer::looking_away unseen;
  thread_state* own = sanitizer::is_present() ? this_thread_state() : tracked_thread();
  for (unsigned round = 0; !load_acquire(shared.recorded);) back_off(round);
  const thread_start start = shared;
  thread_start_pool::give_back(shared);
  if (own == nullptr) return start;
  own->background = start.background;
  own->made_by_program = true;
  return start;
}

/// Until now the record has kept the argument reachable.
__attribute__((noinline)) inline void take_argument(bool* done) noexcept {
  const sanitizer::looking_away unseen;
  if (done != nullptr) store_release(*done, true);
  thread_state* own = tracked_thread();
  if (own == nullptr) return;
  change_raw_record(section(*own), thread_type, thread_key(), [](record& self) {
    self.set(record::started);
    return false;
  });
}

__attribute__((weak, noinline, visibility("hidden"), section("tenure_hooks"))) void* run_thread(void* shared) {
  const thread_start start = begin_thread(*static_cast<thread_start*>(shared));
  void* volatile argument = pointer_to(start.argument.address());
  void* volatile result = nullptr;
  take_argument(start.has_argument);
  // glibc reuses stacks, and an earlier thread's pointers would hide leaks.
  wipe_own_stack();
  pthread_cleanup_push(end_thread, nullptr);  // Also runs for pthread_exit and cancellation.
  result = start.routine(exchange_atomically(const_cast<void*&>(argument), nullptr));
  wipe_own_stack();  // For the frames in which the next thread starts.
  pthread_cleanup_pop(1);
  return result;
}

/// `Routine` is the index of the thread's function, which its argument follows. C11's has no attributes.
template <int Routine, int Refusal>
long creates_thread(hooked_call& call, const origin& from, const any_arguments& given) {
  any_arguments with = given;
  thread_state* const own = tracked_thread_for(from);
  if (injects_failure(own, call, from, thread_type)) return Refusal;
  thread_start* start = own != nullptr ? thread_starts.take(own->home->memory) : nullptr;
  if (start == nullptr) {
    if (own != nullptr) own->home->note_gap(lost_records);
    return forward(call, with);
  }
  int how = PTHREAD_CREATE_JOINABLE;
  if (Routine == 2 && with.number(1) != 0) pthread_attr_getdetachstate(with.pointer<pthread_attr_t>(1), &how);
  const volatile std::uintptr_t argument = with.number(Routine + 1);  // On this stack until the record has it.
  // LeakSanitizer cannot see the argument in the record, so it stays on this stack until the thread has it.
  bool has_argument = !sanitizer::is_present();
  const unsigned starting = has_argument ? 0 : 1;
  sanitizer::look_away();
  add_atomically(runtime.threads_starting, starting);
  *start = {reinterpret_cast<void* (*)(void*)>(with.number(Routine)),
            {},
            own->internal_depth != 0,
            has_argument ? nullptr : &has_argument,
            false};
  start->argument.set(argument);
  // The thread may free its argument, and another block take its place. Their stacks tell them apart.
  const stack_id argument_stack = own->home->heap.containing(argument).stack(*own->store);
  const set_up_run set_up = running_set_up(*own);
  sanitizer::look_again();
  with.at[Routine] = kernel_argument(run_thread);
  with.at[Routine + 1] = kernel_argument(start);
  const int error = static_cast<int>(forward(call, with));
  const sanitizer::looking_away unseen;
  if (error != 0) {
    thread_start_pool::give_back(*start);
    add_atomically(runtime.threads_starting, -starting);
    return error;
  }
  {
    const section inside(*own);
    thread_notes::take(*own, with.pointer<pthread_t>(0), argument);
    add_raw_record(inside, thread_type, *with.pointer<pthread_t>(0), capture_call(inside, call, from),
                   [&](record& fresh) {
                     fresh.holder.set(argument);
                     fresh.routine = set_up.guard != 0 ? set_up.guard : given.number(Routine);
                     fresh.number = set_up.guard != 0 ? set_up.serial : argument_stack;
                     if (set_up.guard != 0) fresh.set(record::in_set_up);
                     fresh.parent.set(add_atomically(threads_started, 1));
                     if (how == PTHREAD_CREATE_DETACHED) fresh.set(record::detached);
                   });
  }
  store_release(start->recorded, true);
  for (unsigned round = 0; !load_acquire(has_argument);) back_off(round);
  add_atomically(runtime.threads_starting, -starting);
  return 0;
}

/// Once a thread is joined or detached another may get its id, so its record is then known by its serial number.
template <bool Joins>
long claims_thread(hooked_call& call, const origin& from, const any_arguments& with) {
  thread_state* const own = tracked_thread_for(from);
  if (own == nullptr) return forward(call, with);
  std::uint64_t serial = 0;
  change_raw_record(section(*own), thread_type, with.number(0), [&](const record& thread) {
    serial = thread.parent.get();
    return false;
  });
  const int error = static_cast<int>(forward(call, with));
  if (error != 0) return error;
  change_raw_record(section(*own), thread_type, with.number(0), [&](record& thread) {
    if (thread.parent.get() != serial) return false;
    thread.set(record::detached);
    return Joins || thread.has(record::ended);
  });
  return 0;
}

template <int Refusal>
long creates_key(hooked_call& call, const origin& from, const any_arguments& with) {
  if (Refusal == EAGAIN && __pthread_key_create != nullptr && own_malloc_may_be_starting())
    return call_with(reinterpret_cast<void*>(__pthread_key_create), with);
  // An allocator makes a key while it starts, before any hook can.
  thread_state* const own = load_acquire(hooks_stage) == tracking ? tracked_thread_for(from) : nullptr;
  if (injects_failure(own, call, from, key_type)) return Refusal;
  const int error = static_cast<int>(forward(call, with));
  if (own == nullptr || error != 0) return error;
  const section inside(*own);
  add_raw_record(inside, key_type, *with.pointer<pthread_key_t>(0), capture_call(inside, call, from), [](record&) {});
  return 0;
}

inline long deletes_key(hooked_call& call, const origin& from, const any_arguments& with) {
  if (thread_state* own = tracked_thread_for(from))
    remove_raw_record(section(*own), key_type, static_cast<pthread_key_t>(with.at[0]));
  return forward(call, with);
}

inline long on_sigaltstack(hooked_call& call, const origin& from, const any_arguments& with) {
  const int result = static_cast<int>(forward(call, with));
  thread_state* const own = result == 0 && with.number(0) != 0 ? tracked_thread_for(from) : nullptr;
  const stack_t* stack = with.pointer<stack_t>(0);
  if (own != nullptr) own->signal_stack = (stack->ss_flags & SS_DISABLE) == 0 ? address_of(stack->ss_sp) : 0;
  return result;
}

constexpr int c11_error = 2;  // thrd_error

TENURE_DETAIL_GENERIC_HOOK(pthread_create, creates_thread<2, EAGAIN>)
TENURE_DETAIL_GENERIC_HOOK(thrd_create, creates_thread<1, c11_error>)
TENURE_DETAIL_GENERIC_HOOK(pthread_join, claims_thread<true>)
TENURE_DETAIL_GENERIC_HOOK(pthread_tryjoin_np, claims_thread<true>)
TENURE_DETAIL_GENERIC_HOOK(pthread_timedjoin_np, claims_thread<true>)
TENURE_DETAIL_GENERIC_HOOK(pthread_clockjoin_np, claims_thread<true>)
TENURE_DETAIL_GENERIC_HOOK(thrd_join, claims_thread<true>)
TENURE_DETAIL_GENERIC_HOOK(pthread_detach, claims_thread<false>)
TENURE_DETAIL_GENERIC_HOOK(thrd_detach, claims_thread<false>)
TENURE_DETAIL_GENERIC_HOOK(pthread_key_create, creates_key<EAGAIN>)
TENURE_DETAIL_GENERIC_HOOK(tss_create, creates_key<c11_error>)
TENURE_DETAIL_GENERIC_HOOK(pthread_key_delete, deletes_key)
TENURE_DETAIL_GENERIC_HOOK(tss_delete, deletes_key)
TENURE_DETAIL_GENERIC_HOOK(sigaltstack, on_sigaltstack)

TENURE_DETAIL_CLOSE
