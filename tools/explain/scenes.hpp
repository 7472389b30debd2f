// What the witness saved during the first run, and what that tells without another.
#pragma once

#include <deque>
#include <tenure/detail/report/value.hpp>

#include "heap_view.hpp"

namespace tenure::tool::explaining {

/// A block as another run knows it.
struct block_name {
  std::uint64_t site;
  std::uint32_t ordinal;

  bool operator<(const block_name& other) const noexcept {
    return std::tie(site, ordinal) < std::tie(other.site, other.ordinal);
  }
};

inline block_name name_of(const heap_block& block) noexcept { return {block.site->hash, block.ordinal}; }

/// One block that a check failed on, with the memory around it.
class scene {
 public:
  using kind = testimony::record::kind;

  scene(module_shelf& shelf, kind which, std::uintptr_t at, std::string_view calls);
  scene(const scene&) = delete;
  scene& operator=(const scene&) = delete;

  const kind what;
  const std::uintptr_t address;
  address_space space;
  heap_view view{space, {}, {}, {}};
  std::vector<std::uintptr_t> members;  ///< Of the lost cycle, or else the block alone.
  std::vector<std::uintptr_t> links;    ///< The pointers that keep it alive, the root last.

  void add(const testimony::record& head, std::string_view content);

  /// Comes before any other use.
  void prepare();

  /// Whether its block was acquired by `stack`.
  [[nodiscard]] bool comes_from(const call_stack& stack) const;

 private:
  std::vector<std::uintptr_t> calls_;
  std::vector<std::pair<std::uintptr_t, std::string_view>> memory_;
  std::deque<testimony::site> sites_;
  std::optional<registers> registers_;
  std::string_view maps_;
};

struct failed_check {
  report result;
  std::vector<scene*> scenes;
};

class first_run {
 public:
  /// `bytes` is the witness's file. A record that was cut short is left out.
  explicit first_run(std::string bytes, std::string_view third_party);

  std::vector<failed_check> checks;
  std::optional<module_shelf> shelf;  ///< Missing only if no check failed.

 private:
  std::string bytes_;
  std::deque<scene> scenes_;
};

}  // namespace tenure::tool::explaining
