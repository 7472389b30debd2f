#include "convert.hpp"

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <tenure/detail/record/lines.hpp>
#include <tenure/detail/report/json.hpp>
#include <tenure/detail/report/text.hpp>
#include <tenure/detail/symbols/source_file.hpp>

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
  return lines;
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
    text = collapsed_stacks(load(request.input, 4), request.by_count);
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
  write_page(both, request.output, !request.no_source);
  return 0;
}

void write_page(const document& content, const std::string& output, bool with_source) {
  write_output(output, render_page(content.report ? detail::as_json(*content.report) : "",
                                   content.recording ? lines_of(*content.recording) : std::vector<std::string>{},
                                   with_source ? collect_source_lines(content) : source_lines{}));
}

}  // namespace tenure::tool
