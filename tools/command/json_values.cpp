#include "json_values.hpp"

#include <charconv>
#include <exception>
#include <limits>
#include <nlohmann/json.hpp>
#include <tenure/detail/report/words.hpp>
#include <utility>

#include "failure.hpp"

namespace tenure::tool {
namespace {

using json = nlohmann::json;

constexpr std::uint64_t known_version = 1;

/// A value and the way to it, for messages. One that is missing or null reads as empty, unless it is required.
class field {
 public:
  field(const json& value, const std::string& where) : value_(&value), name_(where.c_str()) {}

  field operator[](const char* name) const {
    if (!present()) return {nullptr, this, name, 0};
    if (!value_->is_object()) fail("is not an object");
    const auto found = value_->find(name);
    return {found == value_->end() ? nullptr : &*found, this, name, 0};
  }

  field required(const char* name) const {
    const field result = (*this)[name];
    if (!result.present()) result.fail("is missing");
    return result;
  }

  [[nodiscard]] std::size_t size() const {
    if (present() && !value_->is_array()) fail("is not an array");
    return present() ? value_->size() : 0;
  }

  [[nodiscard]] field at(std::size_t index) const { return {&(*value_)[index], this, nullptr, index}; }

  template <class Read>
  auto list(Read read) const {
    std::vector<decltype(read(*this))> values;
    for (std::size_t index = 0; index < size(); ++index) values.push_back(read(at(index)));
    return values;
  }

  [[nodiscard]] std::string text() const {
    if (present() && !value_->is_string()) fail("is not a string");
    return present() ? value_->get_ref<const std::string&>() : "";
  }

  /// A later version may add words, but one that was retyped must not pass for such a word.
  [[nodiscard]] std::string word() const {
    std::string given = text();
    if (given.find_first_not_of("abcdefghijklmnopqrstuvwxyz_") == std::string::npos) return given;
    fail("is \"" + given.substr(0, 40) + "\", which is not one word in small letters");
  }

  [[nodiscard]] bool flag(bool if_missing = false) const {
    if (present() && !value_->is_boolean()) fail("is not true or false");
    return present() ? value_->get<bool>() : if_missing;
  }

  [[nodiscard]] double fraction() const {
    if (present() && !value_->is_number()) fail("is not a number");
    return present() ? value_->get<double>() : 0;
  }

  template <class Number = std::uint64_t>
  [[nodiscard]] Number number(std::uint64_t most = std::numeric_limits<Number>::max()) const {
    if (!present()) return 0;
    // Tools that hold every number as a double write 4096.0 or 1e+17.
    const double rough = value_->is_number_float() ? value_->get<double>() : -1;
    const bool whole = rough >= 0 && rough < 1e19 && rough == static_cast<double>(static_cast<std::uint64_t>(rough));
    if (!whole && !value_->is_number_unsigned()) fail("is not a whole number of 0 or more");
    const auto value = value_->get<std::uint64_t>();
    if (value > most) fail("is " + std::to_string(value) + ", and can be at most " + std::to_string(most));
    return static_cast<Number>(value);
  }

  template <class Enumeration>
  Enumeration choice() const {
    const std::string given = text();
    std::string all = detail::words_of(Enumeration{});
    if (detail::is_one_of(given, all)) return static_cast<Enumeration>(detail::place_among(given, all));
    detail::replace_all(all, " ", ", ");
    fail("is \"" + given.substr(0, 40) + "\", which is none of " + all);
  }

  [[noreturn]] void fail(const std::string& problem) const { throw failure(path() + ' ' + problem); }

 private:
  field(const json* value, const field* parent, const char* name, std::size_t index)
      : value_(value), parent_(parent), name_(name), index_(index) {}

  [[nodiscard]] bool present() const { return value_ != nullptr && !value_->is_null(); }

  [[nodiscard]] std::string path() const {
    if (parent_ == nullptr) return name_;
    if (name_ == nullptr) return parent_->path() + '[' + std::to_string(index_) + ']';
    return parent_->path() + (parent_->parent_ == nullptr ? "" : ".") + name_;
  }

