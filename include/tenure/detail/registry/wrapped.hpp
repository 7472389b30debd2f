// What each call of a wrapper does to the registry, and which calls are misuse.
#pragma once

#include <tenure/detail/registry/internal_work.hpp>

TENURE_DETAIL_OPEN(detail)

TENURE_DETAIL_INLINED bool is_in_place(resource_form form) noexcept {
  return form == resource_form::in_place || form == resource_form::instance || form == resource_form::guard;
}

TENURE_DETAIL_INLINED bool is_number(resource_form form) noexcept {
  return form == resource_form::integer || form == resource_form::descriptor;
}

/// Many references share a value, so those are filed by where they are.
TENURE_DETAIL_INLINED std::uint64_t filing_key(const known_type& type, std::uint64_t value,
                                               std::uintptr_t holder) noexcept {
  return type.repeats && holder != 0 ? holder : value;
}

/// The right to take the record table's locks. Calls that a signal handler makes meanwhile are applied at its end.
class record_access {
 public:
  /// `from` is where to capture a stack, should there be misuse.
  TENURE_DETAIL_INLINED explicit record_access(const section& inside, const origin* from = nullptr) noexcept
      : inside_(inside), state_(inside.state()), from_(from) {
    hold(true);
  }
  record_access(const record_access&) = delete;
  record_access& operator=(const record_access&) = delete;
  TENURE_DETAIL_INLINED ~record_access() {
    hold(false);
    if (TENURE_DETAIL_UNLIKELY(load_relaxed(inside_.thread().deferred_count) != 0)) apply_deferred();
  }

  /// The misuse that the last call logged, if any.
  misuse_log::entry* misuse() const noexcept { return misuse_; }

  TENURE_DETAIL_INLINED void apply(wrapper_event& event) noexcept {
    switch (event.what) {
      case verb::acquire: return acquire(event);
      case verb::release:
      case verb::disown: return release(event);
      case verb::restore: return restore(event);
      case verb::move: return move(event);
      case verb::misuse: return complain_of(event);
    }
  }

  /// A record with all but its type's own fields, or null. Link it with `file`.
  TENURE_DETAIL_INLINED record* make(record_shard& shard, type_id type, std::uint64_t value, stack_id stack,
                                     cohort_id cohort) noexcept {
    record* fresh = shard.make(state_.memory);
    if (TENURE_DETAIL_UNLIKELY(fresh == nullptr)) {
      state_.note_gap(lost_records);
      return nullptr;
    }
    const unsigned flags = inside_.thread().keep_depth > 0 ? unsigned{record::kept} : 0;
    *fresh = {nullptr, {}, {}, {}, 0, {nullptr}, stack, cohort & 0xfffff, flags & 0xff, type, 0, 0};
    fresh->value.set(value);
    fresh->holder.set(0);
    fresh->parent.set(0);
    if (type != 0) inside_.count(cohort, tally_of(type), 1);
    return fresh;
  }

  TENURE_DETAIL_INLINED void file(record_shard& shard, record& entry) noexcept {
    const auto key_of = [this](const record& each) {
      return filing_key(state_.types[each.type], each.value.get(), each.holder.address());
    };
    shard.link(entry, filing_key(state_.types[entry.type], entry.value.get(), entry.holder.address()), state_.memory,
               key_of);
  }

  /// Call for a record that is about to be discarded.
  TENURE_DETAIL_INLINED void uncount(const record& gone) const noexcept {
    if (gone.type != 0) inside_.count(gone.cohort, tally_of(gone.type), -1);
  }

 private:
  TENURE_DETAIL_INLINED static tally tally_of(type_id type) noexcept {
    return is_wrapped(type) ? record_tally : raw_tally;
  }

  TENURE_DETAIL_INLINED void hold(bool held) noexcept {
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    store_relaxed(inside_.thread().holds_locks, held);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
  }

  __attribute__((noinline)) void apply_deferred() noexcept {
    thread_state& own = inside_.thread();
    const signals_blocked no_handlers;
    from_ = nullptr;
    for (unsigned i = 0; i < own.deferred_count; ++i) apply(own.deferred[i].event);
    own.deferred_count = 0;
  }

  __attribute__((noinline)) void complain(const wrapper_event& event, const char* what, const char* role,
                                          stack_id other, const char* advice = "") noexcept {
    const stack_id stack =
        event.stack == 0 && from_ != nullptr ? inside_.capture(state_.wrapper_label, *from_) : event.stack;
    misuse_ = inside_.log_misuse(what, event.type, event.subject->bytes, stack, role, other, advice);
  }

  TENURE_DETAIL_INLINED static bool same_resource(const record& each, const wrapper_event& event) noexcept {
    return each.value.get() == event.subject->value && each.type == event.type &&
           (!event.subject->has_parent || each.parent.get() == event.subject->parent);
  }

