// Handles: a pointer, number or small struct that stands for a resource, and is closed exactly once.
#pragma once

#include <tenure/detail/check/tracking.hpp>
#include <tenure/detail/wrap/output_adapter.hpp>
#include <typeindex>  // The lightest header that declares std::hash.

TENURE_DETAIL_BEGIN_NAMESPACE

/// Owns a `T` and passes it to `Close` at the end. It moves, and has the size of `T` plus that of a parent, if any.
///
///     handle<T*, Close>            null is invalid
///     handle<T, Close, -1>         one or more invalid values; an empty handle has the first
///     handle<T, Close, -1, Rule>   a failed Close goes to the failed-close handler
///     handle<Kind>
///
/// `Close` may take the address of a pointer, as `g_clear_error` does. For a macro, write an inline function.
/// If the kind has a parent, each function that gives the handle a value takes the parent, wrapped or raw, first.
template <class T, auto Close = nullptr, auto... Options>
class handle {
  using kind = detail::handle_kind<T, Close, Options...>;
  using traits = detail::value_traits<kind>;
  using link = detail::link_of<kind>;

 public:
  /// For tenure's own use, when this is a parent.
  using subject_type = detail::by_value<kind>;
  using value_type = typename kind::value_type;
  using pointer = std::conditional_t<std::is_pointer_v<value_type>, value_type, const value_type*>;
  using element_type = std::remove_pointer_t<pointer>;
  using close_result = detail::close_status<subject_type>;

  constexpr handle() noexcept = default;

  // A template, so that `handle{0}` prefers the next constructor.
  template <class Value = value_type, detail::if_pointer<Value> = 0>
  constexpr handle(std::nullptr_t) noexcept : held_{nullptr} {
    detail::register_if_present(subject_type{held_, this});
  }

  /// Takes over `value`. An invalid one gives an empty handle.
  explicit handle(value_type value) noexcept : handle(link{}, value) {}
  handle(link parent, value_type value) noexcept : held_{value, parent} {
    detail::register_if_present(subject_type{held_, this});
  }

  handle(handle&& other) noexcept { take(other.vacate()); }

  /// From a handle with the same closer: to a base, to const or to void. Explicitly, between any C structs if the
  /// closer takes `void*`. The resource keeps its stack.
  template <class U, auto C, auto... O, detail::if_cast<detail::cast::up, handle<U, C, O...>, subject_type> = 0>
  handle(handle<U, C, O...>&& other) noexcept {
    take_through<value_type>(other.vacate());
  }
  template <class U, auto C, auto... O, detail::if_cast<detail::cast::c_cast, handle<U, C, O...>, subject_type> = 0>
  explicit handle(handle<U, C, O...>&& other) noexcept {
    take_through<const void*>(other.vacate());
  }
  template <class U, auto C, auto... O, detail::if_cast<detail::cast::unsafe, handle<U, C, O...>, subject_type> = 0>
  handle(handle<U, C, O...>&&) = delete;  // A void* closer may get the wrong address: make it take the base.

  /// Closes the old value at once, and after taking the new one, so `node = std::move(node->next)` is safe.
  handle& operator=(handle&& other) noexcept {
    if (this == &other) return *this;
    const handle old{std::move(*this)};
    take(other.vacate());
    return *this;
  }

  handle(const handle&) = delete;             // A handle has one owner: write std::move, or pass get().
  handle& operator=(const handle&) = delete;  // A handle has one owner: write std::move, or pass get().

  ~handle() {
    subject_type::check();
    reset();
  }

  explicit operator bool() const noexcept { return traits::valid(held_.value); }
  [[nodiscard]] value_type get() const noexcept { return held_.value; }
  decltype(auto) operator*() const noexcept { return *operator->(); }

  template <class Value = value_type, detail::if_pointer<Value> = 0>
  auto operator[](std::size_t index) const noexcept -> decltype(std::declval<Value>()[index]) {
    return held_.value[index];
  }

  /// The pointer; for a struct, its address.
  pointer operator->() const noexcept {
    if constexpr (std::is_pointer_v<value_type>) {
      return held_.value;
    } else {
      return &held_.value;
    }
  }

  /// Moves into a `shared_ptr`, still tracked. If that throws, this handle keeps the resource.
  template <template <class> class Shared, class Element, detail::if_shares<Shared<Element>, pointer> = 0>
  operator Shared<Element>() && {
    if (!*this) return {};
    auto* const kept = new handle;
    Shared<Element> shared((std::is_pointer_v<value_type> ? this : kept)->operator->(),
                           [kept](pointer) { delete kept; });
    kept->take(vacate());
    return shared;
  }

  /// Closes the resource, if any. A failure goes to the failed-close handler.
  void reset() noexcept {
    const subject_type old = vacate();
    if (old.present()) detail::close_unattended(old);
  }

  /// Takes over `value`, then closes the old one. The value that it already has changes nothing, unless the kind
  /// repeats.
  void reset(value_type value) noexcept { reset(link{}, value); }
  template <class Value = value_type, detail::if_pointer<Value> = 0>
  void reset(std::nullptr_t) noexcept {
    reset(link{detail::no_parent{}}, nullptr);
  }
  void reset(link parent, value_type value) noexcept {
    if (!subject_type::repeats && *this == value && held_.parent.identity() == parent.identity()) return;
    const handle old{std::move(*this)};
    held_ = {value, parent};
    detail::register_if_present(subject_type{held_, this});
  }

