// What the settings need from the system. Nothing here allocates or uses stdio, so the first malloc may call it.
#pragma once

#include <csignal>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string_view>
#include <tenure/detail/base/strings.hpp>

#include <unistd.h>

#ifdef __linux__
#include <sys/auxv.h>
#endif
#ifdef __GLIBC__
extern "C" void* __libc_stack_end;
#endif

namespace tenure::detail::host {

/// Null if it is not set, and always in a set-user-id program.
inline const char* variable(const char* name) noexcept {
#ifdef __linux__
  if (getauxval(AT_SECURE) != 0) return nullptr;
#endif
#ifdef __GLIBC__
  if (environ == nullptr) {
    // Before libc has started, the environment is only on the first stack, after argc and argv.
    const auto* count = static_cast<const long*>(__libc_stack_end);
    for (char* const* entry = static_cast<char* const*>(__libc_stack_end) + *count + 2; *entry != nullptr; ++entry) {
      std::string_view rest = *entry;
      if (consume(rest, name) && consume(rest, "=")) return rest.data();
    }
    return nullptr;
  }
#endif
  return std::getenv(name);
}

inline std::uint64_t own_id() noexcept { return static_cast<std::uint64_t>(getpid()); }

/// The path of the executable, in `buffer`; empty if it is not known.
inline std::string_view executable([[maybe_unused]] char* buffer, [[maybe_unused]] std::size_t size) noexcept {
#ifdef _WIN32
  return _pgmptr != nullptr ? _pgmptr : "";
#else
  ssize_t length = readlink("/proc/self/exe", buffer, size);
  if (length <= 0) length = readlink("/proc/thread-self/exe", buffer, size);  // The main thread has ended.
  if (length > 0) return {buffer, static_cast<std::size_t>(length)};
#ifdef __linux__
  if (const unsigned long started_as = getauxval(AT_EXECFN)) return reinterpret_cast<const char*>(started_as);
#endif
  return {};
#endif
}

/// The working folder, in `buffer`; empty if it is not known.
inline std::string_view working_folder(char* buffer, unsigned short size) noexcept {
  return getcwd(buffer, size) != nullptr ? buffer : "";
}

inline bool is_absolute(std::string_view path) noexcept {
#ifdef _WIN32
  if (starts_with(path, "\\") || (path.size() > 2 && path[1] == ':' && contains("/\\", path.substr(2, 1)))) return true;
#endif
  return starts_with(path, "/");
}

inline bool exists(const char* path) noexcept { return access(path, F_OK) == 0; }

inline void write_line(int descriptor, const char* line, unsigned size) noexcept {
  [[maybe_unused]] const auto written = write(descriptor, line, size);
}

/// The number of a signal that a program can catch and return from, given as "USR1", "SIGUSR1", "RTMIN+2" or "10".
/// 0 for anything else.
inline unsigned signal_named([[maybe_unused]] std::string_view name) noexcept {
#ifdef _WIN32
  return 0;
#else
  const struct {
    const char* name;
    int number;
  } known[] = {{"HUP", SIGHUP},   {"INT", SIGINT},   {"QUIT", SIGQUIT},     {"USR1", SIGUSR1},   {"USR2", SIGUSR2},
               {"PIPE", SIGPIPE}, {"ALRM", SIGALRM}, {"TERM", SIGTERM},     {"CHLD", SIGCHLD},   {"CONT", SIGCONT},
               {"TSTP", SIGTSTP}, {"TTIN", SIGTTIN}, {"TTOU", SIGTTOU},     {"URG", SIGURG},     {"XCPU", SIGXCPU},
               {"XFSZ", SIGXFSZ}, {"PROF", SIGPROF}, {"VTALRM", SIGVTALRM}, {"WINCH", SIGWINCH}, {"IO", SIGIO},
               {"PWR", SIGPWR}};
  const auto first = static_cast<std::uint64_t>(SIGRTMIN);
  const auto last = static_cast<std::uint64_t>(SIGRTMAX);
  std::uint64_t number = 0;
  if (!read_decimal(name, number)) {
    consume(name, "SIG");
    std::uint64_t step = 0;
    if (name == "RTMIN" || (consume(name, "RTMIN+") && read_decimal(name, step) && step <= last)) {
      number = first + step;
    } else if (name == "RTMAX" || (consume(name, "RTMAX-") && read_decimal(name, step) && step <= last - first)) {
      number = last - step;
    } else {
      number = 0;
    }
  }
  for (const auto& each : known) {
    if (name == each.name || number == static_cast<unsigned>(each.number)) return static_cast<unsigned>(each.number);
  }
  return number >= first && number <= last ? static_cast<unsigned>(number) : 0;
#endif
}

}  // namespace tenure::detail::host
