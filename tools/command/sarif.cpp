#include "sarif.hpp"

#include <algorithm>
#include <filesystem>
#include <tenure/detail/base/json_writer.hpp>
#include <tenure/detail/base/unicode.hpp>
#include <tenure/detail/report/text_phrases.hpp>
#include <utility>
#include <vector>

#include "wording.hpp"

namespace tenure::tool {
namespace {

// In the order of tenure::problem.
constexpr const char* meanings[] = {
    "A resource was acquired and is still live.",    "A call broke a rule of the resource, such as releasing it twice.",
    "What a site has live rises with every cycle.",  "What a site has live rose at first and then levelled off.",
    "A scope acquired more than its budget allows.", "A run in which one acquisition was failed died or hung.",
};

std::string uri_path(const std::string& path) {
  std::string out;
  for (const char each : path) {
    const bool plain = detail::is_word_character(each) || detail::contains("/-.~", {&each, 1});
    out += plain ? std::string(1, each) : '%' + detail::in_base(static_cast<unsigned char>(each), 16, 2);
  }
  return out;
}

bool has_a_file(const frame& call) { return !call.file.empty() || !call.module.empty(); }

/// GitHub rejects a whole upload if one result names no file, so the program stands in where no frame has one.
frame place_of(const finding& found, const report& whole) {
  for (std::size_t at = 0; at < found.stack.size(); ++at) {
    const frame& call = found.stack[(found.lead + at) % found.stack.size()];
    if (has_a_file(call)) return call;
  }
  const call_stack& other = found.other_stack;
  if (!other.empty()) {
    const frame& call = other[detail::lead_of(other, {whole.program, {}})];
    if (has_a_file(call)) return call;
  }
  frame program;
  program.file = whole.program.empty() ? "unknown" : whole.program;
  program.function = base_name(program.file);
  return program;
}

/// The line that an explanation blames, or null.
const frame* guilty_line(const finding& found) {
  for (const chain_link& sentence : found.explanation) {
    if (!sentence.stack.empty() && !sentence.stack[0].file.empty()) return sentence.stack.data();
  }
  return nullptr;
}

class sarif_writer : public detail::json_writer {
 public:
  sarif_writer(const report& whole, std::string root)
      : json_writer(spacing::airy), report_(whole), root_(std::move(root)) {
    if (root_.back() != '/') root_ += '/';
  }

  void write() {
    open(nullptr, "{");
    text("$schema", "https://json.schemastore.org/sarif-2.1.0.json");
    text("version", "2.1.0");
    open("runs", "[{");
    tool();
    open("originalUriBaseIds", "{");
    holder("SRCROOT", "uri", "file://" + uri_path(root_));
    close("}");
    invocation();
    open("results", "[");
    for (const finding& each : report_.findings) result(each);
    close("]}]}\n");
  }

 private:
  /// An object with one field.
  void holder(const char* name, const char* field, std::string_view value) {
    open(name, "{");
    text(field, value);
    close("}");
  }

  void holder(const char* name, const char* field, std::uint64_t value) {
    open(name, "{");
    number(field, value);
    close("}");
  }

  // Square brackets make a link in a message, and braces a placeholder.
  void message(const std::string& words, const char* name = "message") {
    std::string escaped;
    for (const char each : words) {
      if (each == '[' || each == ']') escaped += '\\';
      if (each == '{' || each == '}') escaped += each;
      escaped += each;
    }
    holder(name, "text", escaped);
  }

  void tool() {
    open("tool", "{");
    open("driver", "{");
    text("name", "tenure");
    text("version", TENURE_VERSION);
    open("rules", "[");
    for (std::size_t at = 0; at < std::size(meanings); ++at) {
      open_line("");
      text("id", detail::word_for(static_cast<problem>(at)));
      message(meanings[at], "shortDescription");
      close("}");
    }
    close("]}}");
  }

