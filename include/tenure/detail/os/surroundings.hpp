// What the settings need from the system. None of it allocates or uses stdio unless it says so, so the first
// malloc may call it.
#pragma once

#include <csignal>
#include <cstdlib>
#include <tenure/detail/os/proc_files.hpp>

#include <unistd.h>

#if defined(__linux__) || defined(__FreeBSD__)
#include <sys/auxv.h>
#elif defined(__APPLE__)
#include <mach-o/dyld.h>
#endif

TENURE_DETAIL_OPEN(detail)

namespace host {

#ifdef __linux__
/// The path of the file that the program's headers are mapped from, in `buffer`; empty without /proc.
inline std::string_view mapped_program(char* buffer, std::size_t size) noexcept {
  memory_map map;
  const memory_region* region = map.find(getauxval(AT_PHDR));
  const char* path = region != nullptr ? std::strchr(region->line, '/') : nullptr;
  return {buffer, std::string_view(path != nullptr ? path : "").copy(buffer, size)};
}
#endif

/// The path of the executable, in `buffer`; empty if it is not known.
inline std::string_view executable(char* buffer, std::size_t size) noexcept {
  const char* path = nullptr;
#ifdef _WIN32
  path = _pgmptr;
#elif defined(__APPLE__)
  auto room = static_cast<std::uint32_t>(size);
  return _NSGetExecutablePath(buffer, &room) == 0 ? buffer : "";
#elif defined(__FreeBSD__)
  return elf_aux_info(AT_EXECPATH, buffer, static_cast<int>(size)) == 0 ? buffer : "";
#else
  // With no interpreter the program is static, or was started as `ld.so ./app`, where the kernel names ld.so.
  if (getauxval(AT_BASE) == 0) {
    if (const std::string_view mapped = mapped_program(buffer, size); !mapped.empty()) return mapped;
  }
  // qemu-user emulates only the first, and only the second works once the main thread has ended.
  long length = located_path("/proc/self/exe").link_target(buffer, size);
  if (length <= 0) length = located_path("/proc/thread-self/exe").link_target(buffer, size);
  if (length > 0) return {buffer, static_cast<std::size_t>(length)};
  path = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
#endif
  return {buffer, std::string_view(path != nullptr ? path : "").copy(buffer, size)};
}

/// The same, but it allocates. It asks the system once, since that would be most of the cost of a clean check.
TENURE_DETAIL_PER_MODULE inline std::string program_path() {
  static char known[4096];
  static bool claimed, filled;
  if (load_acquire(filled)) return known;
  std::string path(sizeof known - 1, '\0');
  path = join({executable(path.data(), path.size())});
  if (exchange_atomically(claimed, true)) return path;
  path.copy(known, sizeof known - 1);
  store_release(filled, true);
  return path;
}

/// The working folder, in `buffer`; empty if it is not known.
inline std::string_view working_folder(char* buffer, std::size_t size) noexcept {
  return getcwd(buffer, static_cast<unsigned short>(size)) != nullptr ? buffer : "";
}

inline bool is_absolute(std::string_view path) noexcept {
#ifdef _WIN32
  if (starts_with(path, "\\") || (path.size() > 2 && path[1] == ':' && contains("/\\", path.substr(2, 1)))) return true;
#endif
  return starts_with(path, "/");
}

inline bool exists(const char* path) noexcept { return located_path(path).allows(F_OK); }

/// One line, in one call if it is short enough.
inline void write_line(int descriptor, std::initializer_list<std::string_view> parts) noexcept {
  bounded_text<1024> line;
  line.add({"tenure: "});
  line.add(parts);
  line.data[line.size] = '\n';
  [[maybe_unused]] const auto written = write(descriptor, line.data, line.size + 1);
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
  } known[] = {
      {"HUP", SIGHUP},   {"INT", SIGINT},   {"QUIT", SIGQUIT},     {"USR1", SIGUSR1},   {"USR2", SIGUSR2},
      {"PIPE", SIGPIPE}, {"ALRM", SIGALRM}, {"TERM", SIGTERM},     {"CHLD", SIGCHLD},   {"CONT", SIGCONT},
      {"TSTP", SIGTSTP}, {"TTIN", SIGTTIN}, {"TTOU", SIGTTOU},     {"URG", SIGURG},     {"XCPU", SIGXCPU},
      {"XFSZ", SIGXFSZ}, {"PROF", SIGPROF}, {"VTALRM", SIGVTALRM}, {"WINCH", SIGWINCH}, {"IO", SIGIO},
#ifdef SIGPWR
      {"PWR", SIGPWR},
#endif
  };
#ifdef SIGRTMIN
  const auto first = static_cast<std::uint64_t>(SIGRTMIN), last = static_cast<std::uint64_t>(SIGRTMAX);
#else
  const std::uint64_t first = 0, last = 0;
#endif
  std::uint64_t number = 0;
  if (!read_number(name, number)) {
    consume(name, "SIG");
    std::uint64_t step = 0;
    if (name == "RTMIN" || (consume(name, "RTMIN+") && read_number(name, step) && step <= last)) {
      number = first + step;
    } else if (name == "RTMAX" || (consume(name, "RTMAX-") && read_number(name, step) && step <= last - first)) {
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

}  // namespace host
TENURE_DETAIL_CLOSE
