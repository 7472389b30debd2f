// Puts an observer on a thread for as long as it lives.
#pragma once

#include <tenure/detail/registry/internal_work.hpp>

TENURE_DETAIL_OPEN(detail)

/// They may end in any order.
class watching : public observer {
 public:
  watching(thread_state& own, const observer& calls) noexcept : observer(calls), own_(own) {
    outer = own.watcher;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);  // A signal handler may allocate.
    own.watcher = this;
  }
  watching(const watching&) = delete;
  watching& operator=(const watching&) = delete;
  ~watching() {
    observer** link = &own_.watcher;
    while (*link != nullptr && *link != this) link = &(*link)->outer;
    if (*link != nullptr) *link = outer;
  }

 private:
  thread_state& own_;
};

TENURE_DETAIL_CLOSE
