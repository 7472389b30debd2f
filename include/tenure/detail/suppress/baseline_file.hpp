// Reads what a saved JSON report allows.
#pragma once

#include <algorithm>
#include <tenure/detail/base/key_index.hpp>
#include <tenure/detail/report/merge.hpp>
#include <tenure/detail/suppress/input_file.hpp>

TENURE_DETAIL_OPEN(detail)

/// For each id, the most that any one report in the file has of it: a count or, for growth, one per thousand cycles.
/// For the complement of a site's id, the sum of those.
using baseline_list = key_map;

inline bool read_id(std::string_view text, std::uint64_t& id) noexcept {
  return text.size() == 16 && read_number(text, id, 16);
}

/// Follows all of the JSON, and keeps the few fields that matter.
class baseline_reader {
 public:
  baseline_reader(std::string_view text, baseline_list& allowed) noexcept
      : text_(text), rest_(text), allowed_(allowed) {}

  /// Returns the first error, with its place, or nothing. Several reports may follow each other.
  std::string read(std::string_view path) {
    do {
      is_report_ = has_version_ = has_findings_ = false;
      const std::string_view start = trimmed(rest_);
      const bool is_json = starts_with(start, "{") && value(place::report, 0);
      if (fault_ == nullptr && !(is_json && is_report_ && has_version_ && has_findings_)) {
        if (is_json) rest_ = start;
        fail(is_report_ && !has_version_ ? "this report's format_version is not 1"
                                         : "this is not a report: save one with save_baseline=PATH");
      }
      for (const std::uint64_t id : ids_) {
        const std::uint64_t more = excess(in_report_[id], allowed_[id]);
        allowed_[id] += more;
        if (const std::uint64_t* site = sites_.find(id)) allowed_[~*site] += more;
      }
      ids_.clear();
      in_report_ = {};
    } while (fault_ == nullptr && !trimmed(rest_).empty());
    if (fault_ == nullptr) return {};
    const std::string_view before =
        text_.substr(0, std::min(static_cast<std::size_t>(rest_.data() - text_.data()), text_.size() - 1));
    const auto line = static_cast<std::size_t>(1 + std::count(before.begin(), before.end(), '\n'));
    return join({path, ":", decimal(line), ": ", fault_});
  }

 private:
  enum class place : std::uint8_t { report, findings, finding, size, elsewhere };

  struct entry {
    std::uint64_t id = 0, site = 0, count = 0, rate = 0;
    bool has_id = false, has_count = false, grows = false, fails = true;
  };

  bool fail(const char* fault) noexcept {
    if (fault_ == nullptr) fault_ = trimmed(rest_).empty() && !trimmed(text_).empty() ? "the JSON is cut short" : fault;
    return false;
  }

  bool take(std::string_view sign) noexcept {
    while (!rest_.empty() && is_blank(rest_[0])) rest_.remove_prefix(1);
    return consume(rest_, sign);
  }

  /// A string without its quotes, still escaped, or a number or a word. It is left in `token_`.
  bool scalar() noexcept {
    const bool quoted = take("\"");
    std::size_t size = 0;
    if (quoted) {
      while (size < rest_.size() && rest_[size] != '"' && rest_[size] != '\n') size += rest_[size] == '\\' ? 2U : 1U;
    } else {
      while (size < rest_.size() && (is_word_character(rest_[size]) || contains("+-.", rest_.substr(size, 1)))) ++size;
    }
    token_ = rest_.substr(0, size);
    const bool is_number = size != 0 && token_.find_first_not_of("0123456789+-.eE") == not_found;
    if (!quoted && !is_number && !is_one_of(token_, "true false null")) return fail("expected a JSON value");
    rest_.remove_prefix(token_.size());
    return !quoted || consume(rest_, "\"") || fail("a string is not closed");
  }

  bool value(place here, unsigned depth) {
    if (depth > 32) return fail("the JSON is nested too deeply");
    const bool is_object = take("{");
    if (!is_object && !take("[")) return scalar();
    const std::string_view close = is_object ? "}" : "]";
    has_findings_ = has_findings_ || (here == place::findings && !is_object);
    // A last comma is allowed, since deleting the line of a fixed leak leaves one.
    while (!take(close)) {
      if (!(is_object ? member(here, depth) : element(here, depth))) return false;
      if (take(close)) break;
      if (!take(",")) return fail(is_object ? "expected ',' or '}'" : "expected ',' or ']'");
    }
    token_ = {};
    return true;
  }

  bool element(place here, unsigned depth) {
    if (here != place::findings) return value(place::elsewhere, depth + 1);
    entry_ = {};
    if (!value(place::finding, depth + 1)) return false;
    if (!entry_.has_id || !entry_.has_count)
      return fail("a finding needs an id of 16 hexadecimal digits and a size with a count");
    if (!entry_.fails) return true;
    ids_.push_back(entry_.id);
    if (entry_.site != 0) sites_[entry_.id] = entry_.site;
    in_report_[entry_.id] += entry_.grows ? entry_.rate : entry_.count;
    return true;
  }

  bool member(place here, unsigned depth) {
    take("");
    if (!starts_with(rest_, "\"") || !scalar() || !take(":")) return fail("expected a name in quotes and a colon");
    const std::string_view key = token_;
    const place inner = here == place::report && key == "findings" ? place::findings
                        : here == place::finding && key == "size"  ? place::size
                                                                   : place::elsewhere;
    if (!value(inner, depth + 1)) return false;
    if (ends_with(token_, ".0")) token_.remove_suffix(2);
    if (here == place::report) {
      if (key == "format") is_report_ = token_ == "tenure-report";
      if (key == "format_version") has_version_ = token_ == "1";
    } else if (here == place::finding) {
      if (key == "id") entry_.has_id = read_id(token_, entry_.id);
      if (key == "site_id" && !read_id(token_, entry_.site)) return fail("a site_id has 16 hexadecimal digits");
      if (key == "fails") entry_.fails = token_ != "false";
      if (key == "problem") entry_.grows = token_ == "growth";
      if (key == "count_per_cycle") entry_.rate = thousandths(token_);
    } else if (here == place::size && key == "count") {
      entry_.has_count = read_number(token_, entry_.count);
    }
    return true;
  }

  static std::uint64_t thousandths(std::string_view number) {
    const std::string_view whole = take_until(number, '.');
    std::uint64_t result = 0;
    return read_number(join({whole, join({number, "000"}).substr(0, 3)}), result) ? result : 0;
  }

  std::string_view text_, rest_, token_;
  baseline_list& allowed_;
  const char* fault_ = nullptr;
  entry entry_;
  std::vector<std::uint64_t> ids_;  // Of the report that is being read.
  key_map in_report_, sites_;
  bool is_report_ = false, has_version_ = false, has_findings_ = false;
};

/// Returns the first error, with its place, or nothing.
inline std::string parse_baseline(std::string_view bytes, std::string_view path, baseline_list& allowed) {
  const std::string text = plain_text(bytes);
  return baseline_reader(text, allowed).read(path);
}

TENURE_DETAIL_CLOSE
