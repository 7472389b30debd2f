// What /proc says about this process, read without the heap or stdio. Elsewhere than Linux it says nothing.
// The paths use thread-self because /proc/self goes blank once the main thread has ended.
#pragma once

#include <algorithm>
#include <tenure/detail/base/strings.hpp>
#include <tenure/detail/os/pages.hpp>
#include <tenure/detail/os/spare_descriptors.hpp>
#include <tenure/detail/os/threads.hpp>

TENURE_DETAIL_OPEN(detail)

/// Reads a number in base 10 or 16 and moves past it.
inline std::uint64_t take_number(const char*& text, unsigned base) noexcept {
  if (base == 16 && text[0] == '0' && text[1] == 'x') text += 2;
  for (std::uint64_t value = 0;; ++text) {
    const bool digit = *text >= '0' && *text <= '9';
    if (!digit && (base != 16 || *text < 'a' || *text > 'f')) return value;
    value = value * base + static_cast<unsigned>(digit ? *text - '0' : *text - 'a' + 10);
  }
}

/// A short path with a number in it.
struct numbered_path : bounded_text<64> {
  numbered_path(const char* before, int number, const char* after) noexcept {
    add({before});
    add(static_cast<unsigned>(number));
    add({after});
  }
};

#ifdef __linux__
class proc_file {
 public:
  explicit proc_file(const char* path) noexcept {
    const located_path place(path);
    descriptor_ = system_call(SYS_openat, place.folder, place.path, O_RDONLY | O_CLOEXEC);
  }
  proc_file(const proc_file&) = delete;
  proc_file& operator=(const proc_file&) = delete;
  ~proc_file() {
    if (descriptor_ >= 0) system_call(SYS_close, descriptor_);
  }
  long descriptor() const noexcept { return descriptor_; }

 private:
  long descriptor_;
};

/// Returns `read(descriptor)`, even if the program has no descriptor left.
template <class Read>
bool with_proc_file(const char* path, Read read) noexcept {
  const proc_file file(path);
  if (file.descriptor() != -EMFILE) return read(file.descriptor());
  return with_spare_descriptors([&] { return read(proc_file(path).descriptor()); });
}

/// Replaces `text` with the whole file and a null.
inline bool read_proc_file(const char* path, page_vector<char>& text) noexcept {
  constexpr std::size_t step = 8192;
  return with_proc_file(path, [&](long file) {
    for (std::size_t used = 0; text.resize(used + step + 1);) {
      const long count = system_call(SYS_read, file, text.begin() + used, step);
      if (count == -EINTR) continue;
      if (count < 0) return false;
      text[used += static_cast<std::size_t>(count)] = '\0';
      if (count == 0) return true;
    }
    return false;
  });
}

/// Lists the entries of an open folder that are numbers, apart from `left_out`.
inline bool list_proc_numbers(long folder, page_vector<int>& numbers, long left_out) noexcept {
  constexpr std::size_t length_offset = 16, name_offset = 19;  // In struct linux_dirent64.
  alignas(8) char entries[2048];
  for (;;) {
    const long count = system_call(SYS_getdents64, folder, +entries, sizeof entries);
    if (count <= 0) return count == 0 && !numbers.failed();
    for (long at = 0; at < count;) {
      const char* name = entries + at + name_offset;
      const bool numeric = name[0] != '.';  // NOLINT(clang-analyzer-core.*): the kernel filled it.
      const auto number = static_cast<int>(take_number(name, 10));
      if (numeric && number != left_out) numbers.push_back(number);
      std::uint16_t length;
      std::memcpy(&length, entries + at + length_offset, sizeof length);
      at += length;
    }
  }
}

inline bool list_threads(page_vector<int>& ids) noexcept {
  const long caller = system_call(SYS_gettid);
  return with_proc_file("/proc/self/task", [&](long folder) {
    const long reader = system_call(SYS_gettid);
    return list_proc_numbers(folder, ids, reader != caller ? reader : 0);
  });
}

/// The letter that `ps` shows; Z also if there is no such process, and S if there is no telling.
inline char state_of_process(int process) noexcept {
  page_vector<char> text;
  const bool is_read = read_proc_file(numbered_path("/proc/", process, "/stat").data, text);
  if (const char* name_end = is_read ? std::strrchr(text.begin(), ')') : nullptr) return name_end[2];
  return system_call(SYS_kill, process, 0) == -ESRCH ? 'Z' : 'S';
}

