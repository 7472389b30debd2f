// Remembers one thread's recent captures. A walk depends only on the registers it starts from and the words it reads,
// so if those are as they were, so is the stack. Comparing them is several times faster than walking, since no load
// waits for another.
#pragma once

#include <tenure/detail/os/caller.hpp>
#include <tenure/detail/stack/call_tree.hpp>

TENURE_DETAIL_OPEN(detail)

/// Four words that a walk read.
struct read_group {
  std::uint64_t word[4];
  std::uint16_t distance[4];  // From where the walk began, in words.
};

struct remembered_walk {
  static constexpr unsigned most_reads = 128;

  std::uintptr_t pc, sp;
  std::uintptr_t fp;  // 0 if the walk did not use the one that it started with.
  stack_id root, result;
  std::uint64_t groups;

  /// They follow it in memory.
  TENURE_DETAIL_INLINED read_group* reads() noexcept { return reinterpret_cast<read_group*>(this + 1); }

  TENURE_DETAIL_INLINED bool still_holds() noexcept {
    const std::uintptr_t stack = sp;
    for (const read_group *each = reads(), *end = each + groups; each != end; ++each) {
      const std::uint64_t first = (stack_word(stack + each->distance[0] * std::uintptr_t{8}) ^ each->word[0]) |
                                  (stack_word(stack + each->distance[1] * std::uintptr_t{8}) ^ each->word[1]);
      const std::uint64_t second = (stack_word(stack + each->distance[2] * std::uintptr_t{8}) ^ each->word[2]) |
                                   (stack_word(stack + each->distance[3] * std::uintptr_t{8}) ^ each->word[3]);
      if (TENURE_DETAIL_UNLIKELY((first | second) != 0)) return false;
    }
    return true;
  }
};

/// Writes down what a walk reads. It does nothing if there is nowhere to write, or once it has given up.
class walk_notes {
 public:
  TENURE_DETAIL_INLINED walk_notes(remembered_walk* walk, std::uintptr_t sp) noexcept : walk_(walk), sp_(sp) {}

  TENURE_DETAIL_INLINED void give_up() noexcept { walk_ = nullptr; }

  TENURE_DETAIL_INLINED void read(std::uintptr_t address, std::uintptr_t word) noexcept {
    if (walk_ == nullptr) return;
    const std::uintptr_t distance = address - sp_;
    if (TENURE_DETAIL_UNLIKELY((distance & ~std::uintptr_t{0xffff * 8}) != 0 || count_ == remembered_walk::most_reads))
      return give_up();
    read_group& group = walk_->reads()[count_ / 4];
    group.word[count_ % 4] = word;
    group.distance[count_++ % 4] = static_cast<std::uint16_t>(distance / 8);
  }

  /// A saved frame pointer matters only once a frame uses it: most optimised code keeps other things in that register.
  TENURE_DETAIL_INLINED void loaded_fp(std::uintptr_t address) noexcept { fp_address_ = address; }
  TENURE_DETAIL_INLINED void used_fp(std::uintptr_t fp) noexcept {
    if (fp_address_ != 0) {
      read(fp_address_, fp);
    } else if (walk_ != nullptr) {
      walk_->fp = fp;
    }
  }

  /// Until this sets its `result`, the walk is not to be kept.
  TENURE_DETAIL_INLINED stack_id finish(stack_id result) noexcept {
    if (walk_ == nullptr) return result;
    for (read_group& last = walk_->reads()[count_ / 4]; count_ % 4 != 0; ++count_) {
      last.word[count_ % 4] = last.word[0];
      last.distance[count_ % 4] = last.distance[0];
    }
    walk_->groups = count_ / 4;
    return walk_->result = result;
  }

 private:
  remembered_walk* walk_;
  std::uintptr_t sp_, fp_address_ = 0;
  unsigned count_ = 0;
};

/// What a walk starts from.
struct walk_start {
  std::uintptr_t pc, sp, fp;
  stack_id root;
};

