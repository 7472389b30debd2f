// Follows the pointer that was stored with one reference, to where it is dropped.
#pragma once

#include "holders.hpp"
#include "loss.hpp"
#include "pairing.hpp"
#include "rerun.hpp"

namespace tenure::tool::explaining {

class reference_follower final : public listener {
 public:
  /// `change` is the place in `history` of the one that took the reference.
  reference_follower(rerun& run, quarry block, const count_history& history, std::size_t change)
      : run_(run), block_(std::move(block)), history_(history), change_(change) {}

  /// It has no stack unless one word was the reference's beyond doubt, and that ended without a copy.
  [[nodiscard]] const loss& result() const noexcept { return end_; }

  void begin(const trap& stop, address_range block) override;
  void hear(const trap& stop, testimony::news what, address_range block) override;
  void hear_debug(const trap& stop) override;

 private:
  enum class stage : std::uint8_t { counting, seeking, watching, done };

  std::vector<std::uintptr_t> newcomers(const heap_view& view);
  void seek(const trap& stop);
  void end(const trap& stop, loss::kind how);
  void arm();

  rerun& run_;
  quarry block_;
  const count_history& history_;
  const std::size_t change_;
  stage stage_ = stage::counting;
  std::size_t changes_seen_ = 0;
  std::int32_t count_ = 0;
  unsigned looks_ = 0;
  std::set<std::uintptr_t> known_;  // The holders at the last change of the count.
  std::uintptr_t holder_ = 0;
  loss end_;
};

}  // namespace tenure::tool::explaining
