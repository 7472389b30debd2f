// Defines what <tenure/tenure.h> declares. C files cannot, so these are emitted even where nothing calls them.
#pragma once

#include <tenure/tenure.h>

#include <tenure/detail/check/leak_check.ipp>

TENURE_DETAIL_OPEN(detail)

/// Its holder is null, as for a value that a wrapper has handed over to C.
struct named_resource {
  named_resource(const char* name, resource_form form, std::uint64_t value, std::size_t bytes = 0) noexcept
      : type{name != nullptr ? name : "resource", 0, form}, subject{&type, value, nullptr, bytes} {
    type.name_size = std::strlen(type.name);
  }
  named_resource(const char* name, long long number) noexcept
      : named_resource(name, resource_form::integer, static_cast<std::uint64_t>(number)) {}

  release_ticket send(verb what, const origin& from, const release_ticket& ticket = {}) const noexcept {
    if (type.form == resource_form::pointer && subject.value == 0) return {};
    return send_rare({what, 0, 0, 0, &subject, 0, ticket, nullptr}, from);
  }

  resource_type type;
  resource subject;
};

#define TENURE_DETAIL_FOR_C extern "C" __attribute__((noinline)) TENURE_DETAIL_MERGEABLE

TENURE_DETAIL_FOR_C void tenure_track(const char* name, const void* resource, size_t bytes) {
  named_resource(name, resource_form::pointer, address_of(resource), bytes).send(verb::acquire, TENURE_DETAIL_CALLER());
}

TENURE_DETAIL_FOR_C void tenure_untrack(const char* name, const void* resource) {
  named_resource(name, resource_form::pointer, address_of(resource)).send(verb::release, TENURE_DETAIL_CALLER());
}

TENURE_DETAIL_FOR_C void tenure_keep(const void* resource) { keep_object(address_of(resource), 0); }

TENURE_DETAIL_FOR_C void tenure_track_number(const char* name, long long number) {
  named_resource(name, number).send(verb::acquire, TENURE_DETAIL_CALLER());
}

TENURE_DETAIL_FOR_C void tenure_untrack_number(const char* name, long long number) {
  named_resource(name, number).send(verb::release, TENURE_DETAIL_CALLER());
}

TENURE_DETAIL_FOR_C void tenure_keep_number(const char* name, long long number) {
  named_resource kept(name, number);
  release_ticket ticket = kept.send(verb::disown, TENURE_DETAIL_CALLER());
  ticket.flags |= record::kept;
  kept.send(verb::restore, TENURE_DETAIL_CALLER(), ticket);
}

TENURE_DETAIL_FOR_C tenure_scope tenure_begin_scope() { return begin_scope(threads::all).first_epoch; }

TENURE_DETAIL_FOR_C tenure_verdict tenure_end_scope(tenure_scope scope) {
  return static_cast<tenure_verdict>(close_scope({scope, 0}, false, TENURE_DETAIL_RETURN_ADDRESS()));
}

TENURE_DETAIL_CLOSE
