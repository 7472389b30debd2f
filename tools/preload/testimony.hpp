// What the witness in a process and the explaining command tell each other. Both come from one build.
#pragma once

#include <array>
#include <cstdint>

namespace tenure::tool::testimony {

/// "PID:PATH" has that process append records to a file. "PID:SITE:ORDINAL" has it follow a block for its tracer.
constexpr const char* variable = "TENURE_RUN_WITNESS";

/// All the blocks of one call stack.
struct site {
  std::uint64_t hash;  ///< The same in every run, wherever the modules are loaded.
  std::uint64_t count;
  std::array<std::uintptr_t, 8> calls;  ///< The innermost return addresses.
};

/// A block is known in another run by its site, and by how many that site had made before.
struct block {
  static constexpr std::uint64_t freed = ~std::uint64_t{0};
  std::uintptr_t address;
  std::uint64_t size;
  std::uint64_t serial;  ///< Rises with each block of the process.
  std::uint32_t site, ordinal;
};

struct range {
  std::uintptr_t begin, end;

  [[nodiscard]] bool contains(std::uintptr_t address) const noexcept { return address - begin < end - begin; }
};

/// The file is a series of these, each followed by `size` bytes. A scene is the records from one of the first three
/// kinds, whose bytes are the acquiring stack, to `maps`.
struct record {
  enum class kind : std::uint64_t {
    lost,    ///< Nothing points at the block at `address`.
    alive,   ///< The scene's `link`s keep it.
    orphan,  ///< The owner at `address` is in a block that is being freed.
    block,   ///< A `block` and its `site`. For `member`, it is in a cycle with the lost one.
    member,
    memory,     ///< What was at `address`.
    link,       ///< A pointer at `address`; the root comes last.
    registers,  ///< Of the calling thread, by DWARF's numbers.
    hooks,      ///< Their range.
    maps,       ///< The text of /proc/self/maps.
    report,     ///< JSON.
  };
  kind what;
  std::uintptr_t address;
  std::uint64_t size;
};

/// The witness stops for its tracer with this in rax, and the mailbox, news, address and size as a call's arguments.
constexpr std::uint64_t trap_mark = 0x74656e7572652121;

enum class news : std::uint64_t {
  born,       ///< The block to follow.
  freed,      ///< That block, so this run differs from the first. The site's next one takes its place.
  releasing,  ///< Some other block.
  acquired,
  lost,  ///< A check has found nothing that points at the followed block.
};

struct mailbox {
  const block* blocks;  ///< A hash table, in which an unused entry has the address 0.
  std::uint64_t capacity;
  const site* sites;
  std::uint64_t site_count;
  range hooks;
  std::array<range, 64> mappings;  ///< The program's own, as of the last trap.

  // The tracer writes these.
  std::uintptr_t holder;   ///< It hears when the block with this word is released,
  std::uint64_t patience;  ///< and of one in so many other calls of the allocator; 0 is none.
};

}  // namespace tenure::tool::testimony
