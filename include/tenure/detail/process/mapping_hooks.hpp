// mmap, munmap, mremap and sbrk.
#pragma once

#include <tenure/detail/process/activation.hpp>
#include <tenure/detail/registry/kept.hpp>

extern "C" void* __sbrk(std::intptr_t);

TENURE_DETAIL_OPEN(detail)

inline address_range whole_pages(std::uintptr_t start, std::uintptr_t length) noexcept {
  const std::uintptr_t page = getauxval(AT_PAGESZ);
  return {start, (start + length + page - 1) & ~(page - 1)};
}

/// Changes the table of mappings under its lock. Calls that free addresses are made under it too, so that no other
/// thread can record those addresses before they are forgotten.
class mapping_change {
 public:
  explicit mapping_change(thread_state& own) noexcept : inside_(own), table_(own.home->mappings), guard_(table_.lock) {}

  void add(const mapping& fresh) const noexcept {
    remove(fresh.range);
    if (!table_.insert(fresh)) return inside_.state().note_gap(lost_blocks);
    inside_.count(fresh.entry.cohort(), raw_tally, 1);
  }

  void remove(address_range gone) const noexcept {
    for (mapping* each; (each = table_.from(gone.begin)) != table_.end() && each->range.begin < gone.end;) {
      const mapping whole = *each;
      if (whole.range.begin < gone.begin) {
        each->range.end = gone.begin;
        if (gone.end < whole.range.end) add({{gone.end, whole.range.end}, whole.entry, whole.scanned});
      } else if (gone.end < whole.range.end) {
        each->range.begin = gone.end;
      } else {
        table_.erase(each);
        inside_.count(whole.entry.cohort(), raw_tally, -1);
      }
    }
  }

  const section& inside() const noexcept { return inside_; }
  mapping* containing(std::uintptr_t address) const noexcept { return table_.containing(address); }
  bool overlaps(address_range range) const noexcept {
    return table_.from(range.begin) != table_.end() && table_.from(range.begin)->range.begin < range.end;
  }

 private:
  section inside_;
  mapping_table& table_;
  locked guard_;
};

/// Inside a section, the caller is the real allocator or tenure itself.
inline thread_state* thread_for_mappings(const origin& from) noexcept {
  thread_state* own = own_malloc_may_be_starting() ? nullptr : tracked_thread();
  return own == nullptr || own->busy || own->internal_depth != 0 || runtime.is_allocators_call(from.pc) ? nullptr : own;
}

/// Straight to the kernel where possible, since an allocator maps memory while dlsym is not yet safe to call.
template <long Number>
TENURE_DETAIL_INLINED long call_for_pages(hooked_call& call, const any_arguments& with) noexcept {
  const bool has_others = load_acquire(hooks_stage) == standing_down || sanitizer::is_present();
  if (has_others && !starts_with(call.name, "syscall")) return forward(call, with);
  const long result = call_kernel(Number, with.at);
  return result >= 0 ? result : refuse(static_cast<int>(-result), -1);
}

inline long on_mmap(hooked_call& call, const origin& from, const any_arguments& with) noexcept {
  thread_state* const own = thread_for_mappings(from);
  if (injects_failure(own, call, from, mapping_type)) return refuse(ENOMEM, -1);
  const bool is_fixed = own != nullptr && (with.integer(3) & MAP_FIXED) != 0;
  const bool was_mapped = is_fixed && system_call(SYS_msync, with.at[0], with.at[1], MS_ASYNC) == 0;
  const long result = call_for_pages<SYS_mmap>(call, with);
  if (own == nullptr || result == -1) return result;
  const address_range range = whole_pages(static_cast<std::uintptr_t>(result), with.number(1));
  const bool scanned = (with.integer(3) & MAP_ANONYMOUS) != 0 || (with.integer(2) & PROT_WRITE) != 0;
  const bool is_in_module = was_mapped && module_range(pointer_to(range.begin)).end != 0;
  const mapping_change change(*own);
  // A fixed mapping over part of a reservation or a block is known by the pointer to the whole.
  if (is_fixed) {
    mapping* around = change.containing(range.begin);
    if (around != nullptr && range.end <= around->range.end) {
      around->scanned |= scanned;
      return result;
    }
    if (own->home->heap.containing(range.begin) || is_in_module) return result;
  }
  // Over other memory that the program has, such as a stack, it acquires nothing, but may come to hold pointers.
  const bool is_own = was_mapped && !change.overlaps(range);
  change.add({range,
              is_own ? raw_entry::make(0, own_cohort, raw_entry::kept)
                     : new_raw_entry(change.inside(), capture_call(change.inside(), call, from)),
              scanned});
  return result;
}

