#include "sarif.hpp"

#include <filesystem>
#include <initializer_list>
#include <tenure/detail/report/json.hpp>
#include <tenure/detail/report/text_finding.hpp>
#include <utility>
#include <vector>

#include "wording.hpp"

namespace tenure::tool {
namespace {

struct rule {
  const char *id, *meaning;
};

// In the order of tenure::problem.
constexpr rule rules[] = {
    {"leak", "A resource was acquired and is still live."},
    {"misuse", "A call broke a rule of the resource, such as releasing it twice."},
    {"growth", "What a site has live rises with every cycle."},
    {"setup", "What a site has live rose at first and then levelled off."},
    {"budget", "A scope acquired more than its budget allows."},
    {"crash", "A run in which one acquisition was failed died or hung."},
};

std::string quote(std::string_view text) {
  std::string out;
  detail::append_json_string(out, text);
  return out;
}

/// Fields whose value is empty are left out.
std::string object(std::initializer_list<std::pair<const char*, std::string>> fields) {
  std::string out;
  for (const auto& [name, value] : fields) {
    if (!value.empty()) out += (out.empty() ? "" : ", ") + quote(name) + ": " + value;
  }
  return '{' + out + '}';
}

std::string array(const std::vector<std::string>& values) {
  std::string out;
  for (const std::string& value : values) out += (out.empty() ? "" : ",\n") + value;
  return '[' + out + ']';
}

// Square brackets make a link in a message, and braces a placeholder.
std::string message(const std::string& text) {
  std::string escaped;
  for (const char each : text) {
    if (each == '[' || each == ']') escaped += '\\';
    if (each == '{' || each == '}') escaped += each;
    escaped += each;
  }
  return object({{"text", quote(escaped)}});
}

std::string uri_path(const std::string& path) {
  std::string out;
  for (const char each : path) {
    const bool plain = detail::is_word_character(each) || detail::contains("/-.~", {&each, 1});
    out += plain ? std::string(1, each) : '%' + detail::in_base(static_cast<unsigned char>(each), 16, 2);
  }
  return out;
}

class sarif_writer {
 public:
  sarif_writer(const report& whole, std::string root) : report_(whole), root_(std::move(root)) {
    if (root_.back() != '/') root_ += '/';
  }

  [[nodiscard]] std::string run() const {
    std::vector<std::string> described, results, notices;
    for (const rule& each : rules)
      described.push_back(object({{"id", quote(each.id)}, {"shortDescription", message(each.meaning)}}));
    for (const finding& each : report_.findings) results.push_back(result(each));
    const auto notice = [&](const std::vector<std::string>& texts, const char* level) {
      for (const std::string& text : texts)
        notices.push_back(object({{"level", quote(level)}, {"message", message(text)}}));
    };
    if (report_.check.empty()) notice({"Nothing was checked, because tracking is off."}, "error");
    notice(report_.errors, "error");
    notice(report_.gaps, "warning");
    notice(report_.notes, "note");
    const bool whole_check = !report_.check.empty() && report_.errors.empty() && report_.gaps.empty();
    const std::string driver =
        object({{"name", quote("tenure")}, {"version", quote(TENURE_VERSION)}, {"rules", array(described)}});
    return object({{"tool", object({{"driver", driver}})},
                   {"originalUriBaseIds", object({{"SRCROOT", object({{"uri", quote("file://" + uri_path(root_))}})}})},
                   {"invocations", array({object({{"executionSuccessful", whole_check ? "true" : "false"},
                                                  {"toolExecutionNotifications", array(notices)}})})},
                   {"results", array(results)}});
  }

 private:
  [[nodiscard]] std::string artifact(const std::string& given) const {
    std::string path = std::filesystem::path(given).lexically_normal();
    if (detail::starts_with(path, root_)) path.erase(0, root_.size());
    if (detail::starts_with(path, "/")) return object({{"uri", quote("file://" + uri_path(path))}});
    return object({{"uri", quote(uri_path(path))}, {"uriBaseId", quote("SRCROOT")}});
  }

  [[nodiscard]] std::string location(const frame& call) const {
    std::string physical;
    if (!call.file.empty()) {
      const std::string region = call.line == 0 ? "" : object({{"startLine", std::to_string(call.line)}});
      physical = object({{"artifactLocation", artifact(call.file)}, {"region", region}});
    } else if (!call.module.empty()) {
      physical = object({{"artifactLocation", artifact(call.module)},
                         {"address", object({{"relativeAddress", std::to_string(call.offset)}})}});
    }
    const std::string logical = object({{"fullyQualifiedName", quote(call_name(call))}, {"kind", quote("function")}});
    return object({{"physicalLocation", physical}, {"logicalLocations", array({logical})}});
  }

  void add_stack(std::vector<std::string>& stacks, const std::string& role, const call_stack& stack) const {
    std::vector<std::string> frames;
    for (const frame& call : stack) {
      if (!call.start_up)
        frames.push_back(
            object({{"location", location(call)}, {"module", call.module.empty() ? "" : quote(call.module)}}));
    }
    if (frames.empty()) return;
    // The schema wants no two stacks alike.
    const std::string title = std::to_string(stacks.size() + 1) + ". " + role;
    stacks.push_back(object({{"message", message(title)}, {"frames", array(frames)}}));
  }

  [[nodiscard]] std::string headline(const finding& found) const {
    detail::text_lines lines(false);
    const detail::text_options look;
    detail::finding_text(lines, report_, look).write(found);
    return lines.text.substr(0, lines.text.find('\n'));
  }

  [[nodiscard]] std::string result(const finding& found) const {
    std::vector<std::string> stacks, locations;
    add_stack(stacks, found.problem == problem::misuse ? "the call" : "acquired", found.stack);
    add_stack(stacks, found.other_role, found.other_stack);
    for (const finding& held : found.held) add_stack(stacks, "holds " + detail::phrase::what_is(held), held.stack);
    for (const chain_link& link : found.chain) add_stack(stacks, "kept alive by " + link.what, link.stack);
    if (!found.stack.empty()) locations.push_back(location(found.stack[found.lead]));
    const auto index = static_cast<std::size_t>(found.problem);
    return object({{"ruleId", quote(rules[index].id)},
                   {"ruleIndex", std::to_string(index)},
                   {"level", quote(found.fails ? "error" : "note")},
                   {"message", message(headline(found))},
                   {"locations", array(locations)},
                   {"stacks", array(stacks)},
                   {"partialFingerprints", found.id.empty() ? "" : object({{"tenureId/v1", quote(found.id)}})},
                   {"properties", object({{"count", std::to_string(found.size.count)},
                                          {"bytes", std::to_string(found.size.bytes)}})}});
  }

  const report& report_;
  std::string root_;
};

}  // namespace

std::string to_sarif(const report& whole, const std::string& source_root) {
  return object({{"$schema", quote("https://json.schemastore.org/sarif-2.1.0.json")},
                 {"version", quote("2.1.0")},
                 {"runs", array({sarif_writer(whole, source_root).run()})}}) +
         '\n';
}

}  // namespace tenure::tool
