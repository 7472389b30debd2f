// Checks a scope for leaks, and asks why a block is alive.
#pragma once

#include <cstdint>
#include <tenure/detail/check/tracking.hpp>
#include <tenure/report.hpp>

TENURE_DETAIL_BEGIN_NAMESPACE

/// Whose acquisitions a check watches.
enum class threads : std::uint8_t { all, current };

/// Receives misuse that happens outside any check, and the failure of a leak_check that was never read.
using failure_handler = void (*)(const report& failure);

namespace detail {

struct open_scope {
  std::uint64_t first_epoch;
  std::uint32_t thread;
};

open_scope begin_scope(threads whose) noexcept;
report check_scope_now(open_scope scope, bool settles);
void end_scope(open_scope scope, bool was_read) noexcept;
report explain_block(std::uintptr_t address, std::uintptr_t resume_pc);
failure_handler replace_failure_handler(failure_handler handler) noexcept;

}  // namespace detail

// These members are always inlined, so that the scan starts at the user's own frame and sees no stale words below it.

/// Watches all that is acquired from its construction on. Checks nest, and may overlap in any way.
/// One that ends without having been read checks by itself, and sends a failure to the failure handler.
class [[nodiscard]] leak_check {
 public:
  leak_check(const leak_check&) = delete;
  leak_check& operator=(const leak_check&) = delete;

  [[nodiscard]] TENURE_DETAIL_INLINED explicit leak_check(threads whose = threads::all) noexcept
      : scope_(TENURE_DETAIL_IF_TRACKED(detail::begin_scope(whose))) {}
  TENURE_DETAIL_INLINED ~leak_check() {
    TENURE_DETAIL_IF_TRACKED(detail::end_scope(scope_, was_read_));
    if constexpr (TENURE_TRACK != 0) TENURE_DETAIL_KEEP_FRAME();
  }

  /// What has leaked or been misused so far. Changes nothing: an outer check, or the one at exit, finds it again.
  [[nodiscard]] TENURE_DETAIL_INLINED tenure::report report() const { return check(false); }

  /// The same, and the caller takes responsibility: no later check repeats what this one failed on.
  [[nodiscard]] TENURE_DETAIL_INLINED tenure::report settle() const { return check(true); }

  /// Ends without checking.
  void dismiss() const noexcept { was_read_ = true; }

 private:
  TENURE_DETAIL_INLINED tenure::report check(bool settles) const {
    was_read_ = true;
    return TENURE_DETAIL_IF_TRACKED(detail::check_scope_now(scope_, settles));
  }

  detail::open_scope scope_;
  mutable bool was_read_ = false;
};

/// Says what keeps the block or mapping at `address` alive. The report's one finding has the `chain` from a named
/// global or a thread's stack, or is `lost` if there is none. Needs <tenure/process.hpp>.
template <class T>
[[nodiscard]] TENURE_DETAIL_NOT_INLINED TENURE_DETAIL_BY_MODE report why_alive(T* address) {
  return TENURE_DETAIL_IF_TRACKED(
      detail::explain_block(reinterpret_cast<std::uintptr_t>(address), TENURE_DETAIL_RETURN_ADDRESS()));
}

/// Returns the handler that it replaces. The default, null, prints the report and makes the exit status 23.
TENURE_DETAIL_BY_MODE inline failure_handler set_failure_handler(failure_handler handler) noexcept {
  return TENURE_DETAIL_IF_TRACKED(detail::replace_failure_handler(handler));
}

TENURE_DETAIL_END_NAMESPACE

#if TENURE_DETAIL_INLINE_RUNTIME
#include <tenure/detail/check/leak_check.ipp>
#endif
