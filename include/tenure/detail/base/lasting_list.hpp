// The shape of every cache that reports use.
#pragma once

#include <tenure/detail/base/config.hpp>

namespace tenure::detail {

/// Only grows and is never destroyed. It has no lock, so a fork cannot leave one held; two threads may both add the
/// same thing, which only wastes it. A Node has a `next` pointer, and does not change once it is added.
template <class Node>
struct lasting_list {
  Node* head = nullptr;

  [[nodiscard]] Node* first() const noexcept { return __atomic_load_n(&head, __ATOMIC_ACQUIRE); }

  Node& add(Node* node) noexcept {
    node->next = first();
    // Release, so that whoever finds the node sees its content.
    while (!__atomic_compare_exchange_n(&head, &node->next, node, true, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) {
    }
    return *node;
  }
};

}  // namespace tenure::detail
