// Decides whether a thread, descriptor or system object serves the whole process, and so is no leak of the test that
// first needed it.
#pragma once

#include <tenure/detail/process/global_reach.hpp>

TENURE_DETAIL_OPEN(detail)

/// What a thread or descriptor is for. Two that agree in `site` and `holder` do one job.
struct purpose {
  excuse why;             // None if nothing holds it.
  std::uintptr_t site;    // What a thread runs, the call that opened a descriptor, or the guard of set-up.
  std::uintptr_t holder;  // The global, or its member.
  std::uint32_t round;    // Which run of that set-up made it. Otherwise 0 if it is from before the check, or else 1.
  // For a descriptor:
  std::uintptr_t object = 0;  // The block that has its number.
  raw_entry entry{};
};

/// The registry is paused.
class lasting_resources {
 public:
  explicit lasting_resources(check_context& context) noexcept
      : context_(context), state_(context.state), globals_(context) {}

  bool failed() const noexcept { return globals_.failed() || earlier_.failed(); }

  purpose of_thread(const record& thread) noexcept {
    if (thread.has(record::in_set_up)) return of_set_up(thread.routine, thread.number);
    const heap_block argument = state_.heap.containing(thread.holder.address());
    const bool has_argument = argument.stack(state_.stacks) == thread.number;
    // std::thread runs one routine for all, and its argument's type tells them apart.
    const std::uintptr_t type = has_argument && argument ? type_of(argument) : 0;
    std::uintptr_t holder = has_argument ? holder_of(thread.holder.address()) : 0;
    if (holder == 0 && has_argument && argument) holder = holder_of_member(thread, argument, type != 0 ? 1 : 0);
    if (holder == 0) holder = holder_of(globals_.place_of_handle(thread));
    if (holder == 0 && !thread.has(record::ended)) holder = holder_of(awaited_by(thread));
    return of_holder(thread.routine ^ type, holder, thread.stack, thread.cohort);
  }

  purpose of_descriptor(int descriptor, raw_entry entry) noexcept {
    const descriptor_note* note = descriptor_notes::find(descriptor, entry);
    if (note == nullptr) return {};
    if (note->set_up.guard != 0) return of_set_up(note->set_up.guard, note->set_up.serial);
    return of_place(place_of(entry, *note), entry);
  }

  purpose of_object(const record& object) noexcept {
    if (object.has(record::in_set_up)) return of_set_up(object.parent.address(), object.number);
    const raw_entry entry = raw_entry::make(object.stack, object.cohort, 0);
    const descriptor_note* note = descriptor_notes::find(object.type, static_cast<int>(object.holder.get()));
    const std::uintptr_t place = note != nullptr ? place_of(entry, *note) : 0;
    const bool is_small = state_.types[object.type].object->is_small_number();
    return of_place(place != 0 || is_small ? place : globals_.place_of_value(object), entry);
  }

  /// Whether the same job was set up before, and that one is still there.
  bool is_again(const purpose& now) noexcept {
    if (!std::exchange(has_earlier_, true)) list_earlier();
    for (const purpose& each : earlier_) {
      if (each.site == now.site && each.round < now.round && (each.holder == now.holder || each.why == excuse::none))
        return true;
      if (context_.at_exit && are_handed_out(each, now)) return true;
    }
    return false;
  }

 private:
  /// `place` is the variable that has it, or 0.
  purpose of_place(std::uintptr_t place, raw_entry entry) noexcept {
    const call_site& caller = first_caller(state_, entry.stack());
    const bool by_library = caller.module != 0 && *state_.stacks.modules()[caller.module].loaded.name != '\0';
    const global_reach::root root = globals_.root_of(place);
    const static_area* area = globals_.area_at(root.global);
    const bool is_librarys = by_library && area != nullptr && *area->module != '\0';
    // At exit, a program that could close it is told so, unless it is a test suite.
    const bool counts = is_librarys || root.is_kept || !context_.at_exit || state_.checks_itself;
    purpose found = of_holder(caller.pc, counts ? root.holder : 0, entry.stack(), entry.cohort());
    found.object = state_.heap.containing(place).address;
    found.entry = entry;
    if (is_librarys) found.why = excuse::held_by_library;
    return found;
  }

  /// A library may list the objects that it hands out, as GLib does its contexts, and so hold those that are lost.
  static bool are_handed_out(const purpose& other, const purpose& now) noexcept {
    return now.why == excuse::held_by_library && !now.entry.has(raw_entry::lasting) && other.site == now.site &&
           other.holder == now.holder && other.object != now.object &&
           (other.entry.stack() == now.entry.stack() || other.entry.has(raw_entry::lasting));
  }

  /// Set-up in a plugin that has gone serves nothing.
  purpose of_set_up(std::uintptr_t guard, std::uint32_t serial) const noexcept {
    return {is_static(guard) ? excuse::set_up : excuse::none, guard, guard, serial};
  }

