// A thread's last stack, frame by frame. A capture walks outwards only until it meets one of those frames. From there
// on a walk would depend on nothing but the words that it read last time, so comparing them is enough, and that is
// several times faster, since no load waits for another.
#pragma once

#include <tenure/detail/os/spare_stack.hpp>
#include <tenure/detail/stack/guesses.hpp>
#include <tenure/detail/stack/portable_capture.hpp>
#include <utility>

TENURE_DETAIL_OPEN(detail)

/// For reading unwind tables, or calling another unwinder.
constexpr std::uintptr_t room_to_walk = 16384;

/// What a capture needs to know of its thread.
struct capture_setting {
  stack_store* store;
  address_range stack;  // The thread's own.
  void* spare_stack;
  bool sees_new_stacks;  // Making a fibre's stack is itself a capture, which ends what this thread knew of the last.

  /// Runs `work` on the spare stack if this one may be too small.
  template <class Work>
  __attribute__((noinline)) std::uint32_t with_room(Work work) noexcept {
    if (has_room(stack, room_to_walk)) return work();
    std::uint32_t result = 0;
    on_spare_stack(spare_stack, [&] { result = work(); });
    return result;
  }

  __attribute__((noinline)) stack_id capture_portably(site_id label, std::uintptr_t pc, unsigned limit) noexcept {
    return with_room([&] { return detail::capture_portably(*store, label, pc, limit); });
  }
};

/// Lives in zeroed pages, of which it touches few.
class stack_trail {
 public:
  /// Begins to capture the stack of the caller with these registers, up to `limit` frames. Reads nothing outside the
  /// stack that `sp` is on.
  TENURE_DETAIL_INLINED void begin(capture_setting& thread, site_id label, std::uintptr_t pc, std::uintptr_t sp,
                                   std::uintptr_t fp, unsigned limit) noexcept {
    if (TENURE_DETAIL_UNLIKELY(!readable_.contains(sp) || thread.store->round() != round_ || limit != limit_))
      start_afresh(thread, sp, limit);
    if ((id_ = guesses_.check(id_, label, pc, sp, fp, readable_.end)) == 0) walk(thread, label, pc, sp, fp);
  }

  /// Ends the capture. What the thread does in between hides the wait for memory.
  TENURE_DETAIL_INLINED stack_id result(stack_store& store) noexcept { return id_ != 0 ? id_ : find_stack(store); }

  /// The next capture walks the whole stack.
  TENURE_DETAIL_INLINED void forget() noexcept {
    forget_frames();
    guesses_.forget();
  }

 private:
  /// The registers in a function whose callee returns to `pc`, and where the step out of the callee found them.
  struct frame {
    std::uintptr_t pc_at, pc;
    std::uintptr_t fp_at, fp;  // Inverted, to hide it from other checkers. `fp_at` is 0 if it need not be read.
    std::uintptr_t sp_at, sp;  // `sp_at` is 0 unless the callee has realigned its stack.
    std::uint64_t hash;        // Of the calls from the outermost to this one.
    site_id site;
    std::uint16_t plain_from;  // The frames from this index up to the one before have no `fp_at`.
    bool needs_fp;  // Some step from here on uses it. Most optimised code keeps other things in that register.
    bool keeps_fp;  // It has the same value in the caller.
  };

  /// A site whose step is of the usual kind.
  struct recent_site {
    std::uintptr_t pc;
    site_id id : 31;
    bool uses_fp : 1;
    std::int16_t cfa;
    std::int8_t return_slot, fp_slot;
  };
  static constexpr unsigned fewest_recent = 64, most_recent = 4096;

  /// Why there is no frame beyond the outermost.
  enum class ending : std::uint8_t { unknown, by_table, by_last_word };

  /// A walk goes well past the limit, so that a deep stack can shrink for a while before it is walked again.
  static constexpr unsigned slack = 96, capacity = 2048, most_new = deepest_stack + slack + 2;
  static constexpr unsigned most_kept = capacity - 2 * most_new, most_calls = most_kept + most_new;

  TENURE_DETAIL_INLINED static std::uintptr_t offset_by(std::uintptr_t address, std::int16_t words) noexcept {
    return address + static_cast<std::uintptr_t>(std::intptr_t{words} * 8);
  }

  TENURE_DETAIL_INLINED static std::uintptr_t stripped(std::uintptr_t pc) noexcept {
#ifdef __aarch64__
    // XPACLRI strips a pointer authentication code, however wide the kernel has made it.
    __asm__("mov x30, %0\n hint #7\n mov %0, x30" : "+r"(pc) : : "x30");
#endif
    return pc;
  }