  /// Copies out the event's record, and removes it if asked. Prefers the one with the event's holder.
  TENURE_DETAIL_INLINED bool look_up(const wrapper_event& event, record& copy, bool remove) noexcept {
    const known_type& type = state_.types[event.type];
    const std::uintptr_t holder = address_of(event.subject->holder);
    const std::uint64_t key = filing_key(type, event.subject->value, holder);
    record_shard& shard = state_.records.shard(key);
    {
      const locked guard(shard.lock);
      record** link = shard.find(key, [&](const record& each) {
        return each.holder.address() == holder && same_resource(each, event) && !each.has(record::orphaned);
      });
      if (link == nullptr) link = shard.find(key, [&](const record& each) { return same_resource(each, event); });
      if (TENURE_DETAIL_LIKELY(link != nullptr)) {
        copy = **link;
        if (remove) shard.discard(shard.unlink(link));
        return true;
      }
      copy.flags = shard.lossy() ? record::reported : 0;
    }
    return type.repeats && look_everywhere(event, copy, remove);
  }

  /// For a reference that was moved by memcpy.
  __attribute__((noinline)) bool look_everywhere(const wrapper_event& event, record& copy, bool remove) noexcept {
    bool found = false;
    state_.records.for_each([&](const record& each) {
      if (found || !same_resource(each, event)) return false;
      copy = each;
      found = true;
      return remove;
    });
    return found;
  }

  TENURE_DETAIL_INLINED void acquire(wrapper_event& event) noexcept { add(event, inside_.cohort(), 0); }

  TENURE_DETAIL_INLINED void add(const wrapper_event& event, cohort_id cohort, unsigned flags) noexcept {
    const resource& subject = *event.subject;
    const known_type& type = state_.types[event.type];
    const std::uint64_t key = filing_key(type, subject.value, address_of(subject.holder));
    record_shard& shard = state_.records.shard(key);
    stack_id first = 0;
    bool twice = false;
    {
      const locked guard(shard.lock);
      if (!is_in_place(type.form) && !type.repeats) {
        // One that a check has reported as leaked may have been closed behind its wrapper's back.
        record** link = shard.find(key, [&](const record& each) {
          return same_resource(each, event) && !each.has(record::reported | record::kept);
        });
        if ((twice = link != nullptr && type.form != resource_form::memory)) first = (*link)->stack;
      }
      record* fresh = make(shard, event.type, subject.value, event.stack, cohort);
      if (fresh == nullptr) return;
      fresh->holder.set(address_of(subject.holder));
      fresh->parent.set(subject.parent);
      fresh->parent_type = event.parent_type;
      fresh->bytes = subject.bytes;
      fresh->file = event.text;
      fresh->number = subject.line;
      fresh->set(flags | (subject.has_parent ? unsigned{record::has_parent} : 0));
      file(shard, *fresh);
    }
    const char* const advice = "if it is meant to be shared, use tenure::reference, or a kind with repeats = true";
    if (TENURE_DETAIL_UNLIKELY(twice)) complain(event, "adopted twice", "first adopted", first, advice);
    if (subject.has_parent) count_children(subject.parent, event.parent_type, 1);
    account(
        event,
        {event.type, static_cast<std::uintptr_t>(subject.value), subject.bytes, event.stack, inside_.thread().epoch},
        true);
  }

  TENURE_DETAIL_INLINED void release(wrapper_event& event) noexcept {
    record gone;
    if (TENURE_DETAIL_UNLIKELY(!look_up(event, gone, true))) {
      const bool excused = gone.has(record::reported) || state_.has_gap(lost_records | lost_blocks | lost_release);
      if (!excused) complain(event, "released while not live", "", 0);
      return;
    }
    const cohort& group = state_.cohorts[gone.cohort];
    event.ticket = {group.epoch, gone.stack, group.thread, gone.flags | ticket_valid};
    uncount(gone);
    const known_type& type = state_.types[event.type];
    if (gone.has(record::has_parent)) count_children(gone.parent.get(), gone.parent_type, ~std::uint64_t{0});
    if (type.form == resource_form::memory && gone.bytes != event.subject->bytes) wrong_size(event, gone);
    if (event.what == verb::release && load_relaxed(state_.has_children) && !type.repeats &&
        type.form != resource_form::memory && type.form != resource_form::guard) {
      check_children(event);
    }
    account(event, {event.type, gone.value.address(), gone.bytes, gone.stack, event.ticket.epoch}, false);
  }

  __attribute__((noinline)) void wrong_size(const wrapper_event& event, const record& gone) noexcept {
    char what[96];
    std::snprintf(what, sizeof what, "released as %llu bytes, but has %llu",
                  static_cast<unsigned long long>(event.subject->bytes), static_cast<unsigned long long>(gone.bytes));
    complain(event, what, "acquired", gone.stack);
  }

  __attribute__((noinline)) void restore(wrapper_event& event) noexcept {
    if ((event.ticket.flags & ticket_valid) == 0) return;
    // Its cohort may have been reused since.
    const cohort_id cohort = state_.cohorts.make(event.ticket.epoch, event.ticket.thread);
    event.stack = event.ticket.stack;
    add(event, cohort, event.ticket.flags & (record::kept | record::reported));
    state_.cohorts.retire(cohort);
  }

