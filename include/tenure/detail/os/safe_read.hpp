// Reads memory that may be unmapped, protected or poisoned, without faulting and without alarming a sanitizer.
#pragma once

#include <tenure/detail/os/proc_files.hpp>
#include <tenure/detail/os/threads.hpp>

TENURE_DETAIL_OPEN(detail)

constexpr std::uintptr_t smallest_page = 4096;

/// Copies page by page, each once it is known to be readable.
__attribute__((no_sanitize("address", "thread"))) inline std::size_t probe_and_copy(void* to, std::uintptr_t from,
                                                                                    std::size_t bytes) noexcept {
  for (std::size_t done = 0; done < bytes; ++done) {
    const std::uintptr_t at = from + done;
    if ((done == 0 || at % smallest_page == 0) && !is_readable(at)) return done;
    static_cast<char*>(to)[done] = *reinterpret_cast<volatile char*>(at);
  }
  return bytes;
}

class memory_reader {
 public:
  /// Returns how many bytes it could copy from the start.
  std::size_t copy(void* to, std::uintptr_t from, std::size_t bytes) const noexcept {
#ifdef __linux__
    const std::uintptr_t local[] = {address_of(to), bytes}, remote[] = {from, bytes};
    const long count = system_call(SYS_process_vm_readv, thread_, +local, 1, +remote, 1, 0);
    if (count >= 0) return static_cast<std::size_t>(count);
    if (count == -EFAULT) return 0;
#endif
    return probe_and_copy(to, from, bytes);
  }

  /// 0 if it cannot be read.
  std::uintptr_t word_at(std::uintptr_t address) const noexcept {
    std::uintptr_t word = 0;
    return copy(&word, address, sizeof word) == sizeof word ? word : 0;
  }

  /// Calls `visit(address, words, count)` for the aligned words of `range`, skipping what cannot be read.
  template <class Visit>
  void for_each_run(address_range range, Visit&& visit) noexcept {
    constexpr std::uintptr_t word = sizeof(std::uintptr_t);
    if (buffer_.empty() && !buffer_.resize(run_bytes / word)) return;
    for (std::uintptr_t at = (range.begin + word - 1) & ~(word - 1); at < range.end && range.end - at >= word;) {
      const bool is_sparse = range.end - at > sparse_bytes;
      if (is_sparse && (at = skip_empty(at, range.end)) >= range.end) return;
      // There a run ends with a page, or reading it would make the next one's first page look touched.
      const std::size_t most = is_sparse ? run_bytes - at % run_bytes : run_bytes;
      const std::size_t wanted = range.end - at < most ? (range.end - at) & ~(word - 1) : most;
      const std::size_t got = copy(buffer_.begin(), at, wanted);
      if (got != 0) visit(at, buffer_.begin(), got / word);
      at = got != 0 ? at + got : (at | (smallest_page - 1)) + 1;
    }
  }

  memory_map& map() noexcept { return map_; }
  bool failed() const noexcept { return buffer_.failed(); }

 private:
  static constexpr std::size_t run_bytes = std::size_t{64} * 1024, sparse_bytes = 16 * run_bytes;

  /// The first address from `at` on that may hold anything. Large reservations are mostly protected or untouched.
  std::uintptr_t skip_empty(std::uintptr_t at, std::uintptr_t end) noexcept {
    if (map_.regions().empty()) return at;
    for (const memory_region* region = map_.from(at); region != map_.regions().end() && at < end; ++region) {
      if (at < region->range.begin) at = region->range.begin;
      if (!region->readable) continue;
      const std::uintptr_t stop = end < region->range.end ? end : region->range.end;
      at = first_touched(at, stop, !region->anonymous);
      if (at < stop) return at;
    }
    return end;
  }

  /// Reading an untouched page that is `shared`, or of a file, would make it take memory.
  static std::uintptr_t first_touched(std::uintptr_t at, [[maybe_unused]] std::uintptr_t end,
                                      [[maybe_unused]] bool shared) noexcept {
#if defined(__linux__) && defined(__LP64__)
    const proc_file pages("/proc/thread-self/pagemap");
    const std::uintptr_t page = getauxval(AT_PAGESZ);
    std::uint64_t entries[256] = {};
    for (std::size_t wanted = 8; at < end; wanted = sizeof entries) {
      const long count = system_call(SYS_pread64, pages.descriptor(), +entries, wanted, at / page * 8);
      if (count < 8) break;
      unsigned char resident[256] = {};
      const std::uintptr_t first = at / page * page, bytes = static_cast<std::uintptr_t>(count) / 8 * page;
      if (shared && system_call(SYS_mincore, first, bytes < end - first ? bytes : end - first, +resident) != 0) break;
      for (long i = 0; i < count / 8; ++i, at = (at / page + 1) * page) {
        if (entries[i] >> 62 != 0 || (resident[i] & 1) != 0) return at;  // Present or swapped.
      }
    }
#endif
    return at;
  }

#ifdef __linux__
  int thread_ = thread_id();
#endif
  page_vector<std::uintptr_t> buffer_;
  memory_map map_;
};

/// The block that glibc's malloc gave out at `address`, judged by the headers around it; empty if it looks like none.
inline address_range guess_heap_block([[maybe_unused]] const memory_reader& reader,
                                      [[maybe_unused]] std::uintptr_t address,
                                      [[maybe_unused]] std::size_t largest = std::size_t{1} << 30) noexcept {
#ifdef __GLIBC__
  constexpr std::uintptr_t word = sizeof(std::uintptr_t), previous_in_use = 1, mapped = 2;
  if (address % (2 * word) != 0) return {};
  const std::uintptr_t header = reader.word_at(address - word), size = header & ~std::uintptr_t{7};
  if (size < 4 * word || size % (2 * word) != 0 || size > largest) return {};
  if ((header & mapped) != 0) {
    const std::uintptr_t lead = reader.word_at(address - 2 * word);  // What was skipped to align it.
    if ((address - lead) % smallest_page != 2 * word || (lead + size) % smallest_page != 0) return {};
    return {address, address + size - 2 * word};
  }
  if ((reader.word_at(address + size - word) & previous_in_use) != 0) return {address, address + size - word};
#endif
  return {};
}

TENURE_DETAIL_CLOSE
