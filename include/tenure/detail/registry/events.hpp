// What a wrapper tells the registry. These calls keep errno, never throw, and hold no lock once they return.
#pragma once

#include <cstdint>
#include <tenure/detail/base/config.hpp>

TENURE_DETAIL_OPEN(detail)

enum class resource_form : std::uint8_t {
  in_place,    // `value` is the object's address. A second one there is a second record; release takes the newest.
  pointer,     // Moves between holders. Acquiring a value that is live is misuse, unless the type `repeats`.
  integer,     // The same, for a value that is no address: a number, or the hash of a small struct.
  descriptor,  // An integer that is a file descriptor.
  guard,       // As in_place, with a source location.
  memory,      // A block of `bytes` at `value`. Counted in usage_of; a release with another size is misuse.
  instance,    // As in_place, and counted in usage_of.
};

/// Describes a kind of resource. Keep one in static storage for each kind, marked TENURE_DETAIL_PER_MODULE.
/// Two types with the same name and form are the same type, in any source file or module.
struct resource_type {
  const char* name;  // Need not end in a null.
  std::size_t name_size;
  resource_form form;
  bool repeats = false;  // Several holders may have one value, as with references. Each is known by its holder.
  std::uint32_t id = 0;  // The registry's cache.
};

/// One resource. `type`, `value` and `parent` identify it, with `holder` if the type repeats.
struct resource {
  resource_type* type;
  std::uint64_t value;
  const void* holder;     // Where the wrapper is; null while C code has the value. For memory, the allocator's address.
  std::size_t bytes = 0;  // The size of what is at `value`, or 0 if it is not known.
  std::uint64_t parent = 0;              // The value of the resource that must outlive this one, if `has_parent`.
  resource_type* parent_type = nullptr;  // Null matches a parent of any type.
  bool has_parent = false;
  const char* file = nullptr;  // Guards only.
  unsigned line = 0;
};

/// What a release removed, so that it can be restored.
struct release_ticket {
  std::uint64_t epoch;
  std::uint32_t stack, thread, flags;
};

struct usage_figures {
  std::uint64_t live_count, live_bytes, peak_count, peak_bytes, total_count, total_bytes;
};

enum class verb : std::uint8_t {
  acquire,  // After acquiring. Captures the stack.
  release,  // Before closing. Reports a resource that is not live, a wrong size, and children that are still live.
  disown,   // The same for a resource that leaves tenure's care still open: its children are no misuse.
  restore,  // The closer said that it is still open. It keeps the stack and age that are on the ticket.
  move,     // From `holder` to the destination. Either is null for C code. For a guard, `value` moves too.
  misuse,   // Reports the text, with this stack and the one that acquired the resource.
};

/// The two usual events have an entry each, and the rest share one.
void on_acquire(const resource& acquired) noexcept;
release_ticket on_release(const resource& released) noexcept;
release_ticket on_event(verb what, const resource& subject, const void* destination = nullptr,
                        const release_ticket& ticket = {}, const char* text = nullptr) noexcept;

/// Call before an acquisition that can fail. True if fail_each wants this one to fail.
bool should_fail(resource_type& type) noexcept;

/// The figures of every memory and instance type with this name.
usage_figures usage_of(const char* name, std::size_t name_size) noexcept;

/// Marks the object, the wrappers in it and all that they hold as kept on purpose.
void keep_object(std::uintptr_t address, std::size_t bytes) noexcept;

/// Marks the raw descriptor, if it is open.
void keep_descriptor(int descriptor) noexcept;

/// While the sum of `step` on this thread is positive, all that it acquires is kept on purpose.
void adjust_keep_depth(int step) noexcept;

/// Says once that the whole process was to be tracked, and is not.
void stand_down(const char* reason) noexcept;

TENURE_DETAIL_CLOSE
