// Watches the words of a block that may count references to it.
#pragma once

#include "holders.hpp"
#include "pairing.hpp"
#include "rerun.hpp"

namespace tenure::tool::explaining {

struct count_candidate {
  std::uint64_t offset;  ///< Of four bytes.
  bool has_telling_name;
};

/// The words of a lost block that have small numbers, the likeliest first.
std::vector<count_candidate> count_candidates(const scene& lost);

class count_watcher final : public listener {
 public:
  /// Takes as many candidates off the front of `open` as one run can watch.
  count_watcher(rerun& run, quarry block, std::vector<count_candidate>& open);

  /// Once the run has found the block to be lost: the history of its count, if it has one.
  [[nodiscard]] std::optional<count_history> result() const;

  /// The block's class, if a variable has told.
  [[nodiscard]] const std::string& type() const noexcept { return type_; }

  void begin(const trap& stop, address_range block) override;
  void hear(const trap& stop, testimony::news what, address_range block) override;
  void hear_debug(const trap& stop) override;

 private:
  struct word {
    count_candidate place;
    unsigned slot;
    std::int32_t value = 0;
    std::vector<count_change> changes;
    bool is_settled = true;         // The holders after its last change are known.
    std::size_t exact_changes = 0;  // Those from before there was a second thread.
    unsigned leaps = 0;             // Changes by more than one.
  };

  [[nodiscard]] std::int32_t read(const word& each) const;
  void arm();
  void count_holders(const heap_view& view);
  void study(word& changed, const trap& stop, const std::vector<live_frame>& frames, bool is_release);
  [[nodiscard]] bool has_merged_changes(const word& each) const;
  std::size_t note_stack(const std::vector<live_frame>& frames);
  [[nodiscard]] std::vector<count_change> true_changes(const word& each) const;
  [[nodiscard]] std::optional<count_history> history_of(const word& each) const;

  rerun& run_;
  quarry block_;
  std::vector<word> words_;
  std::map<std::vector<std::uintptr_t>, std::size_t> places_;
  std::vector<call_stack> stacks_;
  std::size_t made_by_ = 0, factories_ = 0;
  unsigned holders_ = 0, looks_owed_ = 0;
  watchpoint awaited_;
  std::string type_;
  int thread_ = 0;
  bool has_threads_ = false;  // More than one has touched a word.
  bool watches_reads_ = false, lacks_looks_ = false;
  clock::duration looking_time_{};
};

}  // namespace tenure::tool::explaining