  purpose of_holder(std::uintptr_t site, std::uintptr_t holder, stack_id stack, cohort_id cohort) const noexcept {
    const excuse why = holder != 0                  ? excuse::held_by_global
                       : is_from_initialiser(stack) ? excuse::set_up
                                                    : excuse::none;
    return {why, site, holder, context_.covers(cohort) ? 1U : 0U};
  }

  bool is_static(std::uintptr_t address) const noexcept { return context_.area_at(address) != nullptr; }

  /// Whether a module that is still loaded made it as its globals were initialised.
  bool is_from_initialiser(stack_id stack) const noexcept {
    const stack_view calls = state_.stacks[stack];
    for (std::size_t i = 1; i < calls.size(); ++i) {
      if (calls[i].pc != runtime.after_initialiser && !runtime.loader_code.contains(calls[i].pc)) continue;
      const known_module& module = calls.module(i - 1);
      for (const static_area& area : context_.areas) {
        if (module.path != nullptr && !is_runtime_module(module.path) && area.bias == module.loaded.bias) return true;
      }
    }
    return false;
  }

  /// Its table of virtual functions, or 0.
  std::uintptr_t type_of(const heap_block& block) noexcept {
    const std::uintptr_t table = context_.reader.word_at(block.address);
    const memory_region* code = context_.reader.map().find(context_.reader.word_at(table));
    return is_static(table) && code != nullptr && code->executable ? table : 0;
  }

  std::uintptr_t holder_of(std::uintptr_t address) noexcept { return globals_.root_of(address).holder; }

  std::uintptr_t holder_of_member(const record& thread, const heap_block& argument, std::size_t first) noexcept {
    const thread_note* note = thread_notes::find(thread.value.address());
    std::uintptr_t words[thread_note::most_members];
    const std::size_t count =
        context_.reader.copy(words, argument.address, std::min(sizeof words, argument.size())) / sizeof *words;
    std::uintptr_t holder = 0;
    for (std::size_t i = first; i < count && holder == 0; ++i) {
      const std::uintptr_t word = words[i];  // NOLINT(clang-analyzer-core.*): the kernel filled them.
      if (note == nullptr || note->members[i] == 0 ||
          note->members[i] == state_.heap.containing(word).stack(state_.stacks))
        holder = holder_of(word);
    }
    return holder;
  }

  /// The condition variable or semaphore on which it waits for work, or 0.
  std::uintptr_t awaited_by(const record& thread) noexcept {
    const thread_state* known =
        find_thread_state(thread_bucket(state_, thread.value.address()), thread.value.address());
    if (known == nullptr || !read_blocked_call(known->id, line_)) return 0;
    const char* text = line_.begin();
    if (take_number(text, 10) != SYS_futex) return 0;
    const std::uintptr_t place = take_number(++text, 16), operation = take_number(++text, 16);
    const bool is_mutex = operation % 128 == 0 && take_number(++text, 16) == 2;  // A plain wait while it is contended.
    return is_mutex ? 0 : place;
  }

  /// The `int` that has its number, in a global or what one holds; or 0.
  std::uintptr_t place_of(raw_entry entry, const descriptor_note& note) noexcept {
    for (unsigned index = 0; index < note.count && index < std::size(note.objects); ++index) {
      const watched_ints& object = note.objects[index];
      int values[watched_ints::most];
      const std::size_t count = context_.reader.copy(values, object.start, sizeof values) / sizeof(int);
      for (std::size_t i = 0; i < count; ++i) {
        if (!object.was_unset(i) || values[i] != note.descriptor) continue;  // NOLINT(clang-analyzer-core.*)
        if (const std::uintptr_t place = object.start + i * sizeof(int); holder_of(place) != 0) return place;
      }
    }
    const std::uintptr_t variable = globals_.variable_with(note, entry.stack());
    return variable != 0 || note.descriptor == 0 ? variable : globals_.block_with(note.descriptor, entry);
  }

  void list_earlier() noexcept {
    state_.descriptors.for_each([&](int descriptor, raw_entry entry) {
      const descriptor_note* note = descriptor_notes::find(descriptor, entry);
      if (note != nullptr && (context_.at_exit || note->set_up.guard != 0 || entry.has(raw_entry::lasting)))
        earlier_.push_back(of_descriptor(descriptor, entry));
    });
    state_.records.for_each_paused([&](const record& each) {
      if (!each.has(record::in_set_up | record::lasting)) return;
      earlier_.push_back(each.type == thread_type ? of_thread(each) : of_object(each));
    });
  }

  check_context& context_;
  registry& state_;
  global_reach globals_;
  bool has_earlier_ = false;
  page_vector<purpose> earlier_;
  page_vector<char> line_;
};

TENURE_DETAIL_CLOSE
