// How much of each resource the system lets this process have.
#pragma once

#include <climits>
#include <tenure/detail/os/proc_files.hpp>

#ifndef _WIN32
#include <sys/resource.h>
#endif

TENURE_DETAIL_OPEN(detail)

struct system_limits {
  static constexpr std::uint64_t none = ~std::uint64_t{0};
  std::uint64_t descriptors = none, keys = none, threads = none, address_space = none, memory = none;
};

#ifdef __linux__

inline system_limits limits_of_process() noexcept {
  const auto soft = [](auto which) {
    rlimit limit{};
    return getrlimit(which, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY ? std::uint64_t{limit.rlim_cur}
                                                                            : system_limits::none;
  };
  // A container's limits are those of the control group at the root of its view.
  const auto within_group = [](std::uint64_t most, const char* path) {
    page_vector<char> text;
    const char* digits = read_proc_file(path, text) ? text.begin() : "";
    const std::uint64_t allowed = take_number(digits, 10);
    return allowed != 0 && allowed < most ? allowed : most;
  };
  const std::uint64_t installed =
      static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES)) * static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
  return {soft(RLIMIT_NOFILE), PTHREAD_KEYS_MAX, within_group(soft(RLIMIT_NPROC), "/sys/fs/cgroup/pids.max"),
          soft(RLIMIT_AS), within_group(installed, "/sys/fs/cgroup/memory.max")};
}

#else

inline system_limits limits_of_process() noexcept { return {}; }

#endif

TENURE_DETAIL_CLOSE
