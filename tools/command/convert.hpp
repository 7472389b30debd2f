// tenure export and html: files in, a file out. Each returns the exit status.
#pragma once

#include <cstddef>
#include <string>
#include <tenure/detail/base/config.hpp>
#include <vector>

TENURE_DETAIL_OPEN(detail)
struct text_options;
TENURE_DETAIL_CLOSE

namespace tenure::tool {

struct document;

struct export_request {
  std::string input, format, output = "-", source_root = ".";
  bool by_count = false;
  bool full_stacks = false;
};

struct html_request {
  std::vector<std::string> inputs;
  std::string output = "tenure.html";
  bool no_source = false;
};

int export_report(const export_request& request);
int html(const html_request& request);

/// How a text report looks in this file, or for "-" on the standard output.
detail::text_options look_of(const std::string& output);

/// Fails if the output is one of the inputs.
void keep_inputs(const std::vector<std::string>& inputs, const std::string& output);

constexpr std::size_t max_page_frames = 200;

/// Writes the page for a report, a recording or both.
void write_page(document content, const std::string& output, bool with_source);

}  // namespace tenure::tool