/// Guesses which walk is due, from where it starts and from the one before, since programs repeat themselves. A guess
/// is only ever used once it has been checked.
class stack_memo {
 public:
  /// The result of the likeliest walk if it is equal to this one, or 0.
  TENURE_DETAIL_INLINED stack_id first_guess(const walk_start& start) noexcept {
    const place guess = after_previous(start)[0];
    return TENURE_DETAIL_LIKELY(fits(guess, start)) ? at(previous_ = guess).result : 0;
  }

  /// The same for the other guesses.
  TENURE_DETAIL_INLINED stack_id second_guess(const walk_start& start) noexcept {
    const place* const guesses = after_previous(start);
    const place found = fits(guesses[1], start) ? guesses[1] : fits(latest(start), start) ? latest(start) : none;
    return found != none ? expect(found, start) : 0;
  }

  /// Room for the notes of a walk. When the memo is full, or the depth has been changed, it starts afresh.
  TENURE_DETAIL_INLINED remembered_walk* begin_walk(const walk_start& start, unsigned limit) noexcept {
    if (TENURE_DETAIL_UNLIKELY(limit != limit_ || used_ > space_words - largest_words)) {
      __builtin_memset(&index_, 0, sizeof index_);
      limit_ = limit;
      used_ = sizeof(remembered_walk) / 8;  // The place `none` holds a walk that nothing fits.
    }
    remembered_walk& fresh = at(static_cast<place>(used_));
    fresh = {start.pc, start.sp, 0, start.root, 0, 0};
    return &fresh;
  }

  /// Keeps the walk that has just been made, unless it has an equal one.
  TENURE_DETAIL_INLINED void end_walk(const walk_start& start) noexcept {
    const remembered_walk& fresh = at(static_cast<place>(used_));
    if (fresh.result == 0) return;
    place& twin = index_.by_result[spread(start.sp << 24 ^ fresh.result) >> (64 - bits)];
    if (!fits(twin, start)) {
      twin = static_cast<place>(used_);
      used_ += static_cast<unsigned>((sizeof fresh + fresh.groups * sizeof(read_group)) / 8);
    }
    expect(twin, start);
  }

 private:
  using place = std::uint16_t;  // In `space_`.
  static constexpr place none = 0;
  static constexpr unsigned bits = 11, space_words = 1U << 16;
  static constexpr unsigned largest_words =
      (sizeof(remembered_walk) + (remembered_walk::most_reads / 4 + 1) * sizeof(read_group)) / 8;

  TENURE_DETAIL_INLINED remembered_walk& at(place where) noexcept {
    return *reinterpret_cast<remembered_walk*>(space_ + where * 8);
  }

  TENURE_DETAIL_INLINED static std::uint64_t key_of(const walk_start& start) noexcept {
    return start.pc ^ std::uint64_t{start.sp} << 16;
  }
  TENURE_DETAIL_INLINED place& latest(const walk_start& start) noexcept {
    return index_.latest[spread(key_of(start)) >> (64 - bits)];
  }
  TENURE_DETAIL_INLINED place* after_previous(const walk_start& start) noexcept {
    return index_.after[(start.pc + start.sp / 4 + previous_) % (1U << bits)];
  }

  TENURE_DETAIL_INLINED bool fits(place where, const walk_start& start) noexcept {
    remembered_walk& walk = at(where);
    return walk.pc == start.pc && walk.sp == start.sp && walk.root == start.root &&
           (walk.fp == 0 || walk.fp == start.fp) && walk.still_holds();
  }

  TENURE_DETAIL_INLINED stack_id expect(place found, const walk_start& start) noexcept {
    place* const guesses = after_previous(start);
    guesses[1] = guesses[0];
    guesses[0] = latest(start) = previous_ = found;
    return at(found).result;
  }

  place previous_;
  unsigned used_, limit_;
  struct {
    place after[1U << bits][2], latest[1U << bits], by_result[1U << bits];
  } index_;
  alignas(8) char space_[space_words * 8];
};

TENURE_DETAIL_CLOSE
