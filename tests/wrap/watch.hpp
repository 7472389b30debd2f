// What the in-process suites share. They run with tracking on and off; CHECK_TRACKED is for what only the first knows.
#pragma once

#include <doctest/doctest.h>

#include <cstdint>
#include <string>
#include <tenure/failure.hpp>
#include <tenure/leak_check.hpp>
#include <vector>

#if TENURE_TRACK
#define CHECK_TRACKED(...) CHECK(__VA_ARGS__)
#else
#define CHECK_TRACKED(...) static_cast<void>(false && (__VA_ARGS__))  // NOLINT(readability-simplify-boolean-expr)
#endif

/// A fixture that fails its test if it leaves a leak, or a misuse that it did not ask for.
class watch {
 public:
  watch() = default;
  watch(const watch&) = delete;

  ~watch() {
    const tenure::report left = check_.settle();
    for (const tenure::finding& each : left.findings) CHECK_MESSAGE(!each.fails, each.name, " ", each.detail);
    CHECK(left.verdict() == (TENURE_TRACK ? tenure::verdict::clean : tenure::verdict::not_checked));
  }

  /// The number of live resources with this name.
  std::uint64_t live(const std::string& name) {
    std::uint64_t count = 0;
    for (const tenure::finding& each : leaks(name)) count += each.size.count;
    return count;
  }

  /// The return addresses of the stack that acquired the only live resource with this name.
  std::vector<std::uintptr_t> origin(const std::string& name) {
    std::vector<std::uintptr_t> addresses;
    const std::vector<tenure::finding> found = leaks(name);
    if (found.size() != 1) return addresses;
    for (const tenure::frame& each : found[0].stack) addresses.push_back(each.address);
    return addresses;
  }

  /// The misuses so far, which then no longer fail the test. Call it when nothing is live.
  std::vector<tenure::finding> misuses() {
    std::vector<tenure::finding> found;
    for (const tenure::finding& each : check_.settle().findings) {
      if (each.problem == tenure::problem::misuse) {
        found.push_back(each);
      } else {
        CHECK_MESSAGE(!each.fails, each.name);
      }
    }
    return found;
  }

  /// True if there was exactly one misuse, of this kind, and it shows two different stacks.
  bool misused_once(const std::string& name) {
    const std::vector<tenure::finding> found = misuses();
    if (found.size() != 1 || found[0].name != name || !found[0].fails) return false;
    const tenure::call_stack &now = found[0].stack, &before = found[0].other_stack;
    bool differ = now.size() != before.size();
    for (std::size_t at = 0; !differ && at < now.size(); ++at) differ = now[at].address != before[at].address;
    return !now.empty() && !before.empty() && differ;
  }

 private:
  std::vector<tenure::finding> leaks(const std::string& name) {
    std::vector<tenure::finding> found;
    for (const tenure::finding& each : check_.report().findings) {
      if (each.problem == tenure::problem::leak && each.name == name) found.push_back(each);
      for (const tenure::finding& held : each.held) {
        if (held.name == name) found.push_back(held);
      }
    }
    return found;
  }

  tenure::leak_check check_;
};

/// Collects what reaches the failed-close handler.
struct close_failures {
  close_failures() { seen.clear(); }
  close_failures(const close_failures&) = delete;
  ~close_failures() { tenure::set_failed_close_handler(previous); }

  static inline std::vector<tenure::failed_close> seen;
  tenure::failed_close_handler previous =
      tenure::set_failed_close_handler([](const tenure::failed_close& failure) { seen.push_back(failure); });
};
