// Each distinct stack, once. One that only heap blocks refer to is dropped some time after the last of them.
#pragma once

#include <tenure/detail/stack/call_sites.hpp>

TENURE_DETAIL_OPEN(detail)

/// Fits in 24 bits. 0 is the empty stack.
using stack_id = std::uint32_t;

constexpr unsigned deepest_stack = 256;

/// A stack's hash is built from the outermost call on, by a rule that lets the outer calls be taken out again.
constexpr std::uint64_t hash_factor = 0x9e3779b97f4a7c15U;
TENURE_DETAIL_INLINED std::uint64_t with_inner_call(std::uint64_t hash, site_id call) noexcept {
  return hash * hash_factor + call;
}

/// The calls of a stack, innermost first.
class stack_view {
 public:
  stack_view(const call_sites& table, site_id label, const site_id* calls, std::size_t size) noexcept
      : table_(table), calls_(calls), size_(size), label_(label) {}

  std::size_t size() const noexcept { return size_; }
  const call_site& operator[](std::size_t index) const noexcept { return table_.site(calls_[index]); }
  const known_module& module(std::size_t index) const noexcept { return table_.modules()[(*this)[index].module]; }

  /// The function that was called, or an empty text. Equal labels are at one address.
  const char* label() const noexcept { return label_ != 0 ? pointer_to<const char>(table_.site(label_).pc) : ""; }

 private:
  const call_sites& table_;
  const site_id* calls_;
  std::size_t size_;
  site_id label_;
};

/// Takes no lock, so a signal handler may use it. A stack never moves.
class stack_store : public call_sites {
 public:
  /// Reserves as much of `megabytes` as the system allows.
  void start(unsigned megabytes) noexcept {
    capacity_ = reserve(units_, std::size_t{megabytes < 512 ? megabytes : 512} << 20, spare_units_);
    most_buckets_ = reserve(buckets_, capacity_ * sizeof(unit) / 16, spare_buckets_);
    call_sites::start(capacity_ * sizeof(unit) / 8);
    used_ = 1;
    plan_collection(0, 0);
    size_buckets();
  }

  stack_view operator[](stack_id id) const noexcept { return {*this, at(id).label, calls_of(id), at(id).depth}; }

  /// Lower for a stack that was seen earlier.
  std::uint32_t order(stack_id id) const noexcept { return at(id).order; }

  /// Whether some stack was cut short for want of room.
  bool shortened() const noexcept { return load_relaxed(shortened_) || is_full(); }

  TENURE_DETAIL_INLINED static std::uint32_t key_for(site_id label, std::uint64_t hash_of_calls) noexcept {
    return static_cast<std::uint32_t>(with_inner_call(hash_of_calls, label) * hash_factor >> 32);
  }

  /// A look-up waits for memory twice. A caller with other work to do can start each fetch early.
  TENURE_DETAIL_INLINED void fetch_bucket(std::uint32_t key) const noexcept {
    __builtin_prefetch(&buckets_[key & bucket_mask_]);
  }
  TENURE_DETAIL_INLINED void fetch_stack(std::uint32_t key) const noexcept {
    const unit* const first = units_ + load_relaxed(buckets_[key & bucket_mask_]);
    __builtin_prefetch(first);
    __builtin_prefetch(first + 2);
    __builtin_prefetch(first + 4);
  }

  /// `calls` are innermost first. The id lasts until the next collection, unless by then it is pinned or a block's.
  TENURE_DETAIL_INLINED stack_id find_or_add(site_id label, const site_id* calls, unsigned depth,
                                             std::uint32_t key) noexcept {
    const stack_id id = find(load_acquire(buckets_[key & bucket_mask_]), label, calls, depth, key);
    return TENURE_DETAIL_LIKELY(id != 0) ? id : add(label, calls, depth, key);
  }

  __attribute__((noinline)) stack_id find_or_add(site_id label, const site_id* calls, unsigned depth) noexcept {
    std::uint64_t hash = 0;
    for (unsigned i = depth; i-- != 0;) hash = with_inner_call(hash, calls[i]);
    return find_or_add(label, calls, depth, key_for(label, hash));
  }