inline long on_munmap(hooked_call& call, const origin& from, const any_arguments& with) noexcept {
  thread_state* const own = thread_for_mappings(from);
  if (own == nullptr) return call_for_pages<SYS_munmap>(call, with);
  const mapping_change change(*own);
  const long result = call_for_pages<SYS_munmap>(call, with);
  if (result == 0) change.remove(whole_pages(with.number(0), with.number(1)));
  return result;
}

inline long on_mremap(hooked_call& call, const origin& from, const any_arguments& given) noexcept {
  any_arguments with = given;
  constexpr int keeps_old = 4;                                // MREMAP_DONTUNMAP
  if ((with.integer(3) & MREMAP_FIXED) == 0) with.at[4] = 0;  // Not passed.
  thread_state* const own = thread_for_mappings(from);
  if (own == nullptr) return call_for_pages<SYS_mremap>(call, with);
  if (with.number(2) > with.number(1) && injects_failure(own, call, from, mapping_type)) return refuse(ENOMEM, -1);
  const mapping_change change(*own);
  const long result = call_for_pages<SYS_mremap>(call, with);
  const mapping* old = change.containing(with.number(0));
  if (result == -1 || old == nullptr) return result;
  const address_range range = whole_pages(static_cast<std::uintptr_t>(result), with.number(2));
  // The tail of a larger mapping, grown where it is, stays part of it.
  const bool extends = range.begin == with.number(0) && range.begin != old->range.begin;
  mapping moved{{extends ? old->range.begin : range.begin, range.end},
                new_raw_entry(change.inside(), capture_call(change.inside(), call, from)),
                old->scanned};
  moved.entry.word |= old->entry.word & raw_entry::kept;
  if ((with.integer(3) & keeps_old) == 0) change.remove(whole_pages(with.number(0), with.number(1)));
  change.add(moved);
  return result;
}

/// What the program takes from the break is a root. glibc's malloc has a call of its own for that.
inline long on_sbrk(hooked_call& call, const origin& from, const any_arguments& with) noexcept {
  thread_state* const own = load_acquire(hooks_stage) == tracking ? thread_for_mappings(from) : nullptr;

  const long result =
      load_acquire(hooks_stage) == standing_down ? forward(call, with) : kernel_argument(__sbrk(with.at[0]));
  if (own == nullptr || result == -1 || with.at[0] == 0) return result;
  const auto before = static_cast<std::uintptr_t>(result), after = before + with.number(0);
  const section inside(*own);
  record_access access(inside);
  set_range(access, inside.state(), after > before ? address_range{before, after} : address_range{after, before}, 0,
            after > before);
  return result;
}

TENURE_DETAIL_GENERIC_HOOK(sbrk, on_sbrk)
TENURE_DETAIL_GENERIC_HOOK(mmap, on_mmap)
TENURE_DETAIL_GENERIC_HOOK(mmap64, on_mmap)
TENURE_DETAIL_GENERIC_HOOK(munmap, on_munmap)
TENURE_DETAIL_GENERIC_HOOK(mremap, on_mremap)

TENURE_DETAIL_CLOSE
