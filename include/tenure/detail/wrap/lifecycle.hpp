// Initialising and closing, with every failure contract, for owners and handles alike.
// Besides `describe()`, a subject here has `kind`, `present()`, `init(args...)`, `start()` and `close()`.
#pragma once

#include <tenure/detail/base/errno_keeper.hpp>
#include <tenure/detail/wrap/kind_traits.hpp>
#include <tenure/detail/wrap/notify.hpp>
#include <tenure/failure.hpp>
#include <tenure/success.hpp>

TENURE_DETAIL_OPEN(detail)

template <class Subject>
using close_status = decltype(std::declval<const Subject&>().close());

template <class Subject>
const char* name_of_subject() noexcept {
  return stored_name<name_of_kind<typename Subject::kind>>::value.text;
}

template <class Status>
long long number_or_zero([[maybe_unused]] const Status& status) noexcept {
  if constexpr (std::is_integral_v<Status> || std::is_enum_v<Status>) {
    return static_cast<long long>(status);
  } else {
    return 0;
  }
}

/// Sets `still_open` if the closer refused; the record then stays as it was.
template <class Subject>
close_status<Subject> close_now(const Subject& subject, [[maybe_unused]] bool& still_open) noexcept {
  // Unregister first: once closed, another thread may be given the same value.
  [[maybe_unused]] const release_ticket ticket = note_released(subject);
  using status_type = close_status<Subject>;
  if constexpr (!std::is_void_v<status_type> && can_stay_open<typename Subject::kind, status_type>) {
    status_type status = subject.close();
    still_open = Subject::kind::still_open(status);
    if (still_open) note_restored(subject, ticket);
    return status;
  } else {
    return subject.close();
  }
}

/// Closes with nobody to return the status to. Saving errno takes instructions, so only some kinds pay for it.
template <class Subject>
void close_unattended(const Subject& subject) noexcept {
  using kind = typename Subject::kind;
  using status_type = close_status<Subject>;
  bool still_open = false;
  if constexpr (!std::is_void_v<status_type> && close_can_fail<kind, status_type>) {
    const errno_keeper keeper;
    const status_type status = close_now(subject, still_open);
    bool failed = still_open;
    if constexpr (has_close_rule<kind, status_type>) failed = failed || !kind::close_succeeded(status);
    if (TENURE_DETAIL_LIKELY(!failed)) return;
    if (still_open) note_moved(subject, nullptr);
    send_failed_close({name_of_subject<Subject>(), number_or_zero(status), errno, still_open});
  } else if constexpr (detected<keeps_errno_flag, kind>) {
    const errno_keeper keeper;
    close_now(subject, still_open);
  } else {
    close_now(subject, still_open);
  }
}

/// Closes what a failed init left behind, also when the second stage throws.
template <class Subject>
struct unfinished {
  const Subject* subject;

  ~unfinished() {
    if (subject == nullptr) return;
    const errno_keeper keeper;
    close_unattended(*subject);
  }
};

template <class Subject>
constexpr bool register_if_present(const Subject& subject) noexcept {
  if (!subject.present()) return false;
  note_acquired(subject);
  return true;
}

template <class Subject, class Status>
Status after_first_stage(const Subject& subject, bool& live, Status status) {
  using kind = typename Subject::kind;
  if (!kind::init_succeeded(status)) {
    if constexpr (detected<close_after_failed_init_flag, kind>) {
      const unfinished<Subject> remains{register_if_present(subject) ? &subject : nullptr};
    }
    return status;
  }
  if (!register_if_present(subject)) return status;
  if constexpr (detected<start_member, kind>) {
    static_assert(std::is_same_v<decltype(subject.start()), Status>, "make start return the same type as init");
    unfinished<Subject> first_stage{&subject};
    status = subject.start();
    if (!kind::init_succeeded(status)) return status;
    first_stage.subject = nullptr;
  }
  live = true;
  return status;
}

/// Returns what the kind's init returned, and sets `live` if there is now something to close.
template <class Subject, class... Args>
auto initialise(Subject& subject, [[maybe_unused]] bool& live, Args&&... args) {
  using kind = typename Subject::kind;
  using status_type = decltype(subject.init(std::forward<Args>(args)...));
  if constexpr (std::is_void_v<status_type>) {
    // A wrong call, which is diagnosed where it is made, looks void too.
    if constexpr (Subject::template accepts<Args...>) {
      static_assert(!detected<init_rule_member, kind>, "this init function returns nothing: remove its success rule");
      static_assert(!detected<start_member, kind>, "with two stages, make init and start both return a status");
    }
    subject.init(std::forward<Args>(args)...);
    live = register_if_present(subject);
  } else if constexpr (!has_init_rule<kind, status_type>) {
    static_assert(never<kind>,
                  "this init function returns a status: add tenure::zero_is_success or another rule as the fourth "
                  "argument, or as init_succeeded in a kind");
    return status_type{};
  } else {
    if constexpr (detected<init_failure_member, kind>) {
      if (failure_is_planned(subject)) return static_cast<status_type>(kind::init_failure);
    }
    return after_first_stage(subject, live, subject.init(std::forward<Args>(args)...));
  }
}

/// As initialise, for a constructor.
template <class Subject, class... Args>
void initialise_or_throw(Subject subject, Args&&... args) {
  using status_type = decltype(subject.init(std::forward<Args>(args)...));
  bool live = false;
  if constexpr (init_can_fail<typename Subject::kind, status_type>()) {
#if TENURE_DETAIL_EXCEPTIONS
    const status_type status = initialise(subject, live, std::forward<Args>(args)...);
    if (TENURE_DETAIL_LIKELY(live)) return;
    const int error = errno;
    throw init_error{name_of_subject<Subject>(), number_or_zero(status), error};
#else
    static_assert(never<Subject>,
                  "this init can fail and exceptions are off: use tenure::optional_owner, or an empty "
                  "tenure::embedded_owner, and test what its init() returns");
#endif
  } else {
    initialise(subject, live, std::forward<Args>(args)...);
  }
}

// Forwarding turns a literal such as 16 into an int, which would warn where the plain call does not.
TENURE_DETAIL_BEGIN_NARROWING
template <class Kind, class... Args>
auto call_init([[maybe_unused]] Args&&... args) {
  if constexpr (detected<init_call, Kind, Args...>) {
    return Kind::init(std::forward<Args>(args)...);
  } else {
    static_assert(
        std::is_same_v<Kind, not_a_kind>,
        "the init function cannot be called as init(T*, arguments...): pass its other arguments here (nullptr "
        "for NULL), or write a kind whose static init calls it");
  }
}

TENURE_DETAIL_END_NARROWING

TENURE_DETAIL_CLOSE
