// Every return address that a stack has had, with its module and the way to its caller.
#pragma once

#include <tenure/detail/stack/module_table.hpp>
#include <tenure/detail/stack/unwind_table.hpp>

TENURE_DETAIL_OPEN(detail)

/// 0 is none.
using site_id = std::uint32_t;

struct call_site {
  std::uintptr_t pc;  // For a label, its text.
  unwind_step step;
  site_id next_in_bucket;
  std::uint32_t valid_until;  // The last loader's round in which `module` was known to be the one at `pc`.
  module_id module;
};

/// Takes no lock, so a signal handler may use it.
class call_sites {
 public:
  /// The `valid_until` of what cannot be unloaded, and the round while nobody watches the loader.
  static constexpr std::uint32_t forever = ~std::uint32_t{0};

  const module_table& modules() const noexcept { return modules_; }
  module_table& modules() noexcept { return modules_; }
  const char* intern(const char* text, std::size_t size) noexcept { return texts_.intern(memory_, text, size); }

  /// The loader allocates before it maps a library, so whoever sees all allocations can say when a round is over.
  /// Until the first call of this, each capture has to ask which library is at an address.
  void note_loaders_allocation() noexcept {
    for (std::uint32_t seen = round();
         seen != forever - 1 && !replace_if(round_, seen, seen == forever ? 1 : seen + 1);)
      seen = round();
  }
  TENURE_DETAIL_INLINED std::uint32_t round() const noexcept { return load_relaxed(round_); }

  TENURE_DETAIL_INLINED const call_site& site(site_id id) const noexcept { return sites_[id]; }

  /// Stands for the call named `text`, which is empty for a wrapper. 0 if there is no room.
  site_id label(const char* text) noexcept {
    const std::uintptr_t kept = address_of(texts_.intern(memory_, text));
    return kept != 0 ? find_or_add({kept, {}, 0, forever, 0}) : 0;
  }

  /// 0 unless it is known to be right in `round`.
  TENURE_DETAIL_INLINED site_id known_site(std::uintptr_t pc, std::uint32_t round) const noexcept {
    site_id id = load_acquire(buckets_[bucket_of(pc)]);
    while (TENURE_DETAIL_UNLIKELY(sites_[id].pc != pc || load_relaxed(sites_[id].valid_until) < round) && id != 0)
      id = sites_[id].next_in_bucket;
    return id;
  }

  /// The site at `pc` in the module that is there now. It may need some kilobytes of stack. 0 if there is no room.
  __attribute__((noinline)) site_id learn_site(std::uintptr_t pc) noexcept {
    const std::uint32_t now = round();
    const module_id module = modules_.at(pc - 1, sites_[known_site(pc, 0)].module, memory_, texts_);
    const std::uint32_t until = modules_[module].permanent ? forever : now != forever ? now : 0;
    const site_id id = in_module(load_acquire(buckets_[bucket_of(pc)]), pc, module);
    if (id == 0) return find_or_add({pc, decode(modules_[module].loaded, pc), 0, until, module});
    raise_to(sites_[id].valid_until, until);
    return id;
  }

 protected:
  /// Reserves `bytes`, or as much of them as the system allows, or else uses `spare`. Returns how many there are.
  template <class T, std::size_t Spare>
  static std::uint32_t reserve(T*& place, std::size_t bytes, T (&spare)[Spare]) noexcept {
    for (; bytes > sizeof spare; bytes /= 4) {
      if ((place = static_cast<T*>(map_pages(bytes))) != nullptr) return static_cast<std::uint32_t>(bytes / sizeof(T));
    }
    place = spare;
    return Spare;
  }

  void start(std::size_t bytes) noexcept {
    capacity_ = reserve(sites_, bytes, spare_sites_);
    round_ = forever;
  }

  bool is_full() const noexcept { return load_relaxed(count_) + 1 >= capacity_; }

 private:
  static constexpr unsigned bucket_bits = 15;

  TENURE_DETAIL_INLINED static std::size_t bucket_of(std::uintptr_t pc) noexcept {
    return (pc ^ pc >> bucket_bits) % (1U << bucket_bits);
  }

  site_id in_module(site_id id, std::uintptr_t pc, module_id module) const noexcept {
    while (id != 0 && (sites_[id].pc != pc || sites_[id].module != module)) id = sites_[id].next_in_bucket;
    return id;
  }

  site_id find_or_add(call_site wanted) noexcept {
    site_id& head = buckets_[bucket_of(wanted.pc)];
    for (site_id id = 0;;) {
      wanted.next_in_bucket = load_acquire(head);
      if (const site_id known = in_module(wanted.next_in_bucket, wanted.pc, wanted.module)) return known;
      if (id == 0 && (is_full() || (id = add_atomically(count_, 1)) >= capacity_)) return 0;
      sites_[id] = wanted;
      if (replace_if(head, wanted.next_in_bucket, id)) return id;
    }
  }

  static unwind_step decode(const loaded_module& module, std::uintptr_t pc) noexcept {
    if (!has_fast_unwinder || module.unwind_index == 0) return {};
    // For a program with gaps between its segments, the loader gives only the range of the code.
    const address_range bounds =
        module.range.contains(module.unwind_index) ? module.range : address_range{1, ~std::uintptr_t{0}};
    const unwind_step step = decode_step(bounds, module.unwind_index, pc - 1);  // The call may end its function.
    if (step.rule != step_rule::undescribed) return step;
    return {may_return_from_signal(pc) ? step_rule::unsure : step_rule::outermost};
  }

  /// Other unwinders know that code by its look, since not every system describes it.
  static bool may_return_from_signal(std::uintptr_t pc) noexcept {
#ifdef __aarch64__
    constexpr std::uintptr_t first_bytes = 0xd2801168;  // mov x8, #139
#else
    constexpr std::uintptr_t first_bytes = 0x0fc0c748;  // mov $15, %rax
#endif
    std::uint32_t code = 0;
    if (is_readable(pc) && is_readable(pc + 3)) std::memcpy(&code, pointer_to(pc), sizeof code);
    return code == first_bytes;
  }

  call_site* sites_;
  std::uint32_t capacity_, round_;
  alignas(64) site_id count_;
  arena memory_;
  text_table texts_;
  module_table modules_;
  site_id buckets_[1U << bucket_bits];
  call_site spare_sites_[512];
};

TENURE_DETAIL_CLOSE
