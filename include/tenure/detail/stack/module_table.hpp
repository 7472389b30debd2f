// Every module that a stack has passed through. An entry outlives its module, so names survive dlclose.
#pragma once

#include <tenure/detail/os/modules.hpp>
#include <tenure/detail/stack/text_table.hpp>

TENURE_DETAIL_OPEN(detail)

/// 0 is code that belongs to no module.
using module_id = std::uint16_t;

struct known_module {
  loaded_module loaded;  // With a copy of the name.
  const char* path;
  std::uint64_t path_hash;
  std::uintptr_t stamp_address;  // Tells two builds apart that were loaded in turn at one address.
  std::uint64_t stamp;
  bool permanent;
  bool ready;
};

/// Takes no lock. Two threads may enter one module twice, which is harmless.
class module_table {
 public:
  void set_permanent(const page_vector<address_range>& ranges) noexcept {
    for (const address_range& range : ranges) {
      if (permanent_count_ == std::size(permanent_)) return;
      unsigned at = permanent_count_++;
      for (; at != 0 && permanent_[at - 1].begin > range.begin; --at) permanent_[at] = permanent_[at - 1];
      permanent_[at] = range;
    }
  }

  bool is_permanent(std::uintptr_t address) const noexcept {
    const address_range* after = std::partition_point(permanent_, permanent_ + permanent_count_,
                                                      [&](const address_range& each) { return each.begin <= address; });
    return after != permanent_ && after[-1].contains(address);
  }

  bool has(unsigned id) const noexcept { return id < capacity && load_acquire(modules_[id].ready); }
  const known_module& operator[](module_id id) const noexcept { return modules_[id]; }

  /// The module that is at `pc` now. `hint` is tried first.
  module_id at(std::uintptr_t pc, module_id hint, arena& memory, text_table& texts) noexcept {
    loaded_module now;
    if (!find_module(pc, now)) return 0;
    if (matches(modules_[hint], now)) return hint;
    const unsigned count = load_relaxed(count_);
    for (unsigned id = 1; id <= count && id < capacity; ++id) {
      if (matches(modules_[id], now)) return static_cast<module_id>(id);
    }
    return count + 1 < capacity ? add(now, is_permanent(pc), memory, texts) : 0;
  }

 private:
  static constexpr unsigned capacity = 8192;

  static std::uint64_t stamp_at(std::uintptr_t address) noexcept {
    std::uint64_t stamp;
    std::memcpy(&stamp, pointer_to(address), sizeof stamp);
    return stamp;
  }

  // ThreadSanitizer cannot see the loader's lock, which orders its writing of the name before any call of the module.
  __attribute__((no_sanitize("thread"))) static bool same_name(const char* known, const volatile char* now) noexcept {
    for (; *known != '\0' && *known == *now; ++now) ++known;
    return *known == *now;
  }

  static bool matches(const known_module& known, const loaded_module& now) noexcept {
    if (!load_acquire(known.ready) || known.loaded.bias != now.bias || known.loaded.unwind_index != now.unwind_index) {
      return false;
    }
    return known.permanent || (known.loaded.range.begin == now.range.begin && known.loaded.range.end == now.range.end &&
                               stamp_at(known.stamp_address) == known.stamp && same_name(known.loaded.name, now.name));
  }

  __attribute__((noinline)) module_id add(loaded_module now, bool permanent, arena& memory,
                                          text_table& texts) noexcept {
    const errno_keeper keep_errno;
    char buffer[2048];
    module_path(now, buffer, sizeof buffer);
    const char* path = texts.intern(memory, buffer);
    now.name = texts.intern(memory, now.name);
    if (path == nullptr || now.name == nullptr) return 0;
    const unsigned id = add_atomically(count_, 1);
    if (id >= capacity) return 0;
    known_module& known = modules_[id];
    known.loaded = now;
    known.path = path;
    known.path_hash = hash_of(path);
    known.permanent = permanent;
    if (!permanent) known.stamp = stamp_at(known.stamp_address = build_stamp_address(now));
    store_release(known.ready, true);
    return static_cast<module_id>(id);
  }

  unsigned count_, permanent_count_;
  address_range permanent_[1024];  // In order.
  known_module modules_[capacity];
};

TENURE_DETAIL_CLOSE
