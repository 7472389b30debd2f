// Names a recording's stacks on a thread of its own. That opens files and runs a symbolizer at a moment that the
// program cannot foresee, so the thread keeps its descriptors apart: no fork inherits them, no check lists them, and a
// daemon that closes all its descriptors and reuses the numbers takes none of them.
#pragma once

#include <tenure/detail/record/thread.hpp>
#include <tenure/detail/registry/internal_work.hpp>
#include <tenure/detail/symbols/names.hpp>

TENURE_DETAIL_OPEN(detail)

/// Takes the calling thread out of every check for good, since the C library allocates while a thread ends, too.
inline void become_background() noexcept {
  if (thread_state* own = this_thread_state()) {
    own->background = true;
    ++own->internal_depth;
  }
}

class site_namer {
 public:
  /// `probe` is as for take_own_descriptor_table.
  bool start(int probe) noexcept {
    probe_ = probe;
    witness_ = thread_id();
    if (thread_.start(*this) != 0) return false;
    thread_.request();
    return true;
  }

  /// Stacks that cannot be named keep their modules and offsets.
  void name(const std::vector<call_stack*>& stacks) noexcept {
    stacks_ = &stacks;
    if (!stacks.empty()) thread_.request();
  }

  void stop() noexcept { thread_.stop(); }

 private:
  friend recording_thread;

  void run() noexcept {
    become_background();
    thread_state* const own = this_thread_state();
    if (own != nullptr) own->descriptors_apart = take_own_descriptor_table(probe_, witness_);
    for (recording_thread::news heard; (heard = thread_.wait(3600000)) != recording_thread::news::stop;) {
      if (heard == recording_thread::news::none) continue;
      as_internal_work([&] {
        std::vector<std::string> unheard_notes;
        const settings& options = current_settings();
        if (stacks_ != nullptr) name_stacks(*stacks_, options.symbolizer, options.symbolizer_timeout, unheard_notes);
      });
      thread_.serve(false);
    }
  }

  recording_thread thread_;
  const std::vector<call_stack*>* stacks_ = nullptr;
  int probe_ = -1, witness_ = 0;
};

TENURE_DETAIL_CLOSE
