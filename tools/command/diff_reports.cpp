#include "diff_reports.hpp"

#include <algorithm>
#include <set>
#include <tenure/detail/report/words.hpp>
#include <tuple>
#include <utility>

#include "failure.hpp"
#include "recording.hpp"
#include "wording.hpp"

namespace tenure::tool {
namespace {

constexpr const char* digits = "0123456789";

/// A path around the last number in its file's name.
struct numbered_path {
  explicit numbered_path(const std::string& path) {
    const std::size_t last = path.find_last_of(digits);
    if (last == std::string::npos || path.find('/', last) != std::string::npos) return;
    const std::size_t first = path.find_last_not_of(digits, last) + 1;
    pattern = path.substr(0, first) + '*' + path.substr(last + 1);
    number = path.substr(first, last + 1 - first);
    if (first == 0 || path[first - 1] != '.') number.clear();
  }
  std::string pattern, number;  // The number is empty unless it follows a dot.
};

/// A shell puts 10 before 2. Other names keep their places.
void put_in_order(std::vector<std::string>& paths) {
  std::map<std::string, std::vector<std::size_t>> places;
  for (std::size_t at = 0; at < paths.size(); ++at) {
    if (const numbered_path name(paths[at]); !name.number.empty()) places[name.pattern].push_back(at);
  }
  for (const auto& [pattern, alike] : places) {
    std::multiset<std::pair<std::size_t, std::string>> sorted;  // They differ only in the number.
    for (const std::size_t at : alike) sorted.emplace(paths[at].size(), paths[at]);
    auto next = sorted.begin();
    for (const std::size_t at : alike) paths[at] = next++->second;
  }
}

report load_one(const std::string& path) {
  document found = load(path, 4);
  if (!found.report) throw failure(path + ": it is a recording: give it alone, or else only reports");
  return std::move(*found.report);
}

bool is_snapshot(const report& input) { return detail::kind_of(input) == detail::check_kind::snapshot; }

bool leaves_out_reachable(const report& input) {
  const auto is_reachable = [](const finding& each) {
    return each.state == leak_state::reachable && each.resource == resource_class::heap;
  };
  return !is_snapshot(input) && input.reachable.count != 0 &&
         std::none_of(input.findings.begin(), input.findings.end(), [&](const finding& each) {
           return is_reachable(each) || std::any_of(each.held.begin(), each.held.end(), is_reachable);
         });
}

/// Whether the number stands alone in the file's name, as %p and a forked child put it.
bool is_named_after(const std::string& path, std::uint64_t process) {
  std::string name = ' ' + base_name(path) + ' ';
  std::replace_if(
      name.begin(), name.end(), [](char each) { return each < '0' || each > '9'; }, ' ');
  return name.find(' ' + std::to_string(process) + ' ') != std::string::npos;
}

/// Refuses reports that do not follow from each other.
class series_check {
 public:
  void add(const std::string& path, const report& input, bool same_process) {
    if (processes_.empty()) std::tie(first_, process_, program_) = std::tie(path, input.process, input.program);
    const bool is_new = processes_.insert(input.process).second;
    const bool is_next_run =
        is_new && base_name(input.program) == base_name(program_) && !is_named_after(path, input.process);
    if (input.process != process_ || input.program != program_) other_ = path;
    fits_ = fits_ && (same_process ? other_.empty() : is_next_run);
    if (!fits_ && !other_.empty()) {
      throw failure(first_ + " and " + other_ +
                    " are of two processes: give the reports of one, as in heap.PID.*.json, " +
                    "or one report from each run of a program");
    }
    if (is_snapshot(input)) snapshot_ = path;
    if (leaves_out_reachable(input)) partial_ = path;
    if (!snapshot_.empty() && !partial_.empty())
      throw failure(partial_ + " leaves out what is still reachable, which " + snapshot_ + " has: leave it out");
  }

 private:
  std::string first_, other_, snapshot_, partial_, program_;
  std::uint64_t process_ = 0;
  std::set<std::uint64_t> processes_;
  bool fits_ = true;
};

}  // namespace

timeline timeline_of_reports(std::vector<std::string> paths) {
  const bool is_series = paths.size() > 2;
  if (is_series) put_in_order(paths);
  report first = load_one(paths[0]), second = load_one(paths[1]);
  timeline course;
  course.cycle = "one report";
  course.moments = "reports";
  course.advice = "take more reports";
  course.same_process = first.process == second.process && first.program == second.program;
  std::vector<std::string>& gaps = course.context.gaps;
  std::vector<std::string>& notes = course.context.notes;
  if (base_name(first.program) != base_name(second.program))
    notes.push_back("the reports are of two programs: " + first.program + " and " + second.program);

  series_check series;
  std::set<std::string> said;  // A series says each thing once.
  const auto is_news = [&](const std::string& what) { return !is_series || said.insert(what).second; };
  for (std::size_t at = 0; at < paths.size(); ++at) {
    const report input = at < 2 ? std::exchange(at == 0 ? first : second, {}) : load_one(paths[at]);
    if (is_series) series.add(paths[at], input, course.same_process);
    course.add(input);
    const std::string which = is_series ? paths[at] : at == 0 ? "the first report" : "the second report";
    if (input.check.empty()) gaps.push_back(which + " was made with tracking off");
    for (const std::string& gap : input.gaps) {
      if (is_news(gap)) gaps.push_back(detail::join({"in ", which, ", ", gap}));
    }
    if (leaves_out_reachable(input) && is_news("reachable")) {
      notes.push_back(which + " leaves out what is still reachable (" + grouped(input.reachable.bytes) + " bytes in " +
                      grouped(input.reachable.count) + "); make it with --show reachable to compare that too");
    }
  }
  return course;
}

}  // namespace tenure::tool
