// Where a failure goes when there is no caller to return a status to.
#pragma once

#include <cstdio>
#include <exception>
#include <tenure/detail/base/atomic.hpp>

TENURE_DETAIL_BEGIN_NAMESPACE

/// What an owner's constructor throws when its init function fails.
class init_error : public std::exception {
 public:
  init_error(const char* kind, long long status, int error) noexcept : status_(status), error_(error) {
    std::snprintf(message_, sizeof message_, "cannot initialise %.100s: status %lld", kind, status);
  }

  [[nodiscard]] const char* what() const noexcept override { return message_; }

  /// What the init function returned, or 0 if that is not a number.
  [[nodiscard]] long long status() const noexcept { return status_; }

  /// `errno` as the init function left it.
  [[nodiscard]] int error() const noexcept { return error_; }

 private:
  long long status_;
  int error_;
  char message_[152] = {};
};

/// A close that failed in a destructor, a `reset` or an assignment.
struct failed_close {
  const char* kind;
  long long status;  ///< What the closer returned, or 0 if that is not a number.
  int error;         ///< `errno` as the closer left it.
  bool still_open;   ///< The resource is still open, and now has no owner.
};

/// Must not throw. It may be called on any thread and during unwinding, and may use tenure.
using failed_close_handler = void (*)(const failed_close&);

namespace detail {

inline void print_failed_close(const failed_close& failure) {
  std::fprintf(stderr, "tenure: closing %s failed with status %lld (errno %d)%s\n", failure.kind, failure.status,
               failure.error, failure.still_open ? "; it is still open" : "");
}

TENURE_DETAIL_PER_MODULE inline atomic_place<failed_close_handler> current_failed_close_handler{print_failed_close};

// Acquire and release, so that a handler sees what was set up before it was installed.
inline void send_failed_close(const failed_close& failure) noexcept {
  load_acquire(current_failed_close_handler)(failure);
}

}  // namespace detail

/// Replaces the handler of this executable or shared library, and returns the previous one.
/// Null restores the default, which prints one line to stderr. Works with tracking on and off.
TENURE_DETAIL_PER_MODULE inline failed_close_handler set_failed_close_handler(failed_close_handler handler) noexcept {
  if (handler == nullptr) handler = detail::print_failed_close;
  return detail::exchange_atomically(detail::current_failed_close_handler, handler);
}

TENURE_DETAIL_END_NAMESPACE
