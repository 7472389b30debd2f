// Builds reports by hand.
#pragma once

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <tenure/detail/os/files.hpp>
#include <tenure/detail/report/value.hpp>
#include <utility>

namespace samples {

inline tenure::frame intercepted(const char* symbol) {
  tenure::frame call;
  call.symbol = symbol;
  return call;
}

inline tenure::frame in_source(const char* function, const char* file, unsigned line, const char* symbol = nullptr) {
  tenure::frame call;
  call.function = function;
  call.symbol = symbol != nullptr ? symbol : function;
  call.file = std::string("/home/ada/src/") + file;
  call.line = line;
  call.module = "/home/ada/client";
  call.offset = 0x1000 + line;
  call.address = 0x55001001 + line;
  return call;
}

inline tenure::frame in_library(const char* function, const char* library, std::uintptr_t offset) {
  tenure::frame call;
  call.function = function;
  call.symbol = function;
  call.module = std::string("/usr/lib/") + library;
  call.offset = offset;
  call.address = 0x7f000001 + offset;
  return call;
}

/// malloc, called by `function`, called by main.
inline tenure::call_stack malloc_in(const char* function, unsigned line = 20) {
  return {intercepted("malloc"), in_source(function, "client.cpp", line), in_source("main", "client.cpp", 61),
          in_library("__libc_start_main", "libc.so.6", 0x27305)};
}

inline tenure::finding leak(tenure::call_stack stack, tenure::amount size) {
  tenure::finding found;
  found.fails = true;
  found.name = "block";
  found.stack = std::move(stack);
  found.size = size;
  found.repeats = size.count > 1;
  return found;
}

inline tenure::finding held(tenure::call_stack stack, tenure::amount size) {
  tenure::finding found = leak(std::move(stack), size);
  found.state = tenure::leak_state::indirectly_lost;
  return found;
}

inline void count(tenure::report& result, const tenure::finding& found) {
  using tenure::leak_state;
  if (found.problem != tenure::problem::leak) return;
  tenure::amount& total = found.state == leak_state::lost              ? result.lost
                          : found.state == leak_state::indirectly_lost ? result.indirectly_lost
                          : found.state == leak_state::possibly_lost   ? result.possibly_lost
                                                                       : result.reachable;
  total.count += found.size.count;
  total.bytes += found.size.bytes;
  for (const tenure::finding& each : found.held) count(result, each);
}

inline tenure::report report_of(const char* check, std::vector<tenure::finding> findings) {
  tenure::report result;
  result.check = check;
  result.findings = std::move(findings);
  for (const tenure::finding& each : result.findings) count(result, each);
  return result;
}

/// A file in the working folder that lasts as long as this does.
class scratch_file {
 public:
  explicit scratch_file(const std::string& content) {
    static unsigned made = 0;
    path_ = "scratch-" + std::to_string(getpid()) + "-" + std::to_string(++made);
    write(content);
  }
  scratch_file(const scratch_file&) = delete;
  scratch_file& operator=(const scratch_file&) = delete;
  ~scratch_file() { std::remove(path_.c_str()); }

  void write(const std::string& content) const {
    if (!tenure::detail::host::replace_content(path_, content, 1000)) std::abort();
  }
  [[nodiscard]] std::string read() const {
    std::string content;
    tenure::detail::host::read_whole(path_, 16, content);
    return content;
  }
  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_;
};

}  // namespace samples