  const json* value_;
  const field* parent_ = nullptr;
  const char* name_;
  std::size_t index_ = 0;
};

json parse(const json_text& object, const json::parser_callback_t& keeps = nullptr) {
  try {
    return json::parse(object.text, keeps);
  } catch (const json::exception& error) {
    const std::string cause = error.what();
    const std::string which = object.line == 1 ? "" : " in the object on line " + std::to_string(object.line);
    throw failure("invalid JSON" + which + ':' + cause.substr(cause.find(']') + 1, 240));
  }
}

std::string read_text(const field& from) { return from.text(); }

amount read_amount(const field& from) { return {from["count"].number(), from["bytes"].number()}; }

resource_class read_resource(const field& owner) { return owner.required("resource").choice<resource_class>(); }

frame read_call(const field& from) {
  frame result;
  result.function = from["function"].text();
  result.symbol = from["symbol"].text();
  result.file = from["file"].text();
  result.line = from["line"].number<unsigned>();
  result.module = from["module"].text();
  result.offset = from["offset"].number<std::uintptr_t>();
  result.address = from["address"].number<std::uintptr_t>();
  result.inlined = from["inlined"].flag();
  result.start_up = from["start_up"].flag();
  return result;
}

std::size_t read_lead(const field& owner, const call_stack& stack) {
  return owner["lead"].number<std::size_t>(stack.empty() ? 0 : stack.size() - 1);
}

chain_link read_link(const field& from) { return {from["what"].text(), from["stack"].list(read_call)}; }

finding read_finding(const field& from) {
  finding result;
  result.id = from["id"].text();
  result.problem = from.required("problem").choice<problem>();
  result.resource = read_resource(from);
  result.state = from.required("state").choice<leak_state>();
  result.fails = from.required("fails").flag();
  result.name = from["name"].text();
  result.detail = from["detail"].text();
  result.reason = from["reason"].text();
  result.size = read_amount(from.required("size"));
  result.stack = from["stack"].list(read_call);
  result.lead = read_lead(from, result.stack);
  result.other_role = from["other_role"].text();
  result.other_stack = from["other_stack"].list(read_call);
  result.held = from["held"].list(read_finding);
  result.cycle = from["cycle"].flag();
  result.chain = from["chain"].list(read_link);
  result.series = from["series"].list(read_amount);
  result.count_per_cycle = from["count_per_cycle"].fraction();
  result.bytes_per_cycle = from["bytes_per_cycle"].fraction();
  result.replay = from["replay"].number();
  result.rule = from["rule"].text();
  result.repeats = from["repeats"].flag(result.problem == problem::leak && result.size.count > 1);
  result.type = from["type"].text();
  result.text = from["text"].text();
  result.callee = from["callee"].text();
  result.explanation = from["explanation"].list(read_link);
  result.cycles = from["cycles"].number();
  return result;
}

/// Takes each finding out of a report while it is parsed, since as a JSON value it takes ten times the memory.
class finding_taker {
 public:
  /// False if `value` is not to be kept.
  bool keeps(int depth, json::parse_event_t event, const json& value) {
    constexpr int of_report = 1, of_finding = 3;
    if (event == json::parse_event_t::key && depth == of_report) is_in_findings_ = value == "findings";
    if (event == json::parse_event_t::key && depth == of_finding) is_in_held_ = value == "held";
    const bool is_held = is_in_held_ && depth == of_finding + 1;
    if (event != json::parse_event_t::object_end || !is_in_findings_ || !(is_held || depth == of_report + 1))
      return true;
    const std::string where = "the field findings[" + std::to_string(findings_.size()) + "]." +
                              (is_held ? "held[" + std::to_string(held_.size()) + "]." : "");
    try {
      (is_held ? held_ : findings_).push_back(read_finding({value, where}));
      if (!is_held) findings_.back().held = std::exchange(held_, {});
    } catch (const failure&) {
      if (!error_) error_ = std::current_exception();  // A format that is not known is the better message.
    }
    return false;
  }

  std::vector<finding> take() {
    if (error_) std::rethrow_exception(error_);
    return std::move(findings_);
  }

