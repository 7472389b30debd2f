// The waiting command's side of the ledger: where it is kept, and what it says in the end.
#pragma once

#include <string>

#include "../preload/ledger.hpp"

namespace tenure::tool {

struct run_outcome {
  bool program_failed = false, program_unchecked = false;
  int first_failed_child = 0;
  std::string failures;  ///< One line that names the children that failed; empty if none did.
  std::string gaps;      ///< One line that names all that had no complete check; empty if there is none.
};

/// A temporary folder with the ledger in it.
class run_folder {
 public:
  /// If it is `for_any_user`, whoever is told its path can write there.
  explicit run_folder(bool for_any_user);
  run_folder(const run_folder&) = delete;
  run_folder& operator=(const run_folder&) = delete;
  ~run_folder();

  /// `name` starts with a slash.
  [[nodiscard]] std::string file(const char* name) const { return inner_ + name; }
  [[nodiscard]] ledger& book() const noexcept { return *book_; }

  /// A child that is still running counts as unchecked.
  [[nodiscard]] run_outcome outcome() const;

 private:
  bool make_in(const std::string& parent, bool for_any_user);
  void remove() const noexcept;

  std::string outer_, inner_;
  ledger* book_ = nullptr;
};

}  // namespace tenure::tool
