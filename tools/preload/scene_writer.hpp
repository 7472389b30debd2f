// Appends records to the file from which `tenure run --explain` learns what the first run left.
#pragma once

#include <sys/resource.h>

#include "block_book.hpp"

namespace tenure::tool {

/// Gathers records and writes them at once, by system calls alone: it may run inside free.
class scene_writer {
 public:
  using kind = testimony::record::kind;

  void add(kind what, std::uintptr_t address, const void* content = nullptr, std::size_t size = 0) noexcept {
    if (char* room = reserve(what, address, size); room != nullptr && size != 0) std::memcpy(room, content, size);
  }

  void begin(kind what, std::uintptr_t address, const detail::stack_view& calls) noexcept {
    char* const room = reserve(what, address, calls.size() * sizeof calls[0].pc);
    for (std::size_t at = 0; room != nullptr && at < calls.size(); ++at)
      std::memcpy(room + at * sizeof calls[at].pc, &calls[at].pc, sizeof calls[at].pc);
  }

  /// What cannot be read is left as zeros.
  void add_memory(std::uintptr_t address, std::size_t size) noexcept {
    if (char* room = reserve(kind::memory, address, size)) detail::memory_reader().copy(room, address, size);
  }

  void add_block(kind what, const block_book& book, const testimony::block& block) noexcept {
    constexpr std::uint64_t most_bytes = 8192;
    const std::pair<testimony::block, testimony::site> both{block, book.site(block)};
    add(what, block.address, &both, sizeof both);
    add_memory(block.address, std::min(block.size, most_bytes));
  }

  /// The registers and the stack of the caller.
  __attribute__((noinline)) void add_thread([[maybe_unused]] detail::address_range stack) noexcept {
#ifdef __x86_64__
    constexpr std::uintptr_t most_bytes = 1U << 18U;
    std::uintptr_t values[17] = {};
    __asm__ volatile(
        "mov %%rbx, 24(%0)\n mov %%rbp, 48(%0)\n mov %%rsp, 56(%0)\n mov %%r12, 96(%0)\n mov %%r13, 104(%0)\n"
        "mov %%r14, 112(%0)\n mov %%r15, 120(%0)\n lea 0(%%rip), %%rax\n mov %%rax, 128(%0)"
        :
        : "D"(+values)
        : "rax", "memory");
    const std::uintptr_t top = values[7];
    if (!stack.contains(top)) return;
    add_memory(top, std::min(stack.end - top, most_bytes));
    add(kind::registers, 0, values, sizeof values);
#endif
  }

  /// Ends the scenes so far.
  void add_maps() noexcept {
    constexpr std::size_t step = 16384;
    detail::page_vector<char> text;
    const detail::proc_file maps("/proc/thread-self/maps");
    for (long count = 1; count > 0;) {
      const std::size_t had = text.size();
      count = text.resize(had + step) ? detail::system_call(SYS_read, maps.descriptor(), &text[had], step) : 0;
      text.resize(had + static_cast<std::size_t>(std::max(count, 0L)));
    }
    add(kind::maps, 0, text.begin(), text.size());
  }

  [[nodiscard]] std::size_t size() const noexcept { return bytes_.size(); }

  /// False unless all is written. A part would hide the records after it, so it is taken back.
  bool append_to(const char* path) const noexcept {
    using detail::system_call;
    const long file = bytes_.failed() ? -1 : system_call(SYS_openat, AT_FDCWD, path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (file < 0) return false;
    const long before = system_call(SYS_lseek, file, 0, SEEK_END);
    rlimit limit{};
    const bool fits = system_call(SYS_prlimit64, 0, RLIMIT_FSIZE, 0, &limit) != 0 ||
                      static_cast<std::uint64_t>(before) + size() <= limit.rlim_cur;
    const bool is_whole = fits && system_call(SYS_write, file, bytes_.begin(), size()) == static_cast<long>(size());
    if (fits && !is_whole) system_call(SYS_ftruncate, file, before);
    system_call(SYS_close, file);
    return is_whole;
  }

 private:
  char* reserve(kind what, std::uintptr_t address, std::size_t size) noexcept {
    const testimony::record head{what, address, size};
    const std::size_t had = bytes_.size();
    if (!bytes_.resize(had + sizeof head + size)) return nullptr;
    std::memcpy(&bytes_[had], &head, sizeof head);
    return &bytes_[had] + sizeof head;
  }

  detail::page_vector<char> bytes_;
};

}  // namespace tenure::tool
