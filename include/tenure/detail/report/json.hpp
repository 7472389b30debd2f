// A report as JSON. docs/formats.md describes it.
#pragma once

#include <tenure/detail/base/json_writer.hpp>
#include <tenure/detail/base/text_sink.hpp>
#include <tenure/detail/report/finding_list.hpp>
#include <tenure/detail/report/words.hpp>

TENURE_DETAIL_OPEN(detail)

/// Writes one finding or frame to a line, so that saved reports can be compared as text.
class report_json : public json_writer {
 public:
  /// Without `sink`, all stays in `out`.
  explicit report_json(text_sink* sink = nullptr) noexcept : json_writer(spacing::airy), sink_(sink) {}

  void open_report() {
    open(nullptr, "{");
    text("format", "tenure-report");
    number("format_version", 1);
  }

  /// `findings` stand in for those of `result`.
  void write(const report& result, finding_list& findings) {
    findings_ = &findings;
    open_report();
    text("tenure_version", TENURE_VERSION);
    text("verdict", word_for(findings.verdict_of(result)));
    text("check", result.check);
    number("process", result.process);
    text("program", result.program);
    objects("findings", findings.all, " ");
    texts("gaps", result.gaps);
    texts("errors", result.errors);
    texts("notes", result.notes);
    size("lost", result.lost);
    size("indirectly_lost", result.indirectly_lost);
    size("possibly_lost", result.possibly_lost);
    size("reachable", result.reachable);
    size("suppressed", result.suppressed);
    objects("libraries", result.libraries, " ");
    objects("suppressions", result.suppressions, " ");
    number("cycles", result.cycles);
    number("rss_before", result.rss_before);
    number("rss_after", result.rss_after);
    close("}\n");
    if (sink_ != nullptr) sink_->take(out);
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

  template <class Object>
  void objects(const char* name, const std::vector<Object>& all, const char* indent = "   ") {
    open(name, "[");
    for (const Object& each : all) {
      open_line(indent);
      fields(each);
      close("}");
      if (sink_ != nullptr) sink_->take_if_long(out);
    }
    close("]");
  }

  void fields(const library_total& total) {
    text("module", total.module);
    size("lost", total.lost);
  }

  void fields(const suppression_use& use) {
    text("rule", use.rule);
    text("source", use.source);
    size("matched", use.matched);
  }

  void fields(const chain_link& link) {
    text("what", link.what);
    objects("stack", link.stack);
  }

  void fields(const frame& call) {
    text("function", call.function);
    text("symbol", call.symbol);
    text("file", call.file);
    number("line", call.line);
    text("module", call.module);
    number("offset", call.offset);
    number("address", call.address);
    flag("inlined", call.inlined);
    flag("start_up", call.start_up);
  }

  void fields(const packed_finding& packed) {
    const finding found = findings_->open(packed);
    text("id", found.id);
    text("problem", word_for(found.problem));
    text("resource", word_for(found.resource));
    text("state", word_for(found.state));
    flag("fails", found.fails);
    text("name", found.name);
    text("detail", found.detail);
    text("reason", found.reason);
    size("size", found.size);
    objects("stack", found.stack);
    number("lead", found.lead);
    text("other_role", found.other_role);
    objects("other_stack", found.other_stack);
    objects("held", packed.held, "  ");
    flag("cycle", found.cycle);
    objects("chain", found.chain, "  ");
    open("series", "[");
    for (const amount& point : found.series) size(nullptr, point);
    close("]");
    raw("count_per_cycle", fraction(found.count_per_cycle, 6));
    raw("bytes_per_cycle", fraction(found.bytes_per_cycle, 6));
    number("replay", found.replay);
    text("rule", found.rule);
    flag("repeats", found.repeats);
    text("type", found.type);
    text("text", found.text);
    text("callee", found.callee);
    objects("explanation", found.explanation, "  ");
    number("cycles", found.cycles);
  }

  text_sink* sink_;
  finding_list* findings_ = nullptr;
};

inline std::string as_json(const report& result) {
  report_json json;
  finding_list findings(result.findings);
  json.write(result, findings);
  return std::move(json.out);
}

TENURE_DETAIL_CLOSE
