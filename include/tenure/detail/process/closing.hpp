// What opening and closing a descriptor do to the registry, and when a second close is a mistake.
#pragma once

#include <tenure/detail/process/descriptor_notes.hpp>

TENURE_DETAIL_OPEN(detail)

inline void open_descriptor(const section& inside, int descriptor, stack_id stack, std::uint64_t flags = 0) noexcept {
  if (descriptor == STDERR_FILENO) inside.state().options.errors.note_reuse(false);
  if (descriptor <= STDERR_FILENO) inside.state().options.errors.let_go_if_detached();
  set_descriptor(inside, descriptor, {new_raw_entry(inside, stack).word | flags});
}

/// Comes before stderr is closed or replaced, in case the copy has gone. A forked child gets one only in an exit
/// handler, where programs such as sort close it: at any other time it would hold a daemon's pipe open.
inline void save_error_stream(thread_state& own) noexcept {
  const section inside(own);
  if (inside.nested()) return;
  live_frame caller;
  if (own.home->forked && (!has_room(own.stack, room_to_walk) || !find_live_frame(0, caller))) return;
  const int copy = own.home->options.errors.renew_copy();
  if (copy >= 0) set_descriptor(inside, copy, raw_entry::make(0, own_cohort, 0));
}

/// A call that closes a descriptor. Make it before the real call, after which another thread may be given the number.
class closing {
 public:
  closing(hooked_call& call, const origin& from, int descriptor) noexcept
      : own_(descriptor >= 0 ? tracked_thread_for(from) : nullptr), descriptor_(descriptor) {
    if (own_ == nullptr || is_tenures()) return;
    const errno_keeper keep_errno;
    if (descriptor == STDERR_FILENO) save_error_stream(*own_);
    const section inside(*own_);
    stack_ = own_->internal_depth == 0 ? capture_call(inside, call, from) : 0;
    before_ = own_->home->descriptors.at(descriptor);
    if (before_.has(raw_entry::noted)) descriptor_notes::count_close(before_.stack());
    // Programs close what they inherit, and the standard streams, without knowing whether it is open.
    const bool is_own = before_.stack() != 0 && descriptor > STDERR_FILENO;
    if (before_.has(raw_entry::live)) set_descriptor(inside, descriptor, raw_entry::closed_by(is_own ? stack_ : 0));
  }

  /// To the program, tenure's copy of stderr and its old root are not open.
  bool is_tenures() const noexcept {
    return own_ != nullptr && (own_->home->options.errors.is_copy(descriptor_) || descriptor_ == old_root_descriptor());
  }

  /// Takes and returns the result of the real call.
  long finish(long result) const noexcept {
    if (stack_ == 0 || own_->busy) return result;
    const errno_keeper keep_errno;
    const bool was_closed = static_cast<int>(result) == -1 && errno == EBADF && !is_open(descriptor_);
    const bool is_second = was_closed && !before_.has(raw_entry::live) && before_.stack() != 0;
    closing_run& run = own_->closes;
    // An unrolled loop has a stack for each number.
    const bool is_next = descriptor_ == run.last + 1 || descriptor_ == run.last - 1;
    const bool repeats = stack_ == run.stack ? descriptor_ != run.last : is_next && was_closed && run.was_closed;
    if ((!repeats && !is_next) || run.doubts == std::size(run.doubtful)) end_run(run);
    run.length = repeats ? run.length + 1 : 1;
    run.last = descriptor_;
    run.stack = stack_;
    run.was_closed = was_closed;
    // A loop over a range gives itself away by its length, or by a number that the program never had.
    run.is_sweep = run.is_sweep || run.length >= 3 || (was_closed && !is_second && descriptor_ > STDERR_FILENO);
    for (; run.is_sweep && run.doubts != 0; --run.doubts)
      add_atomically(run.doubtful[run.doubts - 1]->count, ~std::uint64_t{0});
    if (!is_second || run.is_sweep) return result;
    // bash, for one, closes each pipe twice, and its users can do nothing about that.
    const auto is_installed = [&](stack_id stack) {
      const char* module = calling_module(*own_->home, stack);
      return is_third_party(module, own_->home->options.third_party) || is_third_party(module, "/bin,/usr/bin");
    };
    const bool is_excused = is_installed(stack_) && is_installed(before_.stack());
    misuse_log::entry* entry =
        section(*own_).log_misuse("closed twice", descriptor_type, 0, stack_, "first closed", before_.stack(),
                                  is_excused ? "both calls are in third-party code" : "", is_excused);
    if (entry != nullptr) run.doubtful[run.doubts++] = entry;
    return result;
  }

 private:
  void end_run(closing_run& run) const noexcept {
    const closing_run ended = std::exchange(run, {});
    for (unsigned i = 0; i < ended.doubts; ++i) handle_misuse(*own_->home, *ended.doubtful[i]);
  }

  thread_state* const own_;
  const int descriptor_;
  stack_id stack_ = 0;
  raw_entry before_{};
};

TENURE_DETAIL_CLOSE
