// The kinds of resource that the process has seen, by a small number.
#pragma once

#include <tenure/detail/base/atomic.hpp>
#include <tenure/detail/registry/events.hpp>
#include <tenure/detail/registry/resource_class.hpp>

TENURE_DETAIL_OPEN(detail)

/// Fits in 14 bits. 0 is none.
using type_id = std::uint16_t;

/// The types that interception records. Those of system objects follow, and then wrappers'.
enum raw_type : type_id { block_type = 1, mapping_type, descriptor_type, file_type, dir_type, thread_type, key_type };
constexpr type_id last_raw_type = key_type + 16;

TENURE_DETAIL_INLINED bool is_wrapped(type_id type) noexcept { return type > last_raw_type; }

struct system_object;
struct object_probe;

/// A sort of thing that the kernel or the C library keeps for the process. See process/system_objects.hpp.
struct object_kind {
  enum class held : std::uint8_t {
    as_number,
    as_number_in_descriptor,  // Its key has the descriptor in the upper half, and it goes with that.
    as_process_id,
    as_pointer,
    as_shared_pointer,  // Each call returns the same one, and needs a release of its own.
  };
  const char* name;
  held how;
  std::uint32_t most;  // check_growth ends at so many more, well before the system runs out. 0 if it never does.
  /// Null if only a hook can tell. It may bring the object up to date.
  bool (*exists)(system_object& asked, object_probe& probe);

  bool is_small_number() const noexcept { return how < held::as_process_id; }
};

struct alignas(64) known_type {
  const char* name;  // Interned, so equal names are equal pointers.
  resource_class resource;
  resource_form form;
  bool repeats;
  type_id next;
  usage_figures usage;
  const object_kind* object;
};

/// Takes no lock.
class type_table {
 public:
  static constexpr unsigned capacity = 1U << 14;

  /// `intern` copies a name, which must outlive the module that runs this.
  template <class Intern>
  void start(Intern intern) noexcept {
    const auto add_raw = [&](const char* name, resource_class resource) {
      types_[++count_] = {intern(name), resource, resource_form::pointer, false, 0, {}, nullptr};
    };
    add_raw("block", resource_class::heap);
    add_raw("mapping", resource_class::mapping);
    add_raw("descriptor", resource_class::descriptor);
    add_raw("FILE", resource_class::stream);
    add_raw("DIR", resource_class::stream);
    add_raw("thread", resource_class::thread);
    add_raw("key", resource_class::key);
    // Readers of format version 1 refuse a class that they do not know.
    while (count_ < last_raw_type) add_raw("", resource_class::key);
  }

  /// Its module must never be unloaded.
  type_id of(const object_kind& kind) noexcept {
    type_id id = key_type + 1;
    while (id < last_raw_type && !replace_if(types_[id].object, nullptr, &kind) && types_[id].object != &kind) ++id;
    store_relaxed(types_[id].name, kind.name);
    return id;
  }

  TENURE_DETAIL_INLINED known_type& operator[](type_id id) noexcept { return types_[id]; }

  /// 0 if the table is full.
  type_id wrapped(const char* name, resource_form form, bool repeats) noexcept {
    for (unsigned fresh = 0;;) {
      const type_id first = load_acquire(newest_);
      for (type_id id = first; id != 0; id = types_[id].next) {
        if (types_[id].name == name && types_[id].form == form && types_[id].repeats == repeats) return id;
      }
      if (fresh == 0 && (load_relaxed(count_) >= capacity || (fresh = add_atomically(count_, 1)) >= capacity)) return 0;
      types_[fresh] = {name, resource_class::wrapped, form, repeats, first, {}, nullptr};
      if (replace_if(newest_, first, static_cast<type_id>(fresh))) return static_cast<type_id>(fresh);
    }
  }

  bool has_wrapped() const noexcept { return load_acquire(newest_) != 0; }

  bool has_memory() const noexcept {
    type_id id = load_acquire(newest_);
    while (id != 0 && types_[id].form != resource_form::memory) id = types_[id].next;
    return id != 0;
  }

  /// The sum over the types with this name.
  usage_figures usage(const char* name) const noexcept {
    usage_figures sum{};
    for (type_id id = load_acquire(newest_); id != 0; id = types_[id].next) {
      if (types_[id].name != name) continue;
      const usage_figures& own = types_[id].usage;
      sum = {sum.live_count + load_relaxed(own.live_count),   sum.live_bytes + load_relaxed(own.live_bytes),
             sum.peak_count + load_relaxed(own.peak_count),   sum.peak_bytes + load_relaxed(own.peak_bytes),
             sum.total_count + load_relaxed(own.total_count), sum.total_bytes + load_relaxed(own.total_bytes)};
    }
    return sum;
  }

 private:
  unsigned count_;
  type_id newest_;
  known_type types_[capacity];
};

TENURE_DETAIL_CLOSE
