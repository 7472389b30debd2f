// A cohort is all that one thread acquired in one epoch; each check begins an epoch. A record names its cohort, which
// gives its age and thread, and a cohort counts its live records, so a check learns without a search that none is left.
#pragma once

#include <tenure/detail/os/pages.hpp>
#include <tenure/detail/os/threads.hpp>

TENURE_DETAIL_OPEN(detail)

/// Fits in 20 bits.
using cohort_id = std::uint32_t;
constexpr cohort_id own_cohort = 0;      // tenure's own resources, which no check sees.
constexpr cohort_id ageless_cohort = 1;  // For when there is no room for another. Only the check at exit sees it.

/// What a cohort counts apart.
enum tally : std::uint8_t { block_tally, record_tally, raw_tally, tally_count };

struct cohort {
  std::int64_t held[tally_count];  // Only its thread writes these, and only while it is that thread's current cohort.
  std::uint64_t epoch;
  std::uint32_t thread;
  cohort_id older;
  bool current;
  alignas(64) std::int64_t adjusted[tally_count];  // Anyone writes these, atomically.

  /// May be too high while threads run, but never too low.
  std::int64_t live(tally which) const noexcept {
    const std::int64_t adjustment = load_acquire(adjusted[which]);
    return adjustment + load_acquire(held[which]);
  }
};

/// Which records a check is about.
struct check_scope {
  std::uint64_t first_epoch;
  std::uint32_t thread;  // 0 is all.

  TENURE_DETAIL_INLINED bool covers(std::uint64_t epoch, std::uint32_t by) const noexcept {
    return epoch >= first_epoch && (thread == 0 || thread == by);
  }
  TENURE_DETAIL_INLINED bool covers(const cohort& group) const noexcept { return covers(group.epoch, group.thread); }
};

struct survivors {
  std::int64_t count[tally_count];
};

class cohort_table {
 public:
  void start() noexcept {
    chunks_[0] = &first_chunk_;
    (*this)[ageless_cohort].epoch = 1;
    count_ = newest_ = ageless_cohort;
  }

  TENURE_DETAIL_INLINED cohort& operator[](cohort_id id) noexcept {
    return chunks_[id / chunk_size]->at[id % chunk_size];
  }

  /// A new cohort, which lasts until it is retired and empty.
  cohort_id make(std::uint64_t epoch, std::uint32_t thread) noexcept {
    const locked guard(lock_);
    if (unused_ == 0 && count_ >= sweep_at_) sweep();
    cohort_id id = unused_;
    if (id != 0) {
      unused_ = (*this)[id].older;
    } else if (count_ + 1 < capacity && map_once(chunks_[(count_ + 1) / chunk_size]) != nullptr) {
      id = ++count_;
    } else {
      return ageless_cohort;
    }
    cohort_id* link = &newest_;
    while (*link != 0 && (*this)[*link].epoch > epoch) link = &(*this)[*link].older;
    (*this)[id] = {{}, epoch, thread, *link, true, {}};
    *link = id;
    return id;
  }

  void retire(cohort_id id) noexcept { store_release((*this)[id].current, false); }

  /// Takes time in proportion to the threads and inner checks of the scope, not to the process.
  survivors count(const check_scope& scope) noexcept {
    const locked guard(lock_);
    survivors sum{};
    for (cohort_id id = newest_; id != 0 && (*this)[id].epoch >= scope.first_epoch; id = (*this)[id].older) {
      if (!scope.covers((*this)[id])) continue;
      for (unsigned which = 0; which < tally_count; ++which)
        sum.count[which] += (*this)[id].live(static_cast<tally>(which));
    }
    return sum;
  }

  /// Lists that were being changed at the fork are dropped, and their cohorts just stay allocated.
  void restart_in_child() noexcept {
    if (!lock_.break_open()) return;
    newest_ = unused_ = 0;
    has_lost_parents_ = true;
  }

  bool has_lost_parents() const noexcept { return has_lost_parents_; }

 private:
  static constexpr unsigned chunk_size = 1024, capacity = 1U << 20;
  struct chunk {
    cohort at[chunk_size];
  };

  void sweep() noexcept {
    cohort_id kept = 0;
    for (cohort_id* link = &newest_; *link != 0;) {
      const cohort_id id = *link;
      cohort& group = (*this)[id];
      if (id == ageless_cohort || load_acquire(group.current) ||
          (group.live(block_tally) | group.live(record_tally) | group.live(raw_tally)) != 0) {
        link = &group.older;
        ++kept;
        continue;
      }
      *link = group.older;
      group.older = unused_;
      unused_ = id;
    }
    sweep_at_ = 2 * kept + 32;
  }

  chunk* chunks_[capacity / chunk_size];
  spin_lock lock_;
  bool has_lost_parents_;
  cohort_id count_, newest_, unused_, sweep_at_;
  chunk first_chunk_;
};

TENURE_DETAIL_CLOSE