  __attribute__((noinline)) TENURE_DETAIL_OPTIMISED void walk(capture_setting& thread, site_id label, std::uintptr_t pc,
                                                              std::uintptr_t sp, std::uintptr_t fp) noexcept {
    stack_store& store = *thread.store;
    const unsigned limit = limit_;
    if (TENURE_DETAIL_UNLIKELY(size_ > most_kept)) size_ = 0;
    frame* known = frames_ + size_;  // The innermost that the walk may yet meet.
    frame* const first = frames_ + capacity - 1;
    frame* now = first;  // New frames are noted at the far end, until it is clear where they belong.
    std::uintptr_t top = readable_.end;
    std::uint64_t hash_of_new = 0, factor = 1;
    for (unsigned depth = 0;; ++depth, --now) {
      while (known->sp < sp) --known;
      if (known->sp == sp && known->pc == pc && (!known->needs_fp || known->fp == ~fp)) {
        store.fetch_bucket(key_of(label, known->hash * factor + hash_of_new, index_of(known) + depth));
        frame* const changed = depth + 1 < limit ? first_changed(known, limit - depth) : nullptr;
        if (TENURE_DETAIL_LIKELY(changed == nullptr)) break;
        known = changed;
      }
      now->pc = pc;
      now->sp = sp;
      now->fp = ~fp;
      const recent_site& recent = recent_[place_for(pc)];
      site_id id = recent.id;
      unwind_step step{recent.uses_fp ? step_rule::from_fp : step_rule::from_sp, recent.cfa, recent.return_slot,
                       recent.fp_slot};
      if (TENURE_DETAIL_UNLIKELY(recent.pc != pc || id == 0)) {
        if ((id = look_up(thread, pc)) == 0) return replace_all(store, label, now, ending::by_last_word);
        step = store.site(id).step;
      }
      now->site = id;
      hash_of_new += id * factor;
      factor *= hash_factor;
      now->needs_fp = false;
      now->keeps_fp = step.fp_slot == 0;

      frame* const next = now - 1;
      next->fp_at = next->sp_at = 0;
      std::uintptr_t cfa = offset_by(sp, step.cfa);
      if (step.rule != step_rule::from_sp) {
        if (step.rule == step_rule::outermost) return replace_all(store, label, next, ending::by_table);
        now->needs_fp = true;
        cfa = offset_by(fp, step.cfa);
        if (TENURE_DETAIL_UNLIKELY(step.rule != step_rule::from_fp)) {
          if (step.rule != step_rule::realigned || cfa < sp || cfa >= fp || (top = readable_to(top, fp + 8)) - 8 < fp)
            return give_up(thread, label, now);
          cfa = stack_word(next->sp_at = cfa);
          fp = stack_word(next->fp_at = fp);
        }
        if (TENURE_DETAIL_UNLIKELY(cfa <= sp || offset_by(cfa, step.return_slot) < sp ||
                                   offset_by(cfa, step.fp_slot) < sp))
          return give_up(thread, label, now);
      }
      if (TENURE_DETAIL_UNLIKELY(cfa > top) && cfa > (top = readable_to(top, cfa)))
        return is_foreign_ ? replace_all(store, label, next, ending::unknown) : give_up(thread, label, now);
      if (TENURE_DETAIL_UNLIKELY(depth == limit + slack)) return replace_all(store, label, next, ending::unknown);
      if (step.fp_slot != 0) fp = stack_word(next->fp_at = offset_by(cfa, step.fp_slot));
      pc = stack_word(next->pc_at = offset_by(cfa, step.return_slot));
      sp = cfa;
    }
    known->fp = ~fp;
    extend(store, label, known, now);
  }

  __attribute__((noinline)) TENURE_DETAIL_OPTIMISED stack_id find_stack(stack_store& store) noexcept {
    const unsigned depth = size_ < limit_ ? size_ : limit_;
    if (depth == 0) return 0;
    id_ = store.find_or_add(label_, calls_ + most_calls - size_, depth, key_);
    if (TENURE_DETAIL_UNLIKELY(guesses_.wants_correction()) && readable_.end != 0 && (is_whole_ || depth == limit_))
      note_guess();
    return id_;
  }

  __attribute__((noinline)) TENURE_DETAIL_OPTIMISED void note_guess() noexcept {
    const frame* each = frames_ + size_;
    stack_guess& guess = guesses_.draft();
    guess = {each->pc, each->sp, 0, each->needs_fp ? ~each->fp : 0, label_, id_, 0, 1};
    bool fits = true;
    for (const frame* const last = size_ < limit_ ? frames_ : each - (limit_ - 1); each != last;) {
      if ((--each)->sp_at != 0) fits = fits && guess.add_read(each->sp_at, each->sp);
      if (each->fp_at != 0 && each->needs_fp) fits = fits && guess.add_read(each->fp_at, ~each->fp);
      if (each->pc_at != address_of(&each->pc)) fits = fits && guess.add_read(each->pc_at, each->pc);
    }
    if (fits) guesses_.keep_draft();
  }

