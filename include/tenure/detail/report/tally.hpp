// Counts that last from one check of a process to the next.
#pragma once

#include <tenure/detail/base/key_index.hpp>
#include <tenure/detail/os/threads.hpp>

TENURE_DETAIL_OPEN(detail)

/// Gives the use of them while it lives. Make it only in tenure's own work.
class process_tally {
 public:
  process_tally() noexcept : is_shared_(lock.try_lock()) {}  // A fork may have left it locked.
  process_tally(const process_tally&) = delete;
  process_tally& operator=(const process_tally&) = delete;
  ~process_tally() {
    if (is_shared_) lock.unlock();
  }

  std::uint64_t& operator[](std::uint64_t key) {
    if (is_shared_ && shared == nullptr) shared = new key_map;
    return (is_shared_ ? *shared : own_)[key];
  }

  /// For a plugin that is unloaded.
  static void discard() noexcept { delete exchange_atomically(shared, nullptr); }

 private:
  TENURE_DETAIL_PER_MODULE static inline spin_lock lock{};
  TENURE_DETAIL_PER_MODULE static inline key_map* shared = nullptr;
  const bool is_shared_;
  key_map own_;
};

TENURE_DETAIL_CLOSE
