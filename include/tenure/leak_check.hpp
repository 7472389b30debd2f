// Checks a scope for leaks, and asks why a block is alive.
#pragma once

#include <cstdint>
#include <tenure/detail/check/tracking.hpp>
#include <tenure/report.hpp>

namespace tenure {

/// Whose acquisitions a check watches.
enum class threads : std::uint8_t { all, current };

/// Receives misuse that happens outside any check, and the failure of a leak_check that was never read.
using failure_handler = void (*)(const report& failure);

namespace detail {

struct open_scope {
  std::uint64_t first_epoch;
  std::uint32_t thread;
};

#if TENURE_TRACK
TENURE_DETAIL_API open_scope begin_scope(threads whose) noexcept;
TENURE_DETAIL_API report check_scope_now(open_scope scope, bool settles);
TENURE_DETAIL_API void end_scope(open_scope scope, bool was_read) noexcept;
TENURE_DETAIL_API report explain_block(std::uintptr_t address, std::uintptr_t resume_pc);
TENURE_DETAIL_API failure_handler replace_failure_handler(failure_handler handler) noexcept;
#endif

}  // namespace detail

// These members are always inlined, so that the scan starts at the user's own frame and sees no stale words below it.

/// Watches all that is acquired from its construction on. Checks nest, and may overlap in any way.
/// One that ends without having been read checks by itself, and sends a failure to the failure handler.
class leak_check {
 public:
  leak_check(const leak_check&) = delete;
  leak_check& operator=(const leak_check&) = delete;

#if TENURE_TRACK
  __attribute__((always_inline)) explicit leak_check(threads whose = threads::all) noexcept
      : scope_(detail::begin_scope(whose)) {}
  __attribute__((always_inline)) ~leak_check() {
    detail::end_scope(scope_, was_read_);
    TENURE_DETAIL_KEEP_FRAME();
  }
#else
  __attribute__((always_inline)) explicit leak_check(threads = threads::all) noexcept {}
  __attribute__((always_inline)) ~leak_check() {}  // NOLINT(modernize-use-equals-default): as when tracked.
#endif

  /// What has leaked or been misused so far. Changes nothing: an outer check, or the one at exit, finds it again.
  [[nodiscard]] __attribute__((always_inline)) tenure::report report() const { return check(false); }

  /// The same, and the caller takes responsibility: no later check repeats what this one failed on.
  [[nodiscard]] __attribute__((always_inline)) tenure::report settle() const { return check(true); }

  /// Ends without checking.
  void dismiss() const noexcept { was_read_ = true; }

 private:
  __attribute__((always_inline)) tenure::report check([[maybe_unused]] bool settles) const {
    was_read_ = true;
#if TENURE_TRACK
    return detail::check_scope_now(scope_, settles);
#else
    return {};
#endif
  }

  [[maybe_unused]] detail::open_scope scope_{};
  mutable bool was_read_ = false;
};

/// Says what keeps the block or mapping at `address` alive. The report's one finding has the `chain` from a named
/// global or a thread's stack, or is `lost` if there is none. Needs <tenure/process.hpp>.
template <class T>
[[nodiscard]] __attribute__((noinline)) TENURE_DETAIL_BY_MODE report why_alive([[maybe_unused]] T* address) {
#if TENURE_TRACK
  return detail::explain_block(reinterpret_cast<std::uintptr_t>(address),
                               reinterpret_cast<std::uintptr_t>(__builtin_return_address(0)));
#else
  return {};
#endif
}

/// Returns the handler that it replaces. The default, null, prints the report and makes the exit status 23.
TENURE_DETAIL_BY_MODE inline failure_handler set_failure_handler([[maybe_unused]] failure_handler handler) noexcept {
#if TENURE_TRACK
  return detail::replace_failure_handler(handler);
#else
  return nullptr;
#endif
}

}  // namespace tenure

#if TENURE_DETAIL_INLINE_RUNTIME
#include <tenure/detail/check/leak_check.ipp>
#endif
