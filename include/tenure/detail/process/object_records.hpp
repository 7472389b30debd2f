// How system objects are recorded, and forgotten once they are gone. system_objects.hpp says which there are.
#pragma once

#include <tenure/detail/process/descriptor_notes.hpp>
#include <tenure/detail/process/raw_records.hpp>

TENURE_DETAIL_OPEN(detail)

struct system_object {
  std::uint64_t key;           // Tells it from the others of its kind.
  std::uintptr_t value = key;  // As the program has it.
  const int* given = nullptr;  // Where the call itself has stored that, if it has.
  std::uint64_t bytes = 0;
  const char* detail = nullptr;
};

/// What one review has read from the system, so that it is read once for all objects.
struct object_probe {
  memory_map map;
  std::uint64_t subject = ~std::uint64_t{0};  // Which the rest is about.
  bool is_known = false;
  page_vector<std::uint64_t> numbers;
};

/// Of the kind `only`, or with null of all. The system is asked outside any section, since that may take the loader's
/// lock. If another thread acquires the same key meanwhile its record may go too, which can only hide a leak.
inline void review_objects(thread_state& own, const object_kind* only) noexcept {
  struct entry {
    type_id type;
    system_object object;
  };
  registry& state = *own.home;
  if (own.busy) return;
  const errno_keeper keep_errno;
  page_vector<entry> all;
  {
    const section inside(own);
    const record_access access(inside);
    state.records.for_each([&](const record& each) {
      const object_kind* kind = state.types[each.type].object;
      if (kind != nullptr && kind->exists != nullptr && (only == nullptr || kind == only))
        all.push_back({each.type, {each.value.get(), each.holder.address(), nullptr, 0, each.file}});
      return false;
    });
  }
  std::sort(all.begin(), all.end(), [](const entry& a, const entry& b) { return a.object.key < b.object.key; });
  object_probe probe;
  for (entry* each = all.begin(); each != all.end(); ++each) {
    if (each != all.begin() && each[-1].type == each->type && each[-1].object.key == each->object.key) continue;
    const bool exists = state.types[each->type].object->exists(each->object, probe);
    const auto update = [&](record& found) {
      found.holder.set(each->object.value);
      found.file = each->object.detail;
      return !exists;
    };
    change_raw_record(section(own), each->type, each->object.key, update, SIZE_MAX);
  }
}

inline void review_all_objects(thread_state& own) noexcept { review_objects(own, nullptr); }

/// With `may_be_known`, the call may have returned an object that the program had already.
inline void note_object(const object_kind& kind, hooked_call& call, const origin& from, const system_object& made,
                        bool may_be_known = false) noexcept {
  thread_state* const own = tracked_thread_for(from);
  if (own == nullptr || own->internal_depth != 0) return;
  const errno_keeper keep_errno;
  const bool has_stack = !is_loader_stuck();  // That thread may be waiting for the child of this very fork.
  const section inside(*own);
  const type_id type = inside.state().types.of(kind);
  store_release(inside.state().review_objects, +review_all_objects);
  bool is_known = false;
  if (may_be_known) change_raw_record(inside, type, made.key, [&](const record&) { return !(is_known = true); });
  if (is_known) return;
  const stack_id stack = has_stack ? capture_call(inside, call, from) : 0;
  const set_up_run set_up = running_set_up(*own);
  if (has_stack && kind.how < object_kind::held::as_pointer)
    descriptor_notes::take(inside, type, static_cast<int>(made.value), stack, from, made.given);
  const auto fill = [&](record& fresh) {
    fresh.holder.set(made.value);
    fresh.bytes = made.bytes;
    fresh.file = made.detail;
    fresh.parent.set(set_up.guard);
    fresh.number = set_up.serial;
    if (set_up.guard != 0) fresh.set(record::in_set_up);
  };
  add_raw_record(inside, type, made.key, stack, fill, kind.how == object_kind::held::as_shared_pointer);
}

/// False if there was no such record.
inline bool forget_object(const object_kind& kind, const origin& from, std::uint64_t key) noexcept {
  thread_state* const own = tracked_thread_for(from);
  bool was_known = false;
  if (own != nullptr)
    change_raw_record(section(*own), own->home->types.of(kind), key, [&](const record&) { return was_known = true; });
  return was_known;
}

/// Objects can go with no call that a hook sees, and a server may never make a check. Call it before acquiring one.
template <const object_kind& Kind>
void review_now_and_then(const origin& from) noexcept {
  constexpr std::uint64_t calls_between = 1024;
  static std::uint64_t calls = 0;
  thread_state* const own = add_atomically(calls, 1) % calls_between == 0 ? tracked_thread_for(from) : nullptr;
  if (own != nullptr && Kind.exists != nullptr) review_objects(*own, &Kind);
}

inline void note_refusal(const object_kind& kind, const origin& from) noexcept {
  if (thread_state* own = tracked_thread_for(from)) note_refusal(own, own->home->types.of(kind));
}

/// What a call has made, by its result and arguments. False if it has made nothing.
using object_reader = bool(long result, const any_arguments& with, system_object& made);

template <const object_kind& Kind, object_reader& Read, bool MayBeKnown = false>
long acquires(hooked_call& call, const origin& from, const any_arguments& with) {
  review_now_and_then<Kind>(from);
  const long result = forward(call, with);
  system_object made{};
  if (Read(result, with, made)) {
    note_object(Kind, call, from, made, MayBeKnown);
  } else if (result == 0 || static_cast<int>(result) == -1) {
    note_refusal(Kind, from);
  }
  return result;
}

inline std::uint64_t first_argument(const any_arguments& with) noexcept { return with.number(0); }

/// Forgets it first, since once it is released another thread may be given the same.
template <const object_kind& Kind, std::uint64_t (&Key)(const any_arguments&) noexcept = first_argument>
long releases(hooked_call& call, const origin& from, const any_arguments& with) {
  forget_object(Kind, from, Key(with));
  return forward(call, with);
}

TENURE_DETAIL_CLOSE
