// Guards: an action that runs when a scope ends. All have `armed()`, `dismiss()` and `run()`, and can be moved.
// An armed guard is tracked, so one whose destructor never runs is reported with its line.
#pragma once

#include <exception>
#include <tenure/detail/check/tracking.hpp>
#include <tenure/detail/wrap/armed_action.hpp>

TENURE_DETAIL_BEGIN_NAMESPACE

namespace detail {

struct exit_style {
  static constexpr const char* name = "scope_exit";
  static constexpr bool runs_if_not_stored = true;
};

struct rollback_style : exit_style {
  static constexpr const char* name = "rollback";
};

struct fail_style : exit_style {
  static constexpr const char* name = "scope_fail";
};

struct success_style {
  static constexpr const char* name = "scope_success";
  static constexpr bool runs_if_not_stored = false;
};

template <class Guard, class Source>
using unless_same = std::enable_if_t<!std::is_same_v<Guard, std::decay_t<Source>>, int>;

}  // namespace detail

/// Runs its action however the scope ends. The action must not throw.
template <class Action>
class [[nodiscard]] scope_exit : public detail::armed_action<detail::exit_style, Action> {
 public:
  template <class Source, detail::unless_same<scope_exit, Source> = 0>
  [[nodiscard]] explicit scope_exit(Source&& action, const char* caller_file = TENURE_DETAIL_CALLER_FILE(),
                                    unsigned caller_line = TENURE_DETAIL_CALLER_LINE())
      : scope_exit::armed_action(std::forward<Source>(action), caller_file, caller_line) {}

  scope_exit(scope_exit&&) noexcept(std::is_nothrow_move_constructible_v<Action>) = default;
  scope_exit(const scope_exit&) = delete;  // A guard runs once: write std::move.

  ~scope_exit() { this->run(); }
};

/// Runs its action unless commit() was called. Unlike scope_fail, it is right for error codes and in coroutines.
template <class Action>
class [[nodiscard]] rollback : public detail::armed_action<detail::rollback_style, Action> {
 public:
  template <class Source, detail::unless_same<rollback, Source> = 0>
  [[nodiscard]] explicit rollback(Source&& action, const char* caller_file = TENURE_DETAIL_CALLER_FILE(),
                                  unsigned caller_line = TENURE_DETAIL_CALLER_LINE())
      : rollback::armed_action(std::forward<Source>(action), caller_file, caller_line) {}

  rollback(rollback&&) noexcept(std::is_nothrow_move_constructible_v<Action>) = default;
  rollback(const rollback&) = delete;  // A guard runs once: write std::move.

  ~rollback() { this->run(); }

  /// The work succeeded, so the action will not run.
  void commit() noexcept { this->dismiss(); }
};

/// Runs its action if an exception ends the scope. Exceptions are counted by thread, so keep it out of coroutines.
template <class Action>
class [[nodiscard]] scope_fail : public detail::armed_action<detail::fail_style, Action> {
 public:
  template <class Source, detail::unless_same<scope_fail, Source> = 0>
  [[nodiscard]] explicit scope_fail(Source&& action, const char* caller_file = TENURE_DETAIL_CALLER_FILE(),
                                    unsigned caller_line = TENURE_DETAIL_CALLER_LINE())
      : scope_fail::armed_action(std::forward<Source>(action), caller_file, caller_line) {
    static_assert(TENURE_DETAIL_EXCEPTIONS || detail::never<Action>,
                  "scope_fail never runs with exceptions off: use tenure::rollback, and commit() on success");
  }

  scope_fail(scope_fail&&) noexcept(std::is_nothrow_move_constructible_v<Action>) = default;
  scope_fail(const scope_fail&) = delete;  // A guard runs once: write std::move.

  ~scope_fail() { std::uncaught_exceptions() > exceptions_ ? this->run() : this->dismiss(); }

 private:
  int exceptions_ = std::uncaught_exceptions();
};

/// Runs its action unless an exception ends the scope. The action may throw. Keep it out of coroutines.
template <class Action>
class [[nodiscard]] scope_success : public detail::armed_action<detail::success_style, Action> {
 public:
  template <class Source, detail::unless_same<scope_success, Source> = 0>
  [[nodiscard]] explicit scope_success(Source&& action, const char* caller_file = TENURE_DETAIL_CALLER_FILE(),
                                       unsigned caller_line = TENURE_DETAIL_CALLER_LINE())
      : scope_success::armed_action(std::forward<Source>(action), caller_file, caller_line) {
    static_assert(TENURE_DETAIL_EXCEPTIONS || detail::never<Action>,
                  "scope_success cannot see a failure with exceptions off: use tenure::scope_exit, and dismiss() on "
                  "failure");
  }

  scope_success(scope_success&&) noexcept(std::is_nothrow_move_constructible_v<Action>) = default;
  scope_success(const scope_success&) = delete;  // A guard runs once: write std::move.

  ~scope_success() noexcept(std::is_nothrow_invocable_v<Action&>) {
    std::uncaught_exceptions() > exceptions_ ? this->dismiss() : this->run();
  }

 private:
  int exceptions_ = std::uncaught_exceptions();
};

template <class Action>
scope_exit(Action) -> scope_exit<Action>;
template <class Action>
rollback(Action) -> rollback<Action>;
template <class Action>
scope_fail(Action) -> scope_fail<Action>;
template <class Action>
scope_success(Action) -> scope_success<Action>;

namespace detail {

struct deferral {
  const char* file;
  unsigned line;

  template <class Action>
  scope_exit<Action> operator+(Action action) const {
    return scope_exit<Action>{std::move(action), file, line};
  }
};

}  // namespace detail
TENURE_DETAIL_END_NAMESPACE

/// `TENURE_DEFER { ... };` is an unnamed scope_exit that captures by reference. One to a line.
// __LINE__, since __COUNTER__ would give an inline function a different body in each source file.
// NOLINTBEGIN(bugprone-macro-parentheses): the block that follows completes the lambda.
#define TENURE_DEFER \
  auto TENURE_DETAIL_PASTE(tenure_deferred_, __LINE__) = ::tenure::detail::deferral{__FILE__, __LINE__} + [&]()
// NOLINTEND(bugprone-macro-parentheses)
