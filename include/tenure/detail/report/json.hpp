// A report as JSON. docs/formats.md describes it.
#pragma once

#include <tenure/detail/base/json_writer.hpp>
#include <tenure/detail/report/words.hpp>

TENURE_DETAIL_OPEN(detail)

/// Writes one finding or frame to a line, so that saved reports can be compared as text.
class report_json : public json_writer {
 public:
  report_json() noexcept : json_writer(spacing::airy) {}

  void open_report() {
    open(nullptr, "{");
    text("format", "tenure-report");
    number("format_version", 1);
  }

  void write(const report& result) {
    open_report();
    text("tenure_version", TENURE_VERSION);
    text("verdict", word_for(result.verdict()));
    text("check", result.check);
    number("process", result.process);
    text("program", result.program);
    findings("findings", result.findings, " ");
    texts("gaps", result.gaps);
    texts("errors", result.errors);
    texts("notes", result.notes);
    size("lost", result.lost);
    size("indirectly_lost", result.indirectly_lost);
    size("possibly_lost", result.possibly_lost);
    size("reachable", result.reachable);
    size("suppressed", result.suppressed);
    open("libraries", "[");
    for (const library_total& each : result.libraries) {
      open_line(" ");
      text("module", each.module);
      size("lost", each.lost);
      close("}");
    }
    close("]");
    open("suppressions", "[");
    for (const suppression_use& each : result.suppressions) {
      open_line(" ");
      text("rule", each.rule);
      text("source", each.source);
      size("matched", each.matched);
      close("}");
    }
    close("]");
    number("cycles", result.cycles);
    number("rss_before", result.rss_before);
    number("rss_after", result.rss_after);
    close("}\n");
  }

 private:
  void size(const char* name, const amount& value) {
    open(name, "{");
    number("count", value.count);
    number("bytes", value.bytes);
    close("}");
  }

  void texts(const char* name, const std::vector<std::string>& values) {
    open(name, "[");
    for (const std::string& each : values) {
      new_line(" ");
      text(nullptr, each);
    }
    close("]");
  }

  void stack(const char* name, const call_stack& frames) {
    open(name, "[");
    for (const frame& call : frames) {
      open_line("   ");
      text("function", call.function);
      text("symbol", call.symbol);
      text("file", call.file);
      number("line", call.line);
      text("module", call.module);
      number("offset", call.offset);
      number("address", call.address);
      flag("inlined", call.inlined);
      flag("start_up", call.start_up);
      close("}");
    }
    close("]");
  }

  void findings(const char* name, const std::vector<finding>& all, const char* indent) {
    open(name, "[");
    for (const finding& found : all) {
      open_line(indent);
      fields(found);
      close("}");
    }
    close("]");
  }

  void fields(const finding& found) {
    text("id", found.id);
    text("problem", word_for(found.problem));
    text("resource", word_for(found.resource));
    text("state", word_for(found.state));
    flag("fails", found.fails);
    text("name", found.name);
    text("detail", found.detail);
    text("reason", found.reason);
    size("size", found.size);
    stack("stack", found.stack);
    number("lead", found.lead);
    text("other_role", found.other_role);
    stack("other_stack", found.other_stack);
    findings("held", found.held, "  ");
    flag("cycle", found.cycle);
    open("chain", "[");
    for (const chain_link& link : found.chain) {
      open_line("  ");
      text("what", link.what);
      stack("stack", link.stack);
      close("}");
    }
    close("]");
    open("series", "[");
    for (const amount& point : found.series) size(nullptr, point);
    close("]");
    raw("count_per_cycle", fraction(found.count_per_cycle, 6));
    raw("bytes_per_cycle", fraction(found.bytes_per_cycle, 6));
    number("replay", found.replay);
    text("rule", found.rule);
  }
};

inline std::string as_json(const report& result) {
  report_json json;
  json.write(result);
  return std::move(json.out);
}

TENURE_DETAIL_CLOSE