  /// Keeps the stack for good, and returns it.
  TENURE_DETAIL_INLINED stack_id pin(stack_id id) const noexcept {
    if (!load_relaxed(at(id).is_pinned)) store_relaxed(at(id).is_pinned, true);
    return id;
  }

  TENURE_DETAIL_INLINED bool wants_collection() const noexcept { return load_relaxed(wants_collection_); }

  bool is_crowded() const noexcept { return load_relaxed(used_) > capacity_ / 2; }

  /// Call it before pausing the threads that capture. False if another thread has.
  bool announce_collection() noexcept { return replace_if(stage_, stage::idle, stage::announced); }

  /// Whether the collection is to go ahead, which is `mark` for each id in use, and `sweep`. If not, the store asks
  /// again, and each time later.
  bool begin_collection(bool is_paused) noexcept {
    store_relaxed(added_at_claim_, load_relaxed(added_));
    store_relaxed(wants_collection_, false);
    if (is_paused && replace_if(stage_, stage::announced, stage::marking)) {
      collection_ = collection_ == 1 ? 2 : 1;
      return true;
    }
    store_relaxed(allowance_, std::min(2 * allowance_, capacity_ / 4));
    return false;
  }

  void end_collection() noexcept { store_release(stage_, stage::idle); }

  /// For a signal handler, which a pause may have overlooked. False while it has to wait.
  bool hold_off_collection() noexcept {
    replace_if(stage_, stage::announced, stage::called_off);
    return load_acquire(stage_) < stage::marking;
  }

  TENURE_DETAIL_INLINED void mark(stack_id id) noexcept { at(id).collection = collection_; }

  /// `searched` is how many words were read to find the ids.
  TENURE_DETAIL_OPTIMISED void sweep(std::size_t searched) noexcept {
    exchange_atomically(stage_, stage::sweeping);
    size_buckets();
    std::memset(buckets_, 0, (bucket_mask_ + std::size_t{1}) * sizeof *buckets_);
    std::memset(unused_, 0, sizeof unused_);
    std::size_t kept = 0;
    for (stack_id id = 1; id < used_; id += at(id).units) {
      __builtin_prefetch(units_ + id + 64);
      __builtin_prefetch(units_ + id + 66);
      __builtin_prefetch(units_ + id + 68);
      header& each = at(id);
      const bool stays = each.collection == collection_ || load_relaxed(each.is_pinned);
      stack_id& head = stays ? buckets_[each.key & bucket_mask_] : unused_[each.units];
      each.collection = stays ? collection_ : 0;
      each.next = head;
      head = id;
      kept += stays ? each.units : 0;
    }
    plan_collection(kept, searched);
  }

  /// Another thread may have been collecting when the process forked.
  void restart_in_child() noexcept {
    if (stage_ == stage::sweeping) sweep(0);
    end_collection();
  }

 private:
  struct stage {
    enum : std::uint8_t { idle, announced, called_off, marking, sweeping };
  };

  /// The calls follow it.
  struct header {
    stack_id next;  // In its bucket, or among the unused of its size.
    std::uint32_t key, order;
    site_id label;
    std::uint16_t depth;
    std::uint8_t units, collection;
    bool is_pinned;
  };
  struct unit {
    alignas(header) char bytes[32];
  };
  static constexpr unsigned short_depth = 8;

  TENURE_DETAIL_INLINED header& at(stack_id id) const noexcept { return *pointer_to<header>(address_of(units_ + id)); }
  TENURE_DETAIL_INLINED site_id* calls_of(stack_id id) const noexcept {
    return pointer_to<site_id>(address_of(units_ + id) + sizeof(header));
  }

  TENURE_DETAIL_INLINED stack_id find(stack_id id, site_id label, const site_id* calls, unsigned depth,
                                      std::uint32_t key) const noexcept {
    for (; id != 0; id = load_relaxed(at(id).next)) {
      const header& each = at(id);
      if (each.key == key && each.label == label && each.depth == depth && are_equal(calls_of(id), calls, depth)) break;
    }
    return id;
  }

