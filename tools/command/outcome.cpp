#include "outcome.hpp"

#include <sys/stat.h>

#include <cstring>
#include <filesystem>
#include <map>
#include <random>

#include "failure.hpp"
#include "files.hpp"

namespace tenure::tool {
namespace {

namespace fs = std::filesystem;

bool anyone_can_enter(const std::string& folder) {
  std::error_code error;
  for (fs::path each = fs::canonical(folder, error); !error; each = each.parent_path()) {
    if ((fs::status(each, error).permissions() & fs::perms::others_exec) == fs::perms::none) return false;
    if (!each.has_relative_path()) return true;
  }
  return false;
}

std::string secret_name() {
  std::random_device source;
  std::string name;
  for (int part = 0; part < 4; ++part) name += detail::in_base(source(), 16, 8);
  return name;
}

/// Counts programs by name.
class name_list {
 public:
  void add(const ledger::entry& entry) {
    ++counts_[std::string(entry.name, strnlen(entry.name, sizeof entry.name))];
    ++total_;
  }

  [[nodiscard]] bool empty() const noexcept { return total_ == 0; }

  /// Such as "3 processes: cc1, sh (2)".
  [[nodiscard]] std::string text(bool is_partial) const {
    constexpr unsigned most_names = 8;
    std::string line =
        (is_partial ? "at least " : "") + std::to_string(total_) + (total_ == 1 ? " process" : " processes");
    unsigned named = 0;
    for (const auto& [name, count] : counts_) {
      if (named == most_names) return line + " and others";
      line += (named++ == 0 ? ": " : ", ") + name + (count == 1 ? "" : " (" + std::to_string(count) + ")");
    }
    return line;
  }

 private:
  std::map<std::string, unsigned> counts_;
  unsigned total_ = 0;
};

}  // namespace

run_folder::run_folder(bool for_any_user) {
  const char* const variable = std::getenv("TMPDIR");
  const std::string chosen = variable != nullptr && *variable != '\0' ? fs::absolute(variable) : "/tmp";
  const std::string first = for_any_user && !anyone_can_enter(chosen) ? "/tmp" : chosen;
  for (const std::string& parent : {first, chosen, std::string("/tmp"), std::string("/dev/shm")}) {
    if (make_in(parent, for_any_user)) return;
    remove();
  }
  throw failure("cannot make a temporary file: set TMPDIR to a folder that can be written", cannot_trace);
}

run_folder::~run_folder() { remove(); }

bool run_folder::make_in(const std::string& parent, bool for_any_user) {
  std::string outer = parent + "/tenure-XXXXXX";
  if (mkdtemp(outer.data()) == nullptr) return false;
  outer_ = outer;
  inner_ = outer + '/' + secret_name();
  const std::string path = file(ledger::file_name);
  if (mkdir(inner_.c_str(), 0700) != 0) return false;
  // With its space taken now, a full disk cannot fault a program that writes to the mapping.
  const open_file made(open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!made || posix_fallocate(made.get(), 0, sizeof(ledger)) != 0) return false;
  if (for_any_user) {
    // Nobody else can list the outer folder, so the inner one's name is the key.
    chmod(path.c_str(), 0666);
    chmod(inner_.c_str(), 0777);
    chmod(outer_.c_str(), 0711);
  }
  book_ = ledger::map(path.c_str());
  return book_ != nullptr;
}

void run_folder::remove() const noexcept {
  std::error_code ignored;
  if (!outer_.empty()) fs::remove_all(outer_, ignored);
}

run_outcome run_folder::outcome() const {
  run_outcome result;
  name_list failed, unchecked;
  for (const ledger::entry& each : book_->entries) {
    const unsigned stage = detail::load_acquire(each.now);
    if (stage == ledger::unused) continue;
    if (&each == &book_->program()) {
      (stage == ledger::failed ? result.program_failed : result.program_unchecked) = true;
    } else if (stage == ledger::failed) {
      failed.add(each);
    }
    if (stage != ledger::failed) unchecked.add(each);
  }
  const bool is_partial = book_->overflowed;
  result.first_failed_child = detail::load_acquire(book_->first_failed_child);
  if (result.first_failed_child != 0 || !failed.empty())
    result.failures = "the check failed in " + (failed.empty() ? "a child process" : failed.text(is_partial));
  if (is_partial || !unchecked.empty()) result.gaps = "no complete check was made of " + unchecked.text(is_partial);
  return result;
}

}  // namespace tenure::tool
