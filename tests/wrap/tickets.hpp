// A small C-style library whose calls the handle tests can count and make fail.
#pragma once

#include <cerrno>
#include <tenure/handle.hpp>
#include <vector>

#include "watch.hpp"

struct ticket {
  int number;
};

inline struct ticket_log {
  std::vector<int> closed;
  int status = 0;
} tickets;

inline ticket* ticket_new(int number) { return new ticket{number}; }

inline int ticket_free(ticket* freed) {
  tickets.closed.push_back(freed->number);
  errno = ERANGE;
  if (tickets.status != EBUSY) delete freed;
  return tickets.status;
}

inline int ticket_open(ticket** opened, int number) {
  if (number <= 0) return -1;
  *opened = ticket_new(number);
  return 0;
}

inline int slot_free(int number) {
  tickets.closed.push_back(number);
  return tickets.status;
}

using owned_ticket = tenure::handle<ticket*, ticket_free>;
using slot = tenure::handle<int, slot_free, -1>;

struct ticket_kind {
  using value_type = ticket*;
  static constexpr auto init = ticket_open;
  static constexpr auto close = ticket_free;
  static constexpr auto init_succeeded = tenure::zero_is_success;
  static constexpr auto close_succeeded = tenure::zero_is_success;
  static bool still_open(int status) { return status == EBUSY; }
};

struct ticket_test : watch {
  ticket_test() { tickets = {}; }
  static bool closed(const std::vector<int>& numbers) { return tickets.closed == numbers; }
};