 private:
  bool is_in_findings_ = false, is_in_held_ = false;
  std::vector<finding> findings_, held_;
  std::exception_ptr error_;
};

report read_report(const field& from, finding_taker& taker) {
  report result;
  result.check = from.required("check").word();
  result.process = from["process"].number();
  result.program = from["program"].text();
  from.required("findings").list(read_finding);  // What is left there is malformed.
  result.findings = taker.take();
  result.gaps = from["gaps"].list(read_text);
  result.errors = from["errors"].list(read_text);
  result.notes = from["notes"].list(read_text);
  result.lost = read_amount(from["lost"]);
  result.indirectly_lost = read_amount(from["indirectly_lost"]);
  result.possibly_lost = read_amount(from["possibly_lost"]);
  result.reachable = read_amount(from["reachable"]);
  result.suppressed = read_amount(from["suppressed"]);
  result.libraries = from["libraries"].list([](const field& each) {
    return library_total{each["module"].text(), read_amount(each["lost"])};
  });
  result.suppressions = from["suppressions"].list([](const field& each) {
    suppression_use use;
    use.rule = each["rule"].text();
    use.source = each["source"].text();
    use.matched = read_amount(each["matched"]);
    return use;
  });
  result.cycles = from["cycles"].number();
  result.rss_before = from["rss_before"].number();
  result.rss_after = from["rss_after"].number();
  return result;
}

std::uint64_t read_power_of_two(const field& from) {
  const std::uint64_t value = from.number(std::uint64_t{1} << 51U);
  if (value == 0 || (value & (value - 1)) != 0) from.fail("is not a power of two");
  return value;
}

detail::map_range read_range(const field& from) {
  detail::map_range result{0, from["cells"].number(detail::heap_map::max_cells)};
  const std::string start = from["start"].text();
  const char* const end = start.data() + start.size();
  const auto digits = std::from_chars(start.rfind("0x", 0) == 0 ? start.data() + 2 : end, end, result.start, 16);
  if (digits.ec != std::errc{} || digits.ptr != end) from["start"].fail("is not an address such as \"0x1000\"");
  return result;
}

detail::heap_map read_map(const field& from) {
  detail::heap_map result;
  result.cell_bytes = read_power_of_two(from.required("cell_bytes"));
  result.ranges = from["ranges"].list(read_range);
  std::size_t cells = 0;
  for (const detail::map_range& range : result.ranges) cells += static_cast<std::size_t>(range.cells);
  if (cells > detail::heap_map::max_cells || result.ranges.size() > detail::heap_map::max_ranges) {
    from.fail("has more than 4096 cells or 128 ranges, which are the limits");
  }
  const field young = from["young"], old = from["old"], site = from["site"], pinned = from["pinned"];
  for (const field& each : {young, old, site, pinned}) {
    if (each.size() == cells) continue;
    each.fail("has " + std::to_string(each.size()) + " entries, and the ranges have " + std::to_string(cells) +
              " cells");
  }
  result.cells.resize(cells);
  for (std::size_t at = 0; at < cells; ++at) {
    detail::map_cell& cell = result.cells[at];
    cell.young = young.at(at).number(result.cell_bytes);
    cell.old = old.at(at).number(result.cell_bytes - cell.young);
    cell.site = site.at(at).number<std::uint32_t>();
    cell.pinned = pinned.at(at).number(result.cell_bytes);
  }
  return result;
}

detail::site_total read_total(const field& from, const char* count) {
  return {from["site"].number<std::uint32_t>(), from[count].number(), from["bytes"].number(), from["young"].number()};
}

detail::heap_frame read_frame(const field& from) {
  detail::heap_frame result;
  result.number = from.required("number").number();
  result.time_ms = from.required("time_ms").number();
  result.dropped = from["dropped"].number();
  result.rss = from["rss"].number();
  result.live = read_total(from.required("live"), "count");
  result.kinds = from["kinds"].list([](const field& each) {
    return detail::kind_total{read_resource(each), each["name"].text(), read_amount(each)};
  });
  result.sites = from["sites"].list([](const field& each) { return read_total(each, "count"); });
  const field pages = from.required("fragmentation");
  result.fragmentation = {pages["pages"].number(), pages["bytes"].number(), pages["pinned"].number(),
                          pages["sites"].list([](const field& each) { return read_total(each, "pages"); })};
  result.map = read_map(from.required("map"));
  return result;
}

}  // namespace

std::variant<report, detail::recording_header> parse_first(const json_text& object) {
  const bool may_be_ours = object.text.find("\"tenure-re") != std::string::npos;
  finding_taker taker;
  const auto keeps = [&](int depth, json::parse_event_t event, json& parsed) {
    return taker.keeps(depth, event, parsed);
  };
  const json value = may_be_ours ? parse(object, keeps) : json::object();
  const std::string where = "the field ";
  const field from(value, where);
  const std::string format = from["format"].text();
  if (format != "tenure-report" && format != "tenure-recording") {
    throw failure(
        R"(not a report or a recording: its first object has no "format" of tenure-report or tenure-recording)");
  }
  const std::uint64_t version = from.required("format_version").number();
  if (version != known_version) {
    throw failure("it has format_version " + std::to_string(version) + ", and this tenure reads version " +
                  std::to_string(known_version) + (version > known_version ? "; use a newer tenure" : ""));
  }
  if (format == "tenure-report") return read_report(from, taker);
  return detail::recording_header{from["process"].number(), from["program"].text(),
                                  read_power_of_two(from.required("page_size")), from["interval_ms"].number(),
                                  from["young_ms"].number()};
}

recording_line parse_line(const json_text& object) {
  const json value = parse(object);
  const std::string where = "line " + std::to_string(object.line) + ": the field ";
  const field from(value, where);
  const std::string type = from.required("type").word();
  if (type == "header") throw failure("a second recording starts on line " + std::to_string(object.line));
  if (type == "frame") return read_frame(from);
  if (type == "end") return recording_end{from["frames"].number(), from["dropped"].number()};
  if (type != "site") return {};
  detail::heap_site site{from.required("id").number<std::uint32_t>(), read_resource(from), from["name"].text(),
                         from["stack"].list(read_call)};
  site.lead = read_lead(from, site.stack);
  return site;
}

}  // namespace tenure::tool