  void invocation() {
    const auto notices = [&](const std::vector<std::string>& lines, const char* level) {
      for (const std::string& line : lines) {
        open_line("");
        text("level", level);
        message(line);
        close("}");
      }
    };
    open("invocations", "[{");
    flag("executionSuccessful", !report_.check.empty() && report_.errors.empty() && report_.gaps.empty());
    open("toolExecutionNotifications", "[");
    if (report_.check.empty()) notices({"Nothing was checked, because tracking is off."}, "error");
    notices(report_.errors, "error");
    notices(report_.gaps, "warning");
    notices(report_.notes, "note");
    close("]}]");
  }

  void artifact(const std::string& given) {
    std::string path = std::filesystem::path(given).lexically_normal();
    if (detail::starts_with(path, root_) && path != root_) path.erase(0, root_.size());
    const bool is_outside = detail::starts_with(path, "/");
    open("artifactLocation", "{");
    text("uri", (is_outside ? "file://" : "") + uri_path(path));
    if (!is_outside) text("uriBaseId", "SRCROOT");
    close("}");
  }

  /// GitHub wants a line in a result's own location, and there 1 stands for an unknown one.
  void location(const char* name, const frame& call, unsigned least_line = 0, const char* role = nullptr) {
    open(name, "{");
    if (role != nullptr) message(role);
    if (has_a_file(call)) {
      open("physicalLocation", "{");
      artifact(call.file.empty() ? call.module : call.file);
      if (call.file.empty()) holder("address", "relativeAddress", call.offset);
      const unsigned line = std::max(call.file.empty() ? 0 : call.line, least_line);
      if (line != 0) holder("region", "startLine", line);
      close("}");
    }
    open("logicalLocations", "[{");
    text("fullyQualifiedName", call_name(call));
    text("kind", "function");
    close("}]}");
  }

  void stack(unsigned& written, const std::string& role, const call_stack& calls) {
    if (detail::visible_size(calls) == 0) return;
    open_line("");
    message(std::to_string(++written) + ". " + role);  // The schema wants no two stacks alike.
    open("frames", "[");
    for (const frame& call : calls) {
      if (call.start_up) continue;
      open_line("");
      location("location", call);
      if (!call.module.empty()) text("module", call.module);
      close("}");
    }
    close("]}");
  }

  [[nodiscard]] std::string summary(const finding& found) const {
    std::string words = detail::printable(detail::phrase::headline(found, detail::kind_of(report_)));
    for (const chain_link& sentence : found.explanation) words += '\n' + detail::printable(sentence.what);
    return words;
  }

  void result(const finding& found) {
    open_line("");
    text("ruleId", detail::word_for(found.problem));
    number("ruleIndex", static_cast<unsigned>(found.problem));
    text("level", found.fails ? "error" : "note");
    message(summary(found));
    const frame* const guilty = guilty_line(found);
    open("locations", "[");
    location(nullptr, guilty != nullptr ? *guilty : place_of(found, report_), 1);
    close("]");
    if (guilty != nullptr) {
      open("relatedLocations", "[");
      location(nullptr, place_of(found, report_), 1, "acquired");
      close("]");
    }
    open("stacks", "[");
    unsigned written = 0;
    for (const chain_link& sentence : found.explanation) stack(written, sentence.what, sentence.stack);
    stack(written, found.problem == problem::misuse ? "the call" : "acquired", found.stack);
    stack(written, found.other_role, found.other_stack);
    for (const finding& held : found.held) stack(written, "holds " + detail::phrase::what_is(held), held.stack);
    for (const chain_link& link : found.chain) stack(written, "kept alive by " + link.what, link.stack);
    close("]");
    if (!found.id.empty()) holder("partialFingerprints", "tenureId/v1", found.id);
    open("properties", "{");
    number("count", found.size.count);
    number("bytes", found.size.bytes);
    close("}}");
  }

  const report& report_;
  std::string root_;
};

}  // namespace

std::string to_sarif(const report& whole, const std::string& source_root) {
  sarif_writer json(whole, source_root);
  json.write();
  return std::move(json.out);
}

}  // namespace tenure::tool
