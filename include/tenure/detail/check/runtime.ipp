// Defines the events that wrappers send, and brings in the check at exit.
#pragma once

#include <tenure/detail/check/exit_check.hpp>
#include <tenure/detail/registry/kept.hpp>

TENURE_DETAIL_OPEN(detail)

__attribute__((noinline)) inline type_id register_type(registry& state, resource_type& type) noexcept {
  const char* name = state.stacks.intern(type.name, type.name_size);
  const type_id id = name != nullptr ? state.types.wrapped(name, type.form, type.repeats) : type_id{0};
  if (id == 0) state.note_gap(lost_records);
  store_release(type.id, id);
  return id;
}

TENURE_DETAIL_INLINED type_id id_of(registry& state, resource_type& type) noexcept {
  const auto id = static_cast<type_id>(load_acquire(type.id));
  return TENURE_DETAIL_LIKELY(id != 0) ? id : register_type(state, type);
}

__attribute__((noinline)) inline void defer(const section& inside, wrapper_event& event, const origin& from) noexcept {
  thread_state& own = inside.thread();
  const signals_blocked no_handlers;
  // A handler usually releases what it acquires, and may run many times before the locks are free.
  const wrapper_event* last = own.deferred_count != 0 ? &own.deferred[own.deferred_count - 1].event : nullptr;
  if (last != nullptr && last->what == verb::acquire && event.what == verb::release && last->type == event.type &&
      last->subject->value == event.subject->value && last->subject->holder == event.subject->holder) {
    --own.deferred_count;
    return;
  }
  if (own.deferred_count == std::size(own.deferred)) return inside.state().note_gap(lost_release);
  if (event.stack == 0) event.stack = inside.capture(inside.state().wrapper_label, from);
  deferred_event& later = own.deferred[own.deferred_count++];
  later = {event, *event.subject};
  later.event.subject = &later.subject;
}

TENURE_DETAIL_INLINED void send(wrapper_event& event, const origin& from) noexcept {
  thread_state* const own = this_thread_state();
  if (TENURE_DETAIL_UNLIKELY(own == nullptr)) {
    if (registry* state = the_registry()) state->note_gap(lost_release);
    return;
  }
  registry& state = *own->home;
  misuse_log::entry* mistake = nullptr;
  {
    const section inside(*own);
    const resource& subject = *event.subject;
    if (TENURE_DETAIL_UNLIKELY((event.type = id_of(state, *subject.type)) == 0)) return;
    if (subject.parent_type != nullptr) event.parent_type = id_of(state, *subject.parent_type);
    if (event.what == verb::acquire) event.stack = inside.capture(state.wrapper_label, from);
    if (event.text != nullptr) event.text = state.intern(event.text);
    if (TENURE_DETAIL_UNLIKELY(inside.nested() && load_relaxed(own->holds_locks))) return defer(inside, event, from);
    record_access access(inside, &from);
    access.apply(event);
    if (!inside.nested()) mistake = access.misuse();
  }
  if (TENURE_DETAIL_UNLIKELY(mistake != nullptr)) handle_misuse(state, *mistake);
}

TENURE_DETAIL_ENTRY void on_acquire(const resource& acquired) noexcept {
  wrapper_event event{verb::acquire, 0, 0, 0, &acquired, 0, {}, acquired.file};
  send(event, TENURE_DETAIL_CALLER());
}

TENURE_DETAIL_ENTRY release_ticket on_release(const resource& released) noexcept {
  wrapper_event event{verb::release, 0, 0, 0, &released, 0, {}, nullptr};
  send(event, TENURE_DETAIL_CALLER());
  return event.ticket;
}

/// The rarer events share one copy of `send`.
__attribute__((noinline)) inline release_ticket send_rare(wrapper_event event, const origin& from) noexcept {
  send(event, from);
  return event.ticket;
}

TENURE_DETAIL_ENTRY release_ticket on_event(verb what, const resource& subject, const void* destination,
                                            const release_ticket& ticket, const char* text) noexcept {
  return send_rare({what, 0, 0, 0, &subject, address_of(destination), ticket, text}, TENURE_DETAIL_CALLER());
}

TENURE_DETAIL_ENTRY bool should_fail(resource_type& type) noexcept {
  thread_state* const own = this_thread_state();
  if (TENURE_DETAIL_LIKELY(own == nullptr || own->watcher == nullptr)) return false;
  const section inside(*own);
  const type_id id = id_of(inside.state(), type);
  return id != 0 && inside.should_fail(id, 0, inside.capture(inside.state().wrapper_label, TENURE_DETAIL_CALLER()));
}

TENURE_DETAIL_API usage_figures usage_of(const char* name, std::size_t name_size) noexcept {
  registry* state = the_registry();
  return state != nullptr ? state->types.usage(state->stacks.intern(name, name_size)) : usage_figures{};
}

TENURE_DETAIL_API void keep_object(std::uintptr_t address, std::size_t bytes) noexcept {
  thread_state* const own = this_thread_state();
  if (own == nullptr || address == 0) return;
  if (const auto review = load_acquire(own->home->review_objects)) review(*own);  // Finds the handles of libraries.
  const section inside(*own);
  keep_in_registry(inside, {address, address + bytes});
}

TENURE_DETAIL_API void keep_descriptor(int descriptor) noexcept {
  registry* const state = the_registry();
  if (state == nullptr || descriptor < 0) return;
  if (!state->descriptors.at(descriptor).has(raw_entry::live)) refresh_raw_resources();  // No hook may have seen it.
  state->descriptors.mark(descriptor, state->descriptors.at(descriptor), raw_entry::kept);
}

TENURE_DETAIL_API void adjust_keep_depth(int step) noexcept {
  if (thread_state* own = this_thread_state()) own->keep_depth += step;
}

TENURE_DETAIL_API void join_runtime() noexcept {
  if (!ends_by_exit_handler) return;
  start_file();
  std::atexit(finish_file);
}

TENURE_DETAIL_API void stand_down(const char* reason) noexcept {
  registry* state = the_registry();
  if (state == nullptr || !replace_if(state->stood_down, nullptr, state->intern(reason))) return;
  host::write_line(state->options.errors.descriptor(),
                   {"whole-process tracking is off: ", reason, "; wrappers are still checked"});
}

TENURE_DETAIL_API bool apply_options(const char* options) noexcept {
  return parse_settings(current_settings(), options);
}

TENURE_DETAIL_CLOSE
