// What every guard has: an action that runs at most once, and a record for as long as it may still run.
#pragma once

#include <tenure/detail/wrap/kind_traits.hpp>
#include <tenure/detail/wrap/notify.hpp>

TENURE_DETAIL_OPEN(detail)

template <class Style>
struct armed_guard {
  [[nodiscard]] resource describe() const noexcept {
    resource described{&stored_type<name_in_member<Style>, resource_form::guard>::value, number_of(guard), guard};
    described.file = file;
    described.line = line;
    return described;
  }

  const void* guard;
  const char* file = nullptr;
  unsigned line = 0;
};

template <class Action>
using action_call = decltype(std::declval<Action&>()());

/// `Style` has the guard's `name`, and says whether the action `runs_if_not_stored`.
template <class Style, class Action>
class armed_action {
 public:
  armed_action(const armed_action&) = delete;             // A guard runs once: write std::move.
  armed_action& operator=(const armed_action&) = delete;  // A guard cannot be assigned: use std::optional.

  /// False once it has run, been dismissed or been moved from.
  [[nodiscard]] bool armed() const noexcept { return armed_; }

  /// The action will not run.
  void dismiss() noexcept {
    if (std::exchange(armed_, false)) note_released(armed_guard<Style>{this});
  }

  /// Runs the action now, if this is armed, and not again.
  void run() {
    static_assert(detected<action_call, Action>,
                  "a guard needs something to call with no arguments: write [&] { ... }");
    if (!armed_) return;
    dismiss();
    if constexpr (detected<action_call, Action>) action_();
  }

 protected:
  template <class Source>
  armed_action(Source&& action, const char* caller_file, unsigned caller_line)
      : action_(store(std::forward<Source>(action))) {
    note_acquired(armed_guard<Style>{this, caller_file, caller_line});
  }

  // If the action has to be copied and that throws, `other` is still armed.
  armed_action(armed_action&& other) noexcept(std::is_nothrow_move_constructible_v<Action>)
      : action_(std::move_if_noexcept(other.action_)), armed_(std::exchange(other.armed_, false)) {
    if (armed_) note_moved(armed_guard<Style>{&other}, this);
  }

  ~armed_action() = default;

 private:
  // What the action undoes has already happened, so it must run even if it cannot be stored.
  template <class Source>
  static Action store(Source&& action) {
#if TENURE_DETAIL_EXCEPTIONS
    if constexpr (Style::runs_if_not_stored && !std::is_nothrow_constructible_v<Action, Source> &&
                  std::is_constructible_v<Action, Source&> && detected<action_call, Source>) {
      try {
        return Action(action);
      } catch (...) {
        action();
        throw;
      }
    }
#endif
    return Action(std::forward<Source>(action));
  }

  Action action_;
  bool armed_ = true;
};

TENURE_DETAIL_CLOSE
