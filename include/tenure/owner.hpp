// Owners: a C struct that is initialised in place, never moves, and is exited exactly once.
#pragma once

#include <tenure/detail/check/tracking.hpp>
#include <tenure/detail/wrap/in_place.hpp>

TENURE_DETAIL_BEGIN_NAMESPACE

/// Holds a `T`, zeroed and then passed to `Init`, and passes it to `Exit` at the end. It has the size of `T`.
///
///     owner<T, Init, Exit>                      Init returns nothing
///     owner<T, Init, Exit, InitRule>            Init returns a status
///     owner<T, Init, Exit, InitRule, ExitRule>  a failed Exit goes to the failed-close handler
///     owner<Kind>
///
/// With `void` for `T`, the functions get no object.
template <class T, auto Init = nullptr, auto Exit = nullptr, auto InitRule = nullptr, auto ExitRule = nullptr>
class owner {
 public:
  /// For tenure's own use, when this is a parent.
  using subject_type = detail::in_place<detail::owner_kind<T, Init, Exit, InitRule, ExitRule>>;
  using value_type = typename subject_type::value_type;

  /// Calls `Init(get(), arguments...)`. If that fails, throws init_error.
  owner() { start(); }

  template <class First, class... Rest, std::enable_if_t<!std::is_base_of_v<owner, std::decay_t<First>>, int> = 0>
  explicit owner(First&& first, Rest&&... rest) {
    start(std::forward<First>(first), std::forward<Rest>(rest)...);
  }

  owner(const owner&) = delete;             // A C struct must stay put: pass a reference, or use std::unique_ptr.
  owner& operator=(const owner&) = delete;  // A C struct must stay put: pass a reference, or use std::unique_ptr.

  ~owner() {
    subject_type::check();
    detail::close_unattended(subject_type{get(), this});
  }

  [[nodiscard]] auto* get() noexcept { return storage_.address(); }
  [[nodiscard]] auto* get() const noexcept { return storage_.address(); }
  auto* operator->() noexcept { return get(); }
  auto* operator->() const noexcept { return get(); }
  decltype(auto) operator*() noexcept { return *get(); }
  decltype(auto) operator*() const noexcept { return *get(); }

 private:
  template <class... Args>
  void start(Args&&... args) {
    detail::zero<value_type>(get());
    detail::initialise_or_throw(subject_type{get(), this}, std::forward<Args>(args)...);
  }

  detail::storage<value_type> storage_;
};

/// An owner that starts empty, for late, conditional and exception-free use. It adds one flag.
template <class T, auto Init = nullptr, auto Exit = nullptr, auto InitRule = nullptr, auto ExitRule = nullptr>
class optional_owner {
 public:
  /// For tenure's own use, when this is a parent.
  using subject_type = detail::in_place<detail::owner_kind<T, Init, Exit, InitRule, ExitRule>>;
  using value_type = typename subject_type::value_type;
  using close_result = detail::close_status<subject_type>;

  optional_owner() = default;

  optional_owner(const optional_owner&) =
      delete;  // A C struct must stay put: pass a reference, or use std::unique_ptr.
  optional_owner& operator=(const optional_owner&) = delete;  // A C struct must stay put: call reset() and init().

  ~optional_owner() {
    subject_type::check();
    reset();
  }

  /// Zeroes the struct and returns what `Init` returns. After a failure this is empty, and init may be called again.
  /// Calling it when not empty is misuse; the earlier resource is closed first.
  template <class... Args>
  [[nodiscard]] auto init(Args&&... args) {
    subject_type target = subject();
    if (std::exchange(live_, false)) detail::close_before_second_init(target);
    detail::zero<value_type>(target.object);
    return detail::initialise(target, live_, std::forward<Args>(args)...);
  }

  /// Closes the resource now and returns what its closer returned, or `close_result{}` if this is empty.
  /// If the closer says that it is still open, this owner keeps it.
  [[nodiscard]] close_result close() noexcept {
    if (!std::exchange(live_, false)) return close_result();
    return detail::close_now(subject(), live_);
  }

  /// Closes the resource, if any. A failure goes to the failed-close handler.
  void reset() noexcept {
    if (std::exchange(live_, false)) detail::close_unattended(subject());
  }

  explicit operator bool() const noexcept { return live_; }

  /// Null if this is empty.
  [[nodiscard]] auto* get() noexcept { return live_ ? storage_.address() : nullptr; }
  [[nodiscard]] auto* get() const noexcept { return live_ ? storage_.address() : nullptr; }
  auto* operator->() noexcept { return storage_.address(); }
  auto* operator->() const noexcept { return storage_.address(); }
  decltype(auto) operator*() noexcept { return *storage_.address(); }
  decltype(auto) operator*() const noexcept { return *storage_.address(); }