  /// Four at a time. memcmp might be bound lazily, which takes more stack than a fibre has.
  TENURE_DETAIL_INLINED static bool are_equal(const site_id* a, const site_id* b, unsigned depth) noexcept {
    if (depth < 4) return depth == 0 || (a[0] == b[0] && a[depth / 2] == b[depth / 2] && a[depth - 1] == b[depth - 1]);
    struct __attribute__((packed, may_alias)) four {
      std::uint64_t __attribute__((vector_size(16))) bits;
    };
    auto differences =
        reinterpret_cast<const four*>(a + depth - 4)->bits ^ reinterpret_cast<const four*>(b + depth - 4)->bits;
    for (std::size_t i = 0; i + 4 < depth; i += 4)
      differences |= reinterpret_cast<const four*>(a + i)->bits ^ reinterpret_cast<const four*>(b + i)->bits;
    return (differences[0] | differences[1]) == 0;
  }

  // NOLINTNEXTLINE(misc-no-recursion): once, for the short stack.
  __attribute__((noinline)) TENURE_DETAIL_OPTIMISED stack_id add(site_id label, const site_id* calls, unsigned depth,
                                                                 std::uint32_t key) noexcept {
    const auto units = static_cast<std::uint8_t>((sizeof(header) + depth * sizeof *calls - 1) / sizeof(unit) + 1);
    const std::uint32_t order = add_atomically(added_, units);
    if (order - load_relaxed(added_at_claim_) > load_relaxed(allowance_)) store_relaxed(wants_collection_, true);
    // The last eighth is kept for short stacks, so that a new site still gets its inner frames.
    const stack_id id = take(units, depth <= short_depth ? capacity_ : capacity_ - capacity_ / 8);
    if (id == 0) {
      store_relaxed(shortened_, true);
      return depth > short_depth ? find_or_add(label, calls, short_depth) : 0;
    }
    header& fresh = at(id);
    fresh.key = key;
    fresh.order = order;
    fresh.label = label;
    fresh.depth = static_cast<std::uint16_t>(depth);
    for (unsigned i = 0; i < depth; ++i) calls_of(id)[i] = calls[i];
    for (stack_id& head = buckets_[key & bucket_mask_];;) {
      const stack_id first = load_acquire(head);
      if (const stack_id twin = find(first, label, calls, depth, key)) return twin;  // Another thread was quicker.
      store_relaxed(fresh.next, first);
      if (replace_if(head, first, id)) return id;
    }
  }

  /// A place below `end` for a stack of this size, or 0.
  TENURE_DETAIL_INLINED stack_id take(std::uint8_t units, stack_id end) noexcept {
    // Only a sweep adds to these lists, so a head that is unchanged still has the same successor.
    for (stack_id id; (id = load_acquire(unused_[units])) != 0;) {
      const stack_id next = load_relaxed(at(id).next);
      for (unsigned i = 0; i <= units; i += 2) __builtin_prefetch(units_ + next + i, 1);
      if (replace_if(unused_[units], id, next)) return id;
    }
    // The size is written first, so that a sweep can step over the place even if this thread is lost in a fork.
    for (stack_id id; (id = load_acquire(used_)) + units <= end;) {
      const bool is_taken = replace_if(at(id).units, 0, units);
      replace_if(used_, id, id + load_relaxed(at(id).units));
      if (is_taken) return id;
    }
    return 0;
  }

  /// Enough must be added before the next collection to pay for it.
  void plan_collection(std::size_t kept, std::size_t searched) noexcept {
    constexpr std::size_t least = (2 << 20) / sizeof(unit);
    allowance_ =
        static_cast<std::uint32_t>(std::min<std::size_t>(std::max({least, kept, searched / 16}), capacity_ / 4));
  }

  void size_buckets() noexcept {
    while (bucket_mask_ < (used_ + allowance_) / 4 && 2 * bucket_mask_ + 1 < most_buckets_)
      bucket_mask_ = 2 * bucket_mask_ + 1;
  }

  unit* units_;
  stack_id* buckets_;
  std::uint32_t capacity_, most_buckets_, bucket_mask_, allowance_;
  bool wants_collection_, shortened_;
  std::uint8_t stage_, collection_;
  alignas(64) stack_id used_;
  std::uint32_t added_, added_at_claim_;  // In units.
  stack_id unused_[(sizeof(header) + deepest_stack * sizeof(site_id)) / sizeof(unit) + 2];
  unit spare_units_[1024];
  stack_id spare_buckets_[256];
};

TENURE_DETAIL_CLOSE
