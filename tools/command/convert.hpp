// tenure diff, export and html: files in, a file out. Each returns the exit status.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace tenure::tool {

struct document;

struct diff_request {
  std::string before, after, json;
  unsigned top = 0;
  bool strict = false;
};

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

int diff(const diff_request& request);
int export_report(const export_request& request);
int html(const html_request& request);

constexpr std::size_t max_page_frames = 200;

/// Writes the page for a report, a recording or both.
void write_page(document content, const std::string& output, bool with_source);

}  // namespace tenure::tool