  __attribute__((noinline)) void move(const wrapper_event& event) noexcept {
    record moved;
    if (!look_up(event, moved, true)) return;
    const known_type& type = state_.types[event.type];
    moved.holder.set(event.destination);
    if (type.form == resource_form::guard) moved.value.set(event.destination);
    record_shard& shard = state_.records.shard(filing_key(type, moved.value.get(), event.destination));
    const locked guard(shard.lock);
    record* place = shard.make(state_.memory);
    if (place == nullptr) {
      uncount(moved);
      return state_.note_gap(lost_records);
    }
    file(shard, *place = moved);
  }

  __attribute__((noinline)) void complain_of(const wrapper_event& event) noexcept {
    record live;
    complain(event, event.text, "acquired", look_up(event, live, false) ? live.stack : 0);
  }

  __attribute__((noinline)) void count_children(std::uint64_t parent, type_id type, std::uint64_t step) noexcept {
    if (!load_relaxed(state_.has_children)) store_relaxed(state_.has_children, true);
    record_shard& shard = state_.records.shard(parent);
    const locked guard(shard.lock);
    record** link = shard.find(parent, [&](const record& each) {
      return each.type == 0 && each.has(record::has_parent) && each.value.get() == parent && each.parent_type == type;
    });
    if (link != nullptr) {
      if (((*link)->bytes += step) == 0) shard.discard(shard.unlink(link));
    } else if (record* count = step == 1 ? make(shard, 0, parent, 0, own_cohort) : nullptr) {
      count->flags = record::has_parent;
      count->parent_type = type;
      count->bytes = 1;
      file(shard, *count);
    }
  }

  __attribute__((noinline)) void check_children(const wrapper_event& event) noexcept {
    const std::uint64_t value = event.subject->value;
    const auto of_this_type = [&](const record& each) {
      return each.has(record::has_parent) && (each.parent_type == 0 || each.parent_type == event.type);
    };
    {
      record_shard& shard = state_.records.shard(value);
      const locked guard(shard.lock);
      const auto counts = [&](const record& each) {
        return each.type == 0 && each.value.get() == value && of_this_type(each);
      };
      if (shard.find(value, counts) == nullptr) return;
    }
    record child{};
    state_.records.for_each([&](const record& each) {
      if (each.type != 0 && of_this_type(each) && each.parent.get() == value && !each.has(record::reported))
        child = each;
      return false;
    });
    if (child.type == 0) return;
    char role[160];
    std::snprintf(role, sizeof role, "its %s was acquired", state_.types[child.type].name);
    complain(event, "closed before its children", role, child.stack);
  }

  /// Keeps the figures of tracked memory, and tells the heap table which blocks wrappers have to do with.
  TENURE_DETAIL_INLINED void account(const wrapper_event& event, const acquisition& subject, bool acquired) noexcept {
    known_type& type = state_.types[event.type];
    const bool on_heap = load_relaxed(state_.intercepting) && claim_block(type, subject.address, acquired);
    if (type.form == resource_form::memory || type.form == resource_form::instance)
      count_usage(type, subject, acquired);
    if (TENURE_DETAIL_UNLIKELY(inside_.thread().watcher != nullptr) && type.form == resource_form::memory && !on_heap) {
      inside_.tell(acquired ? &observer::acquired : &observer::released, subject);
    }
  }

  static void count_usage(known_type& type, const acquisition& subject, bool acquired) noexcept {
    usage_figures& usage = type.usage;
    const std::uint64_t count = add_atomically(usage.live_count, acquired ? 1 : ~std::uint64_t{0});
    const std::uint64_t bytes = add_atomically(usage.live_bytes, acquired ? subject.bytes : 0 - subject.bytes);
    if (!acquired) return;
    raise_to(usage.peak_count, count);
    raise_to(usage.peak_bytes, bytes);
    add_atomically(usage.total_count, 1);
    add_atomically(usage.total_bytes, subject.bytes);
  }

  /// True if the resource is itself a block of the heap.
  __attribute__((noinline)) bool claim_block(const known_type& type, std::uintptr_t address, bool acquired) noexcept {
    if (type.repeats || is_number(type.form) || inside_.thread().stack.contains(address)) return false;
    const bool inside = is_in_place(type.form);
    const heap_block block = inside ? state_.heap.containing(address) : state_.heap.find(address);
    if (!block) return false;
    const block_claim now = block.claim(), single = inside ? block_claim::one_owner_inside : block_claim::wrapped;
    if (!acquired) {
      if (now == single) block.set(block_claim::none);
    } else if (now == block_claim::none) {
      block.set(single);
    } else if (now == block_claim::one_owner_inside) {
      block.set(block_claim::owners_inside);
    }
    return !inside;
  }

  static constexpr std::uint32_t ticket_valid = 0x100;

  const section& inside_;
  registry& state_;
  const origin* from_;
  misuse_log::entry* misuse_ = nullptr;
};

TENURE_DETAIL_CLOSE
