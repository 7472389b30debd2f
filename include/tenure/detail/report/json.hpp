// A report as JSON. docs/formats.md describes it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <tenure/detail/base/config.hpp>
#include <tenure/detail/base/strings.hpp>
#include <tenure/detail/report/value.hpp>
#include <vector>

namespace tenure::detail {

/// The enumerator's own name.
template <class Enum>
std::string_view nth_word(Enum value, std::string_view words) noexcept {
  for (auto skipped = static_cast<unsigned>(value); skipped > 0; --skipped) take_until(words, ' ');
  return take_until(words, ' ');
}

inline std::string_view verdict_name(verdict value) noexcept {
  return nth_word(value, "clean failed incomplete not_checked");
}

/// Writes one finding or frame to a line, so that saved reports can be compared as text.
class report_json {
 public:
  explicit report_json(std::string& out) noexcept : out_(out) {}

  void write(const report& result) {
    out_ += '{';
    text("format", "tenure-report");
    number("format_version", 1);
    text("tenure_version", TENURE_VERSION);
    text("verdict", verdict_name(result.verdict()));
    text("check", result.check);
    number("process", result.process);
    text("program", result.program);
    findings("findings", result.findings, "\n ");
    texts("gaps", result.gaps);
    texts("errors", result.errors);
    texts("notes", result.notes);
    size("lost", result.lost);
    size("indirectly_lost", result.indirectly_lost);
    size("possibly_lost", result.possibly_lost);
    size("reachable", result.reachable);
    size("suppressed", result.suppressed);
    raw("libraries", "[");
    for (const library_total& each : result.libraries) {
      element("\n {");
      text("module", each.module);
      size("lost", each.lost);
      out_ += '}';
    }
    out_ += ']';
    raw("suppressions", "[");
    for (const suppression_use& each : result.suppressions) {
      element("\n {");
      text("rule", each.rule);
      text("source", each.source);
      size("matched", each.matched);
      out_ += '}';
    }
    out_ += ']';
    number("cycles", result.cycles);
    number("rss_before", result.rss_before);
    number("rss_after", result.rss_after);
    out_ += "}\n";
  }

 private:
  void element(const char* start) {
    if (out_.back() != '{' && out_.back() != '[') out_ += *start == '\n' ? "," : ", ";
    out_ += start;
  }

  void raw(const char* key, std::string_view value) {
    element("\"");
    out_.append(key).append("\": ").append(value.data(), value.size());
  }

  void number(const char* key, std::uint64_t value) { raw(key, decimal(value)); }

  void flag(const char* key, bool value) { raw(key, value ? "true" : "false"); }

  void text(const char* key, std::string_view value) {
    raw(key, "");
    append_json_string(out_, value);
  }

  void texts(const char* key, const std::vector<std::string>& values) {
    raw(key, "[");
    for (const std::string& each : values) {
      element("\n ");
      append_json_string(out_, each);
    }
    out_ += ']';
  }

  void amount_fields(const amount& value) {
    number("count", value.count);
    number("bytes", value.bytes);
    out_ += '}';
  }

  void size(const char* key, const amount& value) {
    raw(key, "{");
    amount_fields(value);
  }

  void stack(const char* key, const call_stack& frames) {
    raw(key, "[");
    for (const frame& call : frames) {
      element("\n   {");
      text("function", call.function);
      text("symbol", call.symbol);
      text("file", call.file);
      number("line", call.line);
      text("module", call.module);
      number("offset", call.offset);
      number("address", call.address);
      flag("inlined", call.inlined);
      flag("start_up", call.start_up);
      out_ += '}';
    }
    out_ += ']';
  }

  void findings(const char* key, const std::vector<finding>& all, const char* indent) {
    raw(key, "[");
    for (const finding& found : all) {
      element(indent);
      out_ += '{';
      fields(found);
      out_ += '}';
    }
    out_ += ']';
  }

  void fields(const finding& found) {
    text("id", found.id);
    text("problem", nth_word(found.problem, "leak misuse growth setup budget crash"));
    text("resource", nth_word(found.resource, "wrapped heap mapping descriptor stream thread key"));
    text("state", nth_word(found.state, "lost indirectly_lost possibly_lost reachable"));
    flag("fails", found.fails);
    text("name", found.name);
    text("detail", found.detail);
    text("reason", found.reason);
    size("size", found.size);
    stack("stack", found.stack);
    number("lead", found.lead);
    text("other_role", found.other_role);
    stack("other_stack", found.other_stack);
    findings("held", found.held, "\n  ");
    flag("cycle", found.cycle);
    raw("chain", "[");
    for (const chain_link& link : found.chain) {
      element("\n  {");
      text("what", link.what);
      stack("stack", link.stack);
      out_ += '}';
    }
    out_ += ']';
    raw("series", "[");
    for (const amount& point : found.series) {
      element("{");
      amount_fields(point);
    }
    out_ += ']';
    raw("count_per_cycle", fraction(found.count_per_cycle, 6));
    raw("bytes_per_cycle", fraction(found.bytes_per_cycle, 6));
    number("replay", found.replay);
    text("rule", found.rule);
  }

  std::string& out_;
};

inline std::string as_json(const report& result) {
  std::string out;
  report_json(out).write(result);
  return out;
}

}  // namespace tenure::detail
