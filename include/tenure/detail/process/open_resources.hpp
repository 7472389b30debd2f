// Judges descriptors, threads, keys and system objects.
#pragma once

#include <tenure/detail/process/lasting.hpp>

TENURE_DETAIL_OPEN(detail)

inline bool made_by_third_party(const registry& state, stack_id id) noexcept {
  return is_third_party(calling_module(state, id), state.options.third_party);
}

inline bool is_open_record(const check_context& context, const record& each, type_id type) noexcept {
  return each.type == type && context.covers(each.cohort) && !each.has(record::kept | record::reported);
}

/// A thread that was started in a scope may be about to end, and a child may be about to be reaped by a handler.
inline void wait_for_threads(check_context& context) noexcept {
  registry& state = context.state;
  const auto may_end = [&](const record& each) {
    const object_kind* kind = state.types[each.type].object;
    const bool is_child = kind != nullptr && kind->how == object_kind::held::as_process_id;
    return (is_child || each.type == thread_type) && is_open_record(context, each, each.type) &&
           !each.has(record::ended | record::in_set_up) && !made_by_third_party(state, each.stack);
  };
  const std::uint64_t deadline = milliseconds_now() + state.options.thread_grace;
  for (;; sleep_microseconds(1000)) {
    {
      const section inside(context.thread);
      if (state.cohorts.count(context.scope).count[raw_tally] == 0) return;
    }
    if (const auto review = load_acquire(state.review_objects)) review(context.thread);
    if (context.at_exit || milliseconds_now() >= deadline) return;
    bool running = false;
    const section inside(context.thread);
    const record_access access(inside);
    state.records.for_each([&](const record& each) {
      running = running || may_end(each);
      return false;
    });
    if (!running) return;
  }
}

/// A descriptor with no stack may be one that another thread is about to record, or that glibc has open for a moment.
inline void wait_for_passing_descriptors(check_context& context) noexcept {
  descriptor_table& table = context.state.descriptors;
  for (const std::uint64_t deadline = milliseconds_now() + context.state.options.thread_grace;;
       sleep_microseconds(200)) {
    bool doubtful = false;
    {
      const section inside(context.thread);
      table.for_each([&](int number, raw_entry entry) {
        if (entry.stack() != 0 || entry.has(raw_entry::reported) || !context.covers(entry.cohort())) return;
        if (is_open(number)) {
          doubtful = doubtful || !descriptor_name(number).is_of_the_runtime();
        } else if (replace_if(*table.slot(number), entry.word, 0)) {
          inside.count(entry.cohort(), raw_tally, -1);
        }
      });
    }
    if (!doubtful || is_only_thread() || milliseconds_now() >= deadline) return;
  }
}

/// The registry is paused.
class open_resources {
 public:
  open_resources(check_context& context, snapshot& taken) noexcept
      : context_(context), state_(context.state), taken_(taken), lasting_(context) {}

  void collect() noexcept {
    for (const judged_record& each : context_.wrapped) note_wrapper(each);
    state_.records.for_each([&](record& each) {
      if (each.type == file_type || each.type == dir_type) owned_descriptors_.push_back(each.number);
      return false;
    });
    std::sort(owned_descriptors_.begin(), owned_descriptors_.end());
    std::sort(owned_words_.begin(), owned_words_.end());
    state_.descriptors.for_each([&](int descriptor, raw_entry entry) { add_descriptor(descriptor, entry); });
    state_.records.for_each([&](record& each) {
      if (is_open_record(context_, each, thread_type)) add_thread(each);
      if (is_open_record(context_, each, key_type))
        add(each, context_.item_for(key_type, 0, 0, each.stack, excuse::key), "");
      if (state_.types[each.type].object != nullptr && is_open_record(context_, each, each.type)) add_object(each);
      return false;
    });
    taken_.out_of_memory |= owned_descriptors_.failed() || owned_words_.failed() || lasting_.failed();
  }

 private:
  /// What a wrapper has counts once, under the wrapper's name.
  void note_wrapper(const judged_record& each) noexcept {
    const record& entry = *each.entry;
    const resource_form form = state_.types[entry.type].form;
    stack_holds_wrappers_ = stack_holds_wrappers_ || each.why == excuse::on_live_stack;
    if (is_number(form)) {
      owned_descriptors_.push_back(entry.value.get());
      owned_words_.push_back(entry.value.get());
      if (each.why == excuse::none && form == resource_form::descriptor) {
        taken_.items[each.item].detail = taken_.add_text(descriptor_name(static_cast<int>(entry.value.get())).data);
      }
    } else if (form == resource_form::in_place && entry.bytes == sizeof(pthread_t) && !entry.has(record::orphaned)) {
      owned_words_.push_back(context_.reader.word_at(entry.value.address()));
    } else if (form == resource_form::pointer && state_.review_objects != nullptr) {
      owned_words_.push_back(entry.value.get());
    }
  }