  TENURE_DETAIL_INLINED void forget_frames() noexcept { readable_.end = readable_.begin = 0; }

  __attribute__((noinline)) void start_afresh(const capture_setting& thread, std::uintptr_t sp,
                                              unsigned limit) noexcept {
    const std::uint32_t round = thread.store->round();
    if (round != round_ || limit != limit_) guesses_.forget();
    is_foreign_ = !thread.stack.contains(sp);
    readable_ = is_foreign_ ? address_range{sp & ~std::uintptr_t{4095}, (sp | 4095) + 1} : thread.stack;
    is_doubtful_ = is_foreign_ && !thread.sees_new_stacks;
    checked_module_ = 0;
    if (std::exchange(round_, round) != round) {
      recent_mask_ = fewest_recent - 1;
      for (unsigned i = 0; i < fewest_recent; ++i) recent_[i].id = 0;
    }
    size_ = 0;
    frames_[0].sp = ~std::uintptr_t{0};
    if (std::exchange(limit_, limit) == limit) return;
    factor_of_limit_ = 1;
    for (unsigned i = 0; i < limit; ++i) factor_of_limit_ *= hash_factor;
  }

  TENURE_DETAIL_INLINED unsigned index_of(const frame* each) const noexcept {
    return static_cast<unsigned>(each - frames_);
  }

  /// For a stack of `size` frames with this hash, of which only the innermost count.
  TENURE_DETAIL_INLINED std::uint32_t key_of(site_id label, std::uint64_t hash, unsigned size) const noexcept {
    return stack_store::key_for(label, hash - frames_[size < limit_ ? 0 : size - limit_].hash * factor_of_limit_);
  }

  TENURE_DETAIL_INLINED static bool four_return_alike(const frame* each) noexcept {
    return stack_word(each[3].pc_at) == each[3].pc && stack_word(each[2].pc_at) == each[2].pc &&
           stack_word(each[1].pc_at) == each[1].pc && stack_word(each[0].pc_at) == each[0].pc;
  }

  /// Compares what a walk of `wanted` frames would read, from `met` on. Returns the first frame that is not as it was
  /// or is not known, or null.
  TENURE_DETAIL_INLINED frame* first_changed(frame* met, unsigned wanted) noexcept {
    const bool reaches_end = index_of(met) < wanted;
    if (reaches_end && !is_whole_) return frames_;
    frame* const last = reaches_end ? frames_ : met - (wanted - 1);
    frame* const plain = frames_ + met->plain_from > last ? frames_ + met->plain_from : last;
    if (met - plain >= 4) {
      while (met - plain > 4 && four_return_alike(met - 4)) met -= 4;
      if (met - plain <= 4 && four_return_alike(plain)) met = plain;
    }
    while (met != last) {
      --met;
      if (met->fp_at != 0 &&
          (~stack_word(met->fp_at) != met->fp || (met->sp_at != 0 && stack_word(met->sp_at) != met->sp)))
        return met;
      if (TENURE_DETAIL_UNLIKELY(stack_word(met->pc_at) != met->pc)) return met;
    }
    return nullptr;
  }

  /// The end of a fibre's stack is not known, so there each further page is probed first.
  __attribute__((noinline)) std::uintptr_t readable_to(std::uintptr_t top, std::uintptr_t wanted) const noexcept {
    constexpr std::uintptr_t largest_frame = 1U << 20;
    while (is_foreign_ && top < wanted && wanted - top < largest_frame && is_readable(top)) top += 4096;
    return top;
  }

  TENURE_DETAIL_INLINED std::size_t place_for(std::uintptr_t pc) const noexcept {
    return (pc ^ pc >> 12) & recent_mask_;
  }

  /// 0 at the end of the stack, or if there is no room.
  __attribute__((noinline)) TENURE_DETAIL_OPTIMISED site_id look_up(capture_setting& thread,
                                                                    std::uintptr_t pc) noexcept {
    const site_id id = thread.store->known_site(stripped(pc), round_);
    if (id == 0) return learn(thread, stripped(pc));
    // It starts small, since most threads meet few sites and there may be thousands of them.
    if (recent_mask_ < most_recent - 1 && ++misses_ > recent_mask_) {
      for (unsigned i = 0; i <= recent_mask_; ++i) recent_[recent_mask_ + 1 + i] = recent_[i];
      recent_mask_ = 2 * recent_mask_ + 1;
      misses_ = 0;
    }
    const unwind_step& step = thread.store->site(id).step;
    if (step.rule <= step_rule::from_fp && step.return_slot >= INT8_MIN && step.fp_slot >= INT8_MIN) {
      recent_[place_for(pc)] = {pc,
                                id & INT32_MAX,
                                step.rule == step_rule::from_fp,
                                step.cfa,
                                static_cast<std::int8_t>(step.return_slot),
                                static_cast<std::int8_t>(step.fp_slot)};
    }
    return id;
  }