  /// Closes the resource now and returns what its closer returned, or `close_result{}` if this is empty.
  /// If the closer says that it is still open, this handle keeps it.
  [[nodiscard]] close_result close() noexcept {
    filling result{*this, vacate()};
    if (!result.subject.present()) return close_result();
    return detail::close_now(result.subject, result.live);
  }

  /// Resets, then returns what the kind's `init(&value, args...)` returns. After a failure this is empty.
  template <class... Args>
  [[nodiscard]] auto init(Args&&... args) {
    if constexpr (subject_type::has_parent) {
      return init_under(std::forward<Args>(args)...);
    } else {
      return init_under(link{}, std::forward<Args>(args)...);
    }
  }

  /// Resets, and converts to the `T*` or `void**` through which a C function gives a value. Use it only as an argument.
  detail::output_adapter<kind> out(link parent = {}) noexcept {
    reset();
    held_.parent = parent;
    return {held_, this};
  }

  /// As out, for a function that reads the value and may free or replace it, as `getline` does. The parent stays.
  detail::output_adapter<kind> inout() noexcept {
    held_ = vacate().held;
    return {held_, this};
  }

  /// Gives up the value without closing it. It is no longer tracked.
  value_type release() noexcept {
    const subject_type old = vacate();
    if (old.present()) detail::note_disowned(old);
    return old.held.value;
  }

  /// Returns `call(get())`, and gives up the value only if `taken(result)`: for `fdopen` and `realloc`.
  template <class Call, class Rule>
  auto release_to(Call&& call, Rule taken) {
    const detail::output_adapter<kind> loan = inout();
    auto result = std::forward<Call>(call)(get());
    if (taken(result)) held_ = {};
    return result;
  }

  /// Leaves the value to C code, such as a callback's context. It stays tracked, and is a leak unless it comes back.
  [[nodiscard]] value_type hand_over() noexcept {
    const subject_type old = vacate();
    if (old.present()) detail::note_moved(old, nullptr);
    return old.held.value;
  }

  /// Owns again what hand_over gave away.
  [[nodiscard]] static handle take_back(value_type value) noexcept { return take_back(link{}, value); }
  [[nodiscard]] static handle take_back(link parent, value_type value) noexcept {
    handle taken;
    taken.take({{value, parent}, nullptr});
    return taken;
  }

  void swap(handle& other) noexcept { other = std::exchange(*this, std::move(other)); }
  friend void swap(handle& left, handle& right) noexcept { left.swap(right); }

  /// Handles compare by value, then by parent. All empty handles are equal, and come first.
  friend bool operator==(const handle& left, const handle& right) noexcept { return left.compare(right) == 0; }
  friend bool operator!=(const handle& left, const handle& right) noexcept { return left.compare(right) != 0; }
  friend bool operator<(const handle& left, const handle& right) noexcept { return left.compare(right) < 0; }
  friend bool operator<=(const handle& left, const handle& right) noexcept { return left.compare(right) <= 0; }
  friend bool operator>(const handle& left, const handle& right) noexcept { return left.compare(right) > 0; }
  friend bool operator>=(const handle& left, const handle& right) noexcept { return left.compare(right) >= 0; }

  /// Compares get() with a raw value.
  friend bool operator==(const handle& left, value_type right) noexcept {
    return traits::compare(left.get(), right) == 0;
  }
  friend bool operator!=(const handle& left, value_type right) noexcept { return !(left == right); }
  friend bool operator==(value_type left, const handle& right) noexcept { return right == left; }
  friend bool operator!=(value_type left, const handle& right) noexcept { return !(right == left); }

 private:
  template <class, auto, auto...>
  friend class handle;

  // Acts after a call whose result, which may be void, is being returned.
  struct filling {
    handle& target;
    subject_type subject;
    bool live = false;

    ~filling() {
      if (!live) return;
      const handle refilled_meanwhile{std::move(target)};
      target.held_ = subject.held;
    }
  };

  // Empties the handle before any C call, so a closer that looks at its own handle finds nothing to close again.
  subject_type vacate() noexcept {
    const subject_type old{std::exchange(held_, {}), this};
    if (detail::end_output(this)) detail::register_if_present(old);
    return old;
  }

  void take(const subject_type& source) noexcept {
    held_ = source.held;
    if (source.present()) detail::note_moved(source, this);
  }

  // The type and perhaps the address change, so the record is filed anew.
  template <class Pointer, class Source>
  void take_through(const Source& source) noexcept {
    if (!source.present()) return;
    held_.value = static_cast<value_type>(detail::writable(static_cast<Pointer>(source.held.value)));
    if constexpr (subject_type::has_parent) held_.parent = source.held.parent.value;
    detail::note_restored(subject_type{held_, this}, detail::note_disowned(source));
  }

  template <class... Args>
  auto init_under(link parent, Args&&... args) {
    reset();
    filling result{*this, {{traits::invalid(), parent}, this}};
    return detail::initialise(result.subject, result.live, std::forward<Args>(args)...);
  }

  [[nodiscard]] int compare(const handle& other) const noexcept {
    if (!*this || !other) return (*this ? 1 : 0) - (other ? 1 : 0);
    const int order = traits::compare(held_.value, other.held_.value);
    return order != 0 ? order : detail::compare_keys(held_.parent.identity(), other.held_.parent.identity());
  }

  detail::held_value<kind> held_;
};

TENURE_DETAIL_END_NAMESPACE

template <class T, auto Close, auto... Options>
struct std::hash<tenure::handle<T, Close, Options...>> {
  using handle = tenure::handle<T, Close, Options...>;

  std::size_t operator()(const handle& hashed) const noexcept {
    return hashed ? static_cast<std::size_t>(handle::subject_type::identity(hashed.get())) : 0;
  }
};
