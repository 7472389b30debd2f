// References to an object that a C library counts.
#pragma once

#include <tenure/handle.hpp>

TENURE_DETAIL_BEGIN_NAMESPACE

namespace detail {

template <class T, auto Retain, auto Release>
struct counting_functions : closing_function<T, Release> {
  static constexpr auto retain = Retain;
};

template <class Kind>
struct name_of_reference {
  static constexpr spelling spell() {
    spelling name = name_of_kind<Kind>::spell();
    name.suffix = " reference";
    return name;
  }
};

/// Each reference is a record of its own, with its own stack.
template <class Kind>
struct one_reference : Kind {
  using name_source = name_of_reference<Kind>;
  static constexpr bool repeats = true;
};

template <class Kind, class Value = writable_value<Kind>>
using retain_call = decltype(Kind::retain(std::declval<Value>()));

}  // namespace detail

/// One reference, dropped by `Release`. A copy calls `Retain`, whose result is not looked at.
/// Write `reference<T*, Retain, Release>`, or `reference<Kind>` with a static `retain` beside `close`.
template <class T, auto Retain = nullptr, auto Release = nullptr>
class reference {
  using kind = std::conditional_t<detail::given<Retain>, detail::counting_functions<T, Retain, Release>,
                                  detail::kind_or_stand_in<T>>;
  using single = handle<detail::one_reference<kind>>;

 public:
  /// For tenure's own use, when this is a parent.
  using subject_type = typename single::subject_type;
  using value_type = typename single::value_type;
  using pointer = typename single::pointer;
  using element_type = typename single::element_type;

  constexpr reference() noexcept = default;

  template <class Value = value_type, detail::if_pointer<Value> = 0>
  constexpr reference(std::nullptr_t) noexcept : single_(nullptr) {}

  template <class Raw, std::enable_if_t<std::is_same_v<Raw, value_type>, int> = 0>
  explicit reference(Raw /*value*/) noexcept {
    static_assert(detail::never<Raw>,
                  "say whose reference this is: adopt(value) takes over yours, and retain(value) adds a new one");
  }

  /// Takes over a reference that the caller has, such as the one that a constructor function returns.
  [[nodiscard]] static reference adopt(value_type value) noexcept { return reference{single{value}}; }

  /// Adds a reference to an object that the caller only borrows.
  [[nodiscard]] static reference retain(value_type value) noexcept {
    if constexpr (detail::detected<detail::retain_call, kind, value_type&>) {
      if (subject_type::traits::valid(value)) static_cast<void>(kind::retain(value));
    } else if constexpr (detail::detected<detail::retain_call, kind>) {
      if (subject_type::traits::valid(value)) static_cast<void>(kind::retain(detail::writable(value)));
    }
    return adopt(value);
  }

  reference(const reference& other) noexcept : reference(retain(other.get())) {}
  reference(reference&& other) noexcept = default;

  /// Converts as a handle does, from a copy too.
  template <class U, auto A, auto B, detail::if_cast<detail::cast::up, reference<U, A, B>, subject_type> = 0>
  reference(reference<U, A, B> other) noexcept : single_(std::move(other.single_)) {}
  template <class U, auto A, auto B, detail::if_cast<detail::cast::c_cast, reference<U, A, B>, subject_type> = 0>
  explicit reference(reference<U, A, B> other) noexcept : single_(std::move(other.single_)) {}
  template <class U, auto A, auto B, detail::if_cast<detail::cast::unsafe, reference<U, A, B>, subject_type> = 0>
  reference(reference<U, A, B>) = delete;  // A void* closer may get the wrong address: make it take the base.

  reference& operator=(const reference& other) noexcept {
    if (this != &other) *this = retain(other.get());
    return *this;
  }
  reference& operator=(reference&& other) noexcept = default;

  ~reference() {
    static_assert(detail::detected<detail::retain_call, kind>,
                  "write reference<T*, retain_function, release_function>, or reference<Kind> where Kind has a "
                  "value_type, a static retain(T) and a static close(T)");
  }

  explicit operator bool() const noexcept { return static_cast<bool>(single_); }
  [[nodiscard]] value_type get() const noexcept { return single_.get(); }
  auto operator->() const noexcept { return single_.operator->(); }
  decltype(auto) operator*() const noexcept { return *single_; }

  /// Moves into a `shared_ptr`, as a handle does.
  template <template <class> class Shared, class Element, detail::if_shares<Shared<Element>, pointer> = 0>
  operator Shared<Element>() && {
    return std::move(single_);
  }

  /// Drops this reference, if any.
  void reset() noexcept { single_.reset(); }
  void reset(std::nullptr_t) noexcept { single_.reset(); }

  /// As handle::out, for a function that gives its caller a reference.
  auto out() noexcept { return single_.out(); }

  /// Gives this reference to the caller. It is no longer tracked.
  value_type release() noexcept { return single_.release(); }

  /// As handle::hand_over and handle::take_back.
  [[nodiscard]] value_type hand_over() noexcept { return single_.hand_over(); }
  [[nodiscard]] static reference take_back(value_type value) noexcept { return reference{single::take_back(value)}; }

  void swap(reference& other) noexcept { single_.swap(other.single_); }
  friend void swap(reference& left, reference& right) noexcept { left.swap(right); }

  friend bool operator==(const reference& left, const reference& right) noexcept {
    return left.single_ == right.single_;
  }
  friend bool operator!=(const reference& left, const reference& right) noexcept { return !(left == right); }
  friend bool operator<(const reference& left, const reference& right) noexcept { return left.single_ < right.single_; }
  friend bool operator<=(const reference& left, const reference& right) noexcept { return !(right < left); }
  friend bool operator>(const reference& left, const reference& right) noexcept { return right < left; }
  friend bool operator>=(const reference& left, const reference& right) noexcept { return !(left < right); }

  friend bool operator==(const reference& left, value_type right) noexcept { return left.single_ == right; }
  friend bool operator!=(const reference& left, value_type right) noexcept { return left.single_ != right; }
  friend bool operator==(value_type left, const reference& right) noexcept { return right.single_ == left; }
  friend bool operator!=(value_type left, const reference& right) noexcept { return right.single_ != left; }

 private:
  template <class, auto, auto>
  friend class reference;
  friend struct std::hash<reference>;

  explicit reference(single&& one) noexcept : single_(std::move(one)) {}

  single single_;
};

TENURE_DETAIL_END_NAMESPACE

template <class T, auto Retain, auto Release>
struct std::hash<tenure::reference<T, Retain, Release>> {
  std::size_t operator()(const tenure::reference<T, Retain, Release>& hashed) const noexcept {
    return std::hash<decltype(hashed.single_)>{}(hashed.single_);
  }
};
