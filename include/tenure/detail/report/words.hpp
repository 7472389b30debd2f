// The words that stand for enumerators in reports and recordings.
#pragma once

#include <tenure/detail/base/strings.hpp>
#include <tenure/detail/report/value.hpp>

TENURE_DETAIL_OPEN(detail)

/// What report::check says. `other` is also for a word of a later version.
enum class check_kind : std::uint8_t {
  exit,
  scope,
  misuse,
  growth,
  fail_each,
  budget,
  snapshot,
  difference,
  why_alive,
  other
};

constexpr const char* words_of(check_kind) {
  return "exit scope misuse growth fail_each budget snapshot difference why_alive";
}
constexpr const char* words_of(verdict) { return "clean failed incomplete not_checked"; }
constexpr const char* words_of(problem) { return "leak misuse growth setup budget crash"; }
constexpr const char* words_of(resource_class) { return "wrapped heap mapping descriptor stream thread key"; }
constexpr const char* words_of(leak_state) { return "lost indirectly_lost possibly_lost reachable"; }

template <class Enum>
std::string_view word_for(Enum value) noexcept {
  std::string_view words = words_of(value);
  for (auto skipped = static_cast<unsigned>(value); skipped > 0; --skipped) take_until(words, ' ');
  return take_until(words, ' ');
}

inline check_kind kind_of(const report& result) noexcept {
  return static_cast<check_kind>(place_among(result.check, words_of(check_kind{})));
}

/// Whether it tells leaks that repeat from single ones. Other checks run the code again and again by themselves.
inline bool ranks_repeats(check_kind kind) noexcept { return kind == check_kind::exit || kind == check_kind::scope; }

/// Whether it answers a question about what is live, and judges nothing.
inline bool only_lists(check_kind kind) noexcept {
  return kind == check_kind::snapshot || kind == check_kind::difference || kind == check_kind::why_alive;
}

TENURE_DETAIL_CLOSE
