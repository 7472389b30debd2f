// A list that needs no lock and no construction.
#pragma once

#include <tenure/detail/base/atomic.hpp>

TENURE_DETAIL_OPEN(detail)

/// Only grows and is never destroyed. It has no lock, so a fork cannot leave one held; two threads may both add the
/// same thing, which only wastes it. A Node has a `next` pointer, and does not change once it is added.
template <class Node>
struct lasting_list {
  Node* head = nullptr;

  Node* first() const noexcept { return load_acquire(head); }

  Node& add(Node* node) noexcept {
    do {
      node->next = first();
    } while (!replace_if(head, node->next, node));
    return *node;
  }
};

TENURE_DETAIL_CLOSE