  static bool has(const page_vector<std::uint64_t>& sorted, std::uint64_t value) noexcept {
    return std::binary_search(sorted.begin(), sorted.end(), value);
  }

  void add_descriptor(int descriptor, raw_entry entry) noexcept {
    if (descriptor <= STDERR_FILENO || !context_.covers(entry.cohort()) ||
        entry.has(raw_entry::kept | raw_entry::reported) ||
        has(owned_descriptors_, static_cast<std::uint64_t>(descriptor)) || !is_open(descriptor)) {
      return;
    }
    if (state_.cohorts[entry.cohort()].epoch < state_.epoch_of_heir) return;
    const descriptor_name name(descriptor);
    if (entry.stack() == 0 && name.is_of_the_runtime()) return;
    // Nothing says which descriptors a wrapper on the stack has opened inside its library.
    const bool lenient = (!context_.at_exit || context_.libraries_live || stack_holds_wrappers_) &&
                         made_by_third_party(state_, entry.stack());
    const judgement found =
        judge(lasting_.of_descriptor(descriptor, entry), lenient ? excuse::third_party : excuse::none);
    snapshot_item item =
        context_.item_for(descriptor_type, static_cast<std::uintptr_t>(descriptor), 0, entry.stack(), found.why);
    item.detail = taken_.add_text(name.data);
    item.is_second = entry.has(raw_entry::second_of_pair);
    item.is_again = found.is_again;
    taken_.items.push_back(item);
    state_.descriptors.mark(descriptor, entry,
                            (found.is_lasting ? std::uint64_t{raw_entry::lasting} : 0) |
                                (context_.marks_reported(item) ? std::uint64_t{raw_entry::reported} : 0));
  }

  void add_thread(record& thread) noexcept {
    if (has(owned_words_, thread.value.get()) || thread.value.get() == context_.thread.key) return;
    const bool ended = thread.has(record::ended);
    const bool lenient = !ended && made_by_third_party(state_, thread.stack);
    const judgement found = context_.at_exit
                                ? judgement{ended ? excuse::none : excuse::running_at_exit, false, false}
                                : judge(lasting_.of_thread(thread), lenient ? excuse::third_party : excuse::none);
    snapshot_item item = context_.item_for(thread_type, 0, 0, thread.stack, found.why);
    item.is_running = !ended;
    item.is_again = found.is_again;
    if (found.is_lasting) thread.set(record::lasting);
    add(thread, item, ended ? "ended without being joined" : "still running");
  }

  void add_object(record& object) noexcept {
    const std::uint64_t key = object.value.get();
    if (has(owned_words_, key) || has(owned_words_, object.holder.get())) return;
    const bool is_part = state_.types[object.type].object->how == object_kind::held::as_number_in_descriptor;
    if (is_part && !context_.at_exit && context_.covers(state_.descriptors.at(static_cast<int>(key >> 32)).cohort()))
      return;  // The descriptor is judged for both.
    const bool lenient = made_by_third_party(state_, object.stack);
    const judgement found = context_.at_exit
                                ? judgement{excuse::object_at_exit, false, false}
                                : judge(lasting_.of_object(object), lenient ? excuse::third_party : excuse::none);
    snapshot_item item = context_.item_for(object.type, 0, object.bytes, object.stack, found.why);
    item.is_again = found.is_again;
    if (found.is_lasting) object.set(record::lasting);
    add(object, item, object.file != nullptr ? object.file : "");
  }

  void add(record& entry, snapshot_item item, const char* detail) noexcept {
    item.detail = taken_.add_text(detail);
    taken_.items.push_back(item);
    if (context_.marks_reported(item)) entry.set(record::reported);
  }

  struct judgement {
    excuse why;
    bool is_lasting, is_again;
  };

  judgement judge(const purpose& served, excuse otherwise) noexcept {
    if (served.why == excuse::none) return {otherwise, false, false};
    if (lasting_.is_again(served)) return {otherwise, false, otherwise == excuse::none};
    return {served.why, !context_.at_exit, false};
  }

  check_context& context_;
  registry& state_;
  snapshot& taken_;
  lasting_resources lasting_;
  page_vector<std::uint64_t> owned_descriptors_, owned_words_;
  bool stack_holds_wrappers_ = false;
};

TENURE_DETAIL_CLOSE
