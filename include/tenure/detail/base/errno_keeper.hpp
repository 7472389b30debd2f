// Puts errno back at the end of a scope.
#pragma once

#include <cerrno>
#include <tenure/detail/base/config.hpp>

#ifdef _WIN32
// Declared here so that a wrapper's header need not include <windows.h>.
extern "C" __declspec(dllimport) unsigned long __stdcall GetLastError();
extern "C" __declspec(dllimport) void __stdcall SetLastError(unsigned long);
#endif

TENURE_DETAIL_OPEN(detail)

class errno_keeper {
 public:
  errno_keeper() noexcept = default;
  errno_keeper(const errno_keeper&) = delete;
  errno_keeper& operator=(const errno_keeper&) = delete;
  ~errno_keeper() {
#ifdef _WIN32
    SetLastError(last_error_);
#endif
    errno = saved_;
  }

 private:
#ifdef _WIN32
  unsigned long last_error_ = GetLastError();
#endif
  int saved_ = errno;
};

TENURE_DETAIL_CLOSE
