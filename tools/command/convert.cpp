#include "convert.hpp"

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <tenure/detail/record/lines.hpp>
#include <tenure/detail/report/json.hpp>
#include <tenure/detail/report/text.hpp>
#include <tenure/detail/suppress/ready_rules.hpp>
#include <tenure/detail/symbols/source_file.hpp>

#include "../view/teardown.hpp"
#include "collapsed.hpp"
#include "failure.hpp"
#include "files.hpp"
#include "page.hpp"
#include "recording.hpp"
#include "sarif.hpp"
#include "source_lines.hpp"

namespace tenure::tool {
namespace {

std::vector<std::string> lines_of(const recording& whole) {
  using detail::recording_json;
  std::vector<std::string> lines{recording_json::line(whole.header)};
  for (const auto& [id, site] : whole.sites) lines.push_back(recording_json::line(site));
  for (const detail::heap_frame& each : whole.frames) lines.push_back(recording_json::line(each));
  if (whole.end) lines.push_back(recording_json::end_line(whole.end->frames, whole.end->dropped));
  for (std::string& line : lines) line.pop_back();
  if (!whole.frames.empty())
    lines.push_back(R"({"type":"work","last_position":)" + std::to_string(last_working_frame(whole)) + '}');
  return lines;
}

/// Drops what the page does not show, which is much of what it would have to read.
void lighten(finding& found) {
  for (frame& call : found.stack) {
    call.address = 0;
    if (!call.function.empty()) call.symbol.clear();
  }
  for (finding& each : found.held) lighten(each);
}

std::string without(std::string_view text, std::string_view part) {
  std::string rest;
  for (std::size_t at = 0; (at = text.find(part)) != detail::not_found; text.remove_prefix(at + part.size()))
    rest += text.substr(0, at);
  return rest += text;
}

std::string json_with_rules(report result) {
  detail::add_ready_rules(result.findings, true);
  for (finding& each : result.findings) lighten(each);
  std::string json = detail::as_json(result);
  // No string holds these, since its quotes are escaped.
  for (const char* empty :
       {R"(, "symbol": "")", R"(, "address": 0)", R"(, "inlined": false)", R"(, "start_up": false)"})
    json = without(json, empty);
  return json;
}

}  // namespace

detail::text_options look_of(const std::string& output) {
  const char* const no_colour = std::getenv("NO_COLOR");
  detail::text_options look;
  look.read_source = detail::source_file_of;
  look.colour = output == "-" && isatty(STDOUT_FILENO) != 0 && (no_colour == nullptr || *no_colour == '\0');
  return look;
}

void keep_inputs(const std::vector<std::string>& inputs, const std::string& output) {
  for (const std::string& input : inputs) {
    std::error_code missing;
    if (std::filesystem::equivalent(input, output, missing)) throw failure("the output would overwrite " + input);
  }
}

int export_report(const export_request& request) {
  keep_inputs({request.input}, request.output);
  std::string text;
  if (request.format == "collapsed") {
    text = collapsed_stacks(load(request.input, max_page_frames), request.by_count);
  } else if (request.format == "sarif") {
    text = to_sarif(load_report(request.input), std::filesystem::absolute(request.source_root).lexically_normal());
  } else {
    detail::text_options look = look_of(request.output);
    look.full_stacks = request.full_stacks;
    text = detail::to_text(load_report(request.input), look);
  }
  write_output(request.output, text);
  return 0;
}

int html(const html_request& request) {
  keep_inputs(request.inputs, request.output);
  document both;
  for (const std::string& path : request.inputs) {
    document one = load(path, max_page_frames);
    if ((one.report && both.report) || (one.recording && both.recording)) {
      throw failure(path + " is a second " + (one.report ? "report" : "recording") + ", and a page takes one of each");
    }
    if (one.report) both.report = std::move(one.report);
    if (one.recording) both.recording = std::move(one.recording);
  }
  write_page(std::move(both), request.output, !request.no_source);
  return 0;
}

void write_page(document content, const std::string& output, bool with_source) {
  const source_lines sources = with_source ? collect_source_lines(content) : source_lines{};
  const std::vector<std::string> lines = content.recording ? lines_of(*content.recording) : std::vector<std::string>{};
  write_output(output, render_page(content.report ? json_with_rules(std::move(*content.report)) : "", lines, sources));
}

}  // namespace tenure::tool
