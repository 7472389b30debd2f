// Out-parameters. C writes straight into the handle, so the value is there later in the same expression.
// The registry hears of it when the adapter dies, or sooner if the handle is moved or closed in that expression.
#pragma once

#include <tenure/detail/wrap/by_value.hpp>

TENURE_DETAIL_OPEN(detail)

#if TENURE_TRACK

// The handles that C code may have filled and the registry has not heard of. Not per thread, since a coroutine can
// change threads in the middle of an expression. Relaxed order is enough: an entry concerns only its handle's user.
using pending_row = const void* [8];
TENURE_DETAIL_PER_MODULE inline pending_row pending_outputs[127] = {};

// The only way to the table, and never inlined: modules that share copies of a handle's functions then share it too.
TENURE_DETAIL_NOT_INLINED inline pending_row& pending_row_of(const void* holder) noexcept {
  return pending_outputs[number_of(holder) % std::extent_v<decltype(pending_outputs)>];
}

/// False if there is no room.
TENURE_DETAIL_BY_MODE inline bool begin_output(const void* holder) noexcept {
  for (const void*& slot : pending_row_of(holder)) {
    if (replace_if(slot, nullptr, holder)) return true;
  }
  return false;
}

/// False if it was not pending.
TENURE_DETAIL_BY_MODE inline bool end_output(const void* holder) noexcept {
  for (const void*& slot : pending_row_of(holder)) {
    if (load_relaxed(slot) != holder) continue;
    store_relaxed(slot, nullptr);
    return true;
  }
  return false;
}

#else

inline bool begin_output(const void* /*holder*/) noexcept { return false; }
inline bool end_output(const void* /*holder*/) noexcept { return false; }

#endif

template <class Kind>
class [[nodiscard]] output_adapter {
  using subject = by_value<Kind>;
  using value_type = typename Kind::value_type;

 public:
  /// A value that is already there is unregistered, since the call may free it.
  output_adapter(held_value<Kind>& target, const void* holder) noexcept : target_(target), before_{target, holder} {
    if (before_.present()) ticket_ = note_disowned(before_);
    pending_ = begin_output(holder);
  }

  output_adapter(const output_adapter&) = delete;  // Write out() or inout() in the call itself.
  output_adapter& operator=(const output_adapter&) = delete;

  ~output_adapter() {
    if (pending_ && !end_output(before_.holder)) return;
    const subject after{target_, before_.holder};
    if (before_.present() && subject::traits::compare(before_.held.value, target_.value) == 0) {
      note_restored(after, ticket_);
    } else {
      register_if_present(after);
    }
  }

  operator value_type*() const noexcept { return &target_.value; }

  template <class T = value_type, std::enable_if_t<std::is_pointer_v<T> && !std::is_same_v<T, void*>, int> = 0>
  operator void**() const noexcept {
    return static_cast<void**>(static_cast<void*>(&target_.value));
  }

 private:
  held_value<Kind>& target_;
  subject before_;
  release_ticket ticket_{};
  bool pending_ = false;
};

TENURE_DETAIL_CLOSE