  __attribute__((noinline)) site_id learn(capture_setting& thread, std::uintptr_t pc) noexcept {
    stack_store& store = *thread.store;
    site_id id = checked_module_ != 0 ? store.known_site(pc, 0) : 0;
    if (pc == 0 || (id != 0 && store.site(id).module == checked_module_)) return id;
    id = thread.with_room([&] { return store.learn_site(pc); });
    if (load_relaxed(store.site(id).valid_until) < round_) {
      is_doubtful_ = true;
      checked_module_ = store.site(id).module;
    }
    return id;
  }

  /// The tables do not tell how to step out of `last`.
  __attribute__((noinline)) void give_up(capture_setting& thread, site_id label, frame* last) noexcept {
    stack_store& store = *thread.store;
    const frame& first = frames_[capacity - 1];
    if (static_cast<unsigned>(&first - last) + 1 >= limit_) return replace_all(store, label, last - 1, ending::unknown);
    // libgcc would read the code there, and some fibres end their stacks with a made-up address.
    const call_site& call = store.site(last->site);
    if (call.module == 0 && !(is_readable(call.pc) && is_readable(call.pc + 15)))
      return replace_all(store, label, last, ending::by_last_word);
    forget_frames();
    size_ = 0;
    id_ = thread.capture_portably(label, first.pc, limit_);
  }

  /// The walk has met no known frame. `beyond` is the place after its last one.
  __attribute__((noinline)) TENURE_DETAIL_OPTIMISED void replace_all(stack_store& store, site_id label, frame* beyond,
                                                                     ending end) noexcept {
    const bool has_frames = beyond != frames_ + capacity - 1;
    // A page with a return address in it is the fibre's own. One that is further on may be unmapped at any time.
    if (is_foreign_ && has_frames && beyond[1].sp > readable_.end) readable_.end = ((beyond[1].sp - 1) | 4095) + 1;
    is_whole_ = end == ending::by_table || (end == ending::by_last_word && has_frames && beyond->sp_at == 0 &&
                                            beyond->pc_at + sizeof beyond->pc <= readable_.end);
    frames_[0].pc = beyond->pc;
    if (end != ending::by_last_word) beyond->pc_at = address_of(&frames_[0].pc);
    extend(store, label, frames_, beyond);
  }

  /// Puts the new frames on top of `met`, whose place among them is `place`.
  TENURE_DETAIL_INLINED void extend(stack_store& store, site_id label, frame* met, const frame* place) noexcept {
    site_id* calls = calls_ + most_calls - index_of(met);
    for (const frame* const first = frames_ + capacity - 1; place != first;) {
      met->pc_at = place->pc_at;
      met->sp_at = place->sp_at;
      met->fp_at = met->needs_fp || place->sp_at != 0 ? place->fp_at : 0;
      frame& inner = met[1];
      ++place;
      inner.pc = place->pc;
      inner.sp = place->sp;
      inner.fp = place->fp;
      inner.needs_fp = place->needs_fp || (place->keeps_fp && met->needs_fp);
      inner.hash = with_inner_call(met->hash, *--calls = place->site);
      inner.plain_from = met->fp_at != 0 ? static_cast<std::uint16_t>(index_of(&inner)) : met->plain_from;
      ++met;
    }
    size_ = index_of(met);
    if (TENURE_DETAIL_UNLIKELY(is_doubtful_)) forget_frames();
    label_ = label;
    store.fetch_stack(key_ = key_of(label, met->hash, size_));
  }

  site_id calls_[most_calls];  // They end with the outermost.
  address_range readable_;     // The stack that the frames are on, as far as it is known.
  std::uint64_t factor_of_limit_;
  std::uint32_t round_, key_;
  unsigned limit_, size_, recent_mask_, misses_;
  site_id label_;
  stack_id id_;
  module_id checked_module_;  // During a doubtful capture, one that is known to be still loaded.
  bool is_foreign_;           // It is a fibre's stack, or a signal handler's.
  bool is_whole_;
  bool is_doubtful_;                    // The next capture could not tell if a library or a stack had been replaced.
  alignas(64) frame frames_[capacity];  // The first stands for what is beyond the outermost.
  recent_site recent_[most_recent];     // By address.
  stack_guesses guesses_;
};

TENURE_DETAIL_CLOSE