 private:
  subject_type subject() noexcept { return {storage_.address(), this}; }

  detail::storage<value_type> storage_{};
  bool live_ = false;
};

/// Owns a struct that lies elsewhere, such as a member of an object that C allocated, which must outlive it.
/// The struct stays put, so this can move.
template <class T, auto Init = nullptr, auto Exit = nullptr, auto InitRule = nullptr, auto ExitRule = nullptr>
class embedded_owner {
 public:
  /// For tenure's own use, when this is a parent.
  using subject_type = detail::in_place<detail::owner_kind<T, Init, Exit, InitRule, ExitRule>>;
  using value_type = typename subject_type::value_type;
  using pointer = typename subject_type::view;
  using close_result = detail::close_status<subject_type>;

  embedded_owner() = default;

  /// Zeroes `*place` and calls `Init(place, args...)`. If that fails, throws init_error.
  template <class... Args>
  explicit embedded_owner(pointer place, Args&&... args) : object_(place) {
    detail::zero<value_type>(place);
    detail::initialise_or_throw(subject_type{place, this}, std::forward<Args>(args)...);
  }

  embedded_owner(embedded_owner&& other) noexcept { take(other.object_, &other); }

  embedded_owner& operator=(embedded_owner&& other) noexcept {
    if (this == &other) return *this;
    const embedded_owner old{std::move(*this)};
    take(other.object_, &other);
    return *this;
  }

  embedded_owner(const embedded_owner&) = delete;             // There is one owner: write std::move.
  embedded_owner& operator=(const embedded_owner&) = delete;  // There is one owner: write std::move.

  ~embedded_owner() {
    static_assert(!subject_type::objectless, "there is no struct to embed: use tenure::owner");
    subject_type::check();
    reset();
  }

  /// Takes over a struct that C code has initialised.
  [[nodiscard]] static embedded_owner adopt(pointer initialised) noexcept {
    embedded_owner adopted;
    adopted.object_ = initialised;
    if (adopted) detail::note_acquired(subject_type{initialised, &adopted});
    return adopted;
  }

  /// As optional_owner::init, for the struct at `place`.
  template <class... Args>
  [[nodiscard]] auto init(pointer place, Args&&... args) {
    if (object_ != nullptr) detail::close_before_second_init(subject_type{std::exchange(object_, nullptr), this});
    detail::zero<value_type>(place);
    subject_type target{place, this};
    filling result{object_, place};
    return detail::initialise(target, result.live, std::forward<Args>(args)...);
  }

  /// As optional_owner::close.
  [[nodiscard]] close_result close() noexcept {
    if (object_ == nullptr) return close_result();
    filling result{object_, std::exchange(object_, nullptr)};
    return detail::close_now(subject_type{result.place, this}, result.live);
  }

  /// Closes the resource, if any. A failure goes to the failed-close handler.
  void reset() noexcept {
    if (object_ != nullptr) detail::close_unattended(subject_type{std::exchange(object_, nullptr), this});
  }

  /// Gives up the struct without exiting it. It is no longer tracked.
  pointer release() noexcept {
    if (object_ != nullptr) detail::note_disowned(subject_type{object_, this});
    return std::exchange(object_, nullptr);
  }

  /// Leaves the struct to C code. It stays tracked, and is a leak unless it comes back through take_back.
  [[nodiscard]] pointer hand_over() noexcept {
    if (object_ != nullptr) detail::note_moved(subject_type{object_, this}, nullptr);
    return std::exchange(object_, nullptr);
  }

  /// Owns again what hand_over gave away.
  [[nodiscard]] static embedded_owner take_back(pointer place) noexcept {
    embedded_owner taken;
    taken.take(place, nullptr);
    return taken;
  }

  explicit operator bool() const noexcept { return object_ != nullptr; }
  [[nodiscard]] pointer get() const noexcept { return object_; }
  pointer operator->() const noexcept { return object_; }
  decltype(auto) operator*() const noexcept { return *object_; }

 private:
  // Acts after a call whose result, which may be void, is being returned.
  struct filling {
    pointer& object;
    pointer place;
    bool live = false;

    ~filling() {
      if (live) object = place;
    }
  };

  void take(pointer& source, const void* holder) noexcept {
    object_ = std::exchange(source, nullptr);
    if (object_ != nullptr) detail::note_moved(subject_type{object_, holder}, this);
  }

  pointer object_ = nullptr;
};

TENURE_DETAIL_END_NAMESPACE
