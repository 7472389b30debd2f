// tenure's own threads. A process ends with its last thread, which they must not delay. For features that need Linux.
#pragma once

#include <tenure/detail/os/proc_files.hpp>
#include <tenure/detail/registry/internal_work.hpp>

TENURE_DETAIL_OPEN(detail)

/// Takes the calling thread out of every check for good, since the C library allocates while a thread ends, too.
inline void become_background(const char* name) noexcept {
  if (thread_state* own = this_thread_state()) {
    own->background = true;
    ++own->internal_depth;
  }
  system_call(SYS_prctl, PR_SET_NAME, name);
}

/// Starts a thread that no signal is delivered to, and detaches it if `handle` is null. Returns 0 or the error number.
inline int start_own_thread(void* (*body)(void*), void* argument, pthread_t* handle = nullptr) noexcept {
  const signals_blocked inherited;
  pthread_t thread{};
  const int error = pthread_create(handle != nullptr ? handle : &thread, nullptr, body, argument);
  return error != 0 || handle != nullptr ? error : pthread_detach(thread);
}

/// Each of tenure's threads asks now and then, and ends once the program's have.
class program_threads {
 public:
  /// Opens no descriptor while main runs, and afterwards only when the thread that it saw last has ended.
  bool have_ended() noexcept {
    char target = 0;  // The link goes with the main thread.
    if (located_path("/proc/self/root").link_target(&target, 1) != -ENOENT) return false;
    page_vector<int> own, all;
    const registry* const state = the_registry();
    if (state == nullptr) return false;
    for (const thread_state* each = load_acquire(state->threads); each != nullptr; each = each->next) {
      const int id = load_relaxed(each->id);
      if (load_relaxed(each->background) && id != 0 && thread_is_alive(id)) own.push_back(id);
    }
    const auto is_own = [&](int id) { return std::find(own.begin(), own.end(), id) != own.end(); };
    if (seen_ != 0 && thread_is_alive(seen_) && !is_own(seen_)) return false;
    // With no descriptor to spare the list is empty, and the count below still serves.
    list_threads(all);
    std::size_t others = 1;  // The main thread stays listed.
    for (const int id : all) {
      if (id == process_id() || is_own(id)) continue;
      seen_ = is_bystander(id) ? 0 : id;
      if (seen_ != 0) return false;
      ++others;
    }
    // A list can miss a thread that starts meanwhile. Those of tenure's that still live after the count were in it.
    struct stat folder {};
    if (!located_path("/proc/self/task").status(folder)) return false;
    for (const int id : own) others += thread_is_alive(id) ? 1U : 0U;
    return folder.st_nlink <= others + 2;  // Two links, and one for each thread.
  }

 private:
  int seen_ = 0;
};

TENURE_DETAIL_CLOSE