inline bool is_busy_state(char state) noexcept { return state == 'R' || state == 'D'; }

#else

inline bool read_proc_file(const char*, page_vector<char>&) noexcept { return false; }
inline bool list_threads(page_vector<int>&) noexcept { return false; }

#endif

struct memory_region {
  address_range range;
  bool readable, writable, executable, anonymous;
  const char* line;  // The rest of its line in the maps file.
};

/// The address space, in order. Read on first use.
class memory_map {
 public:
  /// Empty if /proc cannot be read.
  const page_vector<memory_region>& regions() noexcept {
    if (!loaded_ && read_proc_file("/proc/thread-self/maps", text_)) parse();
    loaded_ = true;
    return regions_;
  }

  /// The first region that ends after `address`, or the end.
  const memory_region* from(std::uintptr_t address) noexcept {
    const page_vector<memory_region>& all = regions();
    return std::partition_point(all.begin(), all.end(),
                                [&](const memory_region& each) { return each.range.end <= address; });
  }

  const memory_region* find(std::uintptr_t address) noexcept {
    const memory_region* region = from(address);
    return region != regions_.end() && region->range.contains(address) ? region : nullptr;
  }

 private:
  void parse() noexcept {
    for (char *line = text_.begin(), *end; (end = std::strchr(line, '\n')) != nullptr; line = end + 1) {
      *end = '\0';
      const char* at = line;
      const auto begin = static_cast<std::uintptr_t>(take_number(at, 16));
      const auto stop = static_cast<std::uintptr_t>(take_number(++at, 16));
      const bool anonymous = at[4] == 'p' && std::strchr(at, '/') == nullptr;
      regions_.push_back({{begin, stop}, at[1] == 'r', at[2] == 'w', at[3] == 'x', anonymous, at});
    }
    if (regions_.failed()) regions_.clear();
  }

  page_vector<char> text_;
  page_vector<memory_region> regions_;
  bool loaded_ = false;
};

/// Both in bytes, and 0 where the system does not say.
struct memory_use {
  std::uint64_t mapped = 0, resident = 0;
};

inline memory_use memory_in_use() noexcept {
  page_vector<char> text;
  if (!read_proc_file("/proc/self/statm", text)) return {};
  const auto page = page_size();
  const char* rest = text.begin();
  const std::uint64_t mapped = take_number(rest, 10);
  if (*rest == ' ') ++rest;
  return {mapped * page, take_number(rest, 10) * page};
}

/// Whether the kernel lists it as a thread though it never runs the program's code: a worker for io_uring or vhost, or
/// the stand-in of spare_descriptors.hpp.
inline bool is_bystander(int thread) noexcept {
  constexpr std::uint64_t io_worker = 0x10, user_worker = 0x4000;
  page_vector<char> text;
  if (!read_proc_file(numbered_path("/proc/self/task/", thread, "/stat").data, text)) return false;
  const char* field = std::strrchr(text.begin(), ')');
  if (field != nullptr && ends_with({text.begin(), static_cast<std::size_t>(field - text.begin())}, stand_in_thread))
    return true;
  for (int skipped = 0; field != nullptr && skipped < 7; ++skipped) field = std::strchr(field + 1, ' ');
  return field != nullptr && (take_number(++field, 10) & (io_worker | user_worker)) != 0;
}

/// Replaces `line` with "running", or with the number and arguments of the call in which a thread is blocked, its stack
/// pointer and its program counter. Does not disturb the thread.
inline bool read_blocked_call(int thread, page_vector<char>& line) noexcept {
  return read_proc_file(numbered_path("/proc/self/task/", thread, "/syscall").data, line);
}

/// The stack pointer of a thread that is blocked in the kernel, or 0.
inline std::uintptr_t blocked_stack_pointer(int thread, page_vector<char>& scratch) noexcept {
  if (!read_blocked_call(thread, scratch)) return 0;
  char* last = std::strrchr(scratch.begin(), ' ');
  if (last == nullptr) return 0;
  *last = '\0';
  const char* field = std::strrchr(scratch.begin(), ' ');
  return field != nullptr ? static_cast<std::uintptr_t>(take_number(++field, 16)) : 0;
}

TENURE_DETAIL_CLOSE
