// Programs go round in loops, so the stack before and the call being made often tell which stack is due. A guess holds
// all the words that a walk would read, and is used only if each is as it was.
#pragma once

#include <tenure/detail/os/caller.hpp>
#include <tenure/detail/stack/stack_store.hpp>

TENURE_DETAIL_OPEN(detail)

struct four_reads {
  std::uint64_t word[4];
  std::uint16_t distance[4];  // From the stack pointer, in words.
};

/// Its reads follow it.
struct stack_guess {
  std::uintptr_t pc, sp, end;  // No read goes beyond `end`.
  std::uintptr_t fp;           // 0 if it does not matter.
  site_id label;
  stack_id id;
  std::uint16_t count;
  std::uint8_t credit;  // How many more times it may be wrong before it is replaced.

  TENURE_DETAIL_INLINED four_reads* reads() noexcept { return reinterpret_cast<four_reads*>(this + 1); }

  /// Stops at the first difference, as a walk would: another thread may have put a shorter stack in this one's place.
  TENURE_DETAIL_INLINED bool reads_alike() noexcept {
    const std::uintptr_t stack = sp;
    for (const four_reads *each = reads(), *last = each + count / 4; each != last; ++each) {
#pragma GCC unroll 4
      for (unsigned i = 0; i < 4; ++i) {
        if (TENURE_DETAIL_UNLIKELY(stack_word(stack + each->distance[i] * std::uintptr_t{8}) != each->word[i]))
          return false;
      }
    }
    return true;
  }

  /// False if `address` is too far away.
  TENURE_DETAIL_INLINED bool add_read(std::uintptr_t address, std::uintptr_t word) noexcept {
    reads()[count / 4].word[count % 4] = word;
    reads()[count / 4].distance[count % 4] = static_cast<std::uint16_t>((address - sp) / 8);
    ++count;
    end = address + 8 > end ? address + 8 : end;
    return ((address - sp) & ~std::uintptr_t{0xffff * 8}) == 0;
  }
};

/// One thread's. Lives in zeroed pages.
class stack_guesses {
 public:
  /// The stack that starts with these registers and lies below `end`, or 0 if it was not the one expected.
  TENURE_DETAIL_INLINED stack_id check(stack_id previous, site_id label, std::uintptr_t pc, std::uintptr_t sp,
                                       std::uintptr_t fp, std::uintptr_t end) noexcept {
    if (TENURE_DETAIL_UNLIKELY(!are_wanted_)) return 0;
    stack_guess& guess = at(places_[slot_ = (pc + sp / 2 + previous * std::uintptr_t{29}) % slots]);
    if (guess.pc != pc || guess.sp != sp || guess.label != label || (guess.fp != 0 && guess.fp != fp) ||
        guess.end > end || !guess.reads_alike())
      return 0;
    guess.credit = 2;
    return guess.id;
  }

  /// After a wrong guess: whether to put the true stack in its place. Doing so each time would cost more than it saves,
  /// and most threads end or fall idle before their guesses would pay for their memory.
  TENURE_DETAIL_INLINED bool wants_correction() noexcept {
    constexpr unsigned often = 1024, one_in = 32;
    if (TENURE_DETAIL_UNLIKELY(!are_wanted_)) {
      are_wanted_ = ++misses_ == often;
      return false;
    }
    stack_guess& guess = at(places_[slot_]);
    if (guess.credit != 0) {
      --guess.credit;
      return false;
    }
    return (misses_ = misses_ * 1664525 + 1013904223) < ~0U / one_in;  // At random, lest it keep step with a loop.
  }

  /// Room for a guess with as many reads as a stack can have.
  TENURE_DETAIL_INLINED stack_guess& draft() noexcept {
    if (used_ == 0 || used_ > words - largest) {
      forget();
      used_ = sizeof(stack_guess) / 8;  // Place 0 has one that fits nothing.
    }
    return at(used_);
  }

  TENURE_DETAIL_INLINED void keep_draft() noexcept {
    stack_guess& guess = at(used_);
    while (guess.count % 4 != 0)
      guess.add_read(guess.sp + guess.reads()->distance[0] * std::uintptr_t{8}, guess.reads()->word[0]);
    places_[slot_] = static_cast<std::uint16_t>(used_);
    used_ += static_cast<unsigned>((sizeof guess + guess.count / 4U * sizeof(four_reads)) / 8);
  }

  TENURE_DETAIL_INLINED void forget() noexcept {
    if (used_ != 0) __builtin_memset(places_, 0, sizeof places_);
    used_ = 0;
  }

 private:
  static constexpr unsigned slots = 4096, words = 1U << 15;
  static constexpr unsigned largest = (sizeof(stack_guess) + (3 * deepest_stack / 4 + 1) * sizeof(four_reads)) / 8;

  TENURE_DETAIL_INLINED stack_guess& at(unsigned place) noexcept {
    return *reinterpret_cast<stack_guess*>(space_ + place * std::size_t{8});
  }

  bool are_wanted_;
  unsigned misses_, used_;
  std::size_t slot_;  // Of the last guess.
  std::uint16_t places_[slots];
  alignas(8) char space_[words * 8];
};

TENURE_DETAIL_CLOSE
